#include "client/view_options.h"

#include "base/file.h"
#include "base/quantity.h"
#include "protocol/option_values.h"

#include "client/time_options.h"

#include <regex.h>

const struct option_spec selection_option_specs[] = {
	{OPTION_EVENT, "--event", "LIST", "only these events; globs allowed"},
	{OPTION_PROCESS, "--process", "LIST", "only processes with these names, or parts of their program's path"},
	{OPTION_TID, "--tid", "LIST", "only these threads"},
	{OPTION_TIME_START, "--time-start", "SECONDS", "only from this time on, counted from the source's start"},
	{OPTION_TIME_END, "--time-end", "SECONDS", "only before this time"},
	{OPTION_BETWEEN, "--between", "MARK,MARK", "only from the first mark to the second"},
	{OPTION_WHERE, "--where", "EXPR", "only records for which this holds, such as 'ret < 0'"},
	{0},
};

/* Apart from the others, since for `record` it names the target. */
const struct option_spec pid_option_specs[] = {
	{OPTION_PID, "--pid", "LIST", "only these processes"},
	{0},
};

const struct option_spec grouping_option_specs[] = {
	{OPTION_GROUP_BY, "--group-by", "LIST", "keep records apart by these fields"},
	{OPTION_COUNTS, "--counts", NULL, "count records, and leave out their times"},
	{OPTION_INCLUDE_IDLE, "--include-idle", NULL, "keep an ETL trace's samples of the idle thread, DPCs and ISRs"},
	{0},
};

const struct option_spec root_option_specs[] = {
	{OPTION_IDS, "--ids", "KIND", "keep namesakes apart by their ids: none, process or thread (none)"},
	{OPTION_SPLIT_PROCESSES, "--split-processes", NULL, "keep Chrome's kinds of process apart, by their --type="},
	{0},
};

const struct option_spec file_option_specs[] = {
	{OPTION_MEMBER, "--member", "NAME",
	 "in an archive, take the samples from this file (perf.data.txt, or perf.data)"},
	{0},
};

const struct option_spec naming_option_specs[] = {
	{OPTION_NO_INLINE, "--no-inline", NULL, "give inlined functions no frames"},
	{OPTION_NO_SYMBOLS, "--no-symbols", NULL, "name frames module+0xoffset"},
	{OPTION_STRIP_SOURCE_PREFIX, "--strip-source-prefix", "REGEX", "remove this from the start of source paths"},
	{OPTION_SYMBOL_DIR, "--symbol-dir", "DIR", "look for binaries and debug files here too; may be repeated"},
	{OPTION_DEBUGINFOD, "--debuginfod", NULL, "fetch debug files from the servers in DEBUGINFOD_URLS"},
	{OPTION_DEBUGINFOD_TIMEOUT, "--debuginfod-timeout", "TIME", "give up on a download after this long (60s)"},
	{0},
};

static struct error *set_prefix(json_t *view, const char *pattern)
{
	char problem[128];
	regex_t compiled;
	int code = regcomp(&compiled, pattern, REG_EXTENDED);

	if (code) {
		regerror(code, &compiled, problem, sizeof(problem));
		return error_usage("'%s' is not a regular expression: %s", pattern, problem);
	}
	regfree(&compiled);
	json_set_string(view, "strip_source_prefix", pattern);
	return NULL;
}

static struct error *add_symbol_folder(json_t *view, const char *path)
{
	AUTO_FREE char *hex = hex_encode(bytes_of_string(path));
	AUTO_CLOSE int folder = -1;
	struct error *error = folder_open(AT_FDCWD, path, &folder);

	json_array_append_new(json_list(view, "symbol_folders_hex"), json_string(hex));
	return error ? error_wrap(error, "--symbol-dir") : NULL;
}

static struct error *set_flag(json_t *view, const char *key)
{
	json_object_set_new(view, key, json_true());
	return NULL;
}

static struct error *apply(void *view, const struct option *option)
{
	int64_t number;

	switch (option->spec->id) {
	case OPTION_EVENT:
		return option_append_words(option->value, json_list(view, "events"));
	case OPTION_PROCESS:
		return option_append_words(option->value, json_list(view, "processes"));
	case OPTION_PID:
		return option_append_ids(option->value, 0, json_list(view, "pids"));
	case OPTION_TID:
		return option_append_ids(option->value, 0, json_list(view, "tids"));
	case OPTION_TIME_START:
		return option_set_duration(view, "start_ns", option->value);
	case OPTION_TIME_END:
		return option_set_duration(view, "end_ns", option->value);
	case OPTION_BETWEEN:
		json_object_del(view, "between");
		TRY(option_append_words(option->value, json_list(view, "between")));
		return json_array_size(json_list(view, "between")) == 2
			       ? NULL
			       : error_usage("give two marks, as in warm,done");
	case OPTION_WHERE:
		return option_add_expression(view, "where", option->value);
	case OPTION_GROUP_BY:
		return option_append_words(option->value, json_list(view, "group_by"));
	case OPTION_FIELDS:
		return option_append_words(option->value, json_list(view, "fields"));
	case OPTION_LIMIT:
		TRY(integer_parse(option->value, 0, INT64_MAX, &number));
		json_set_integer(view, "limit", number);
		return NULL;
	case OPTION_ALL:
		return set_flag(view, "all");
	case OPTION_MEMBER:
		json_set_string(view, "member", option->value);
		return NULL;
	case OPTION_COUNTS:
		return set_flag(view, "counts");
	case OPTION_INCLUDE_IDLE:
		return set_flag(view, "include_idle");
	case OPTION_FOLLOW:
		return set_flag(view, "follow");
	case OPTION_RELEASERS:
		return set_flag(view, "releasers");
	case OPTION_IDS:
		return option_set_choice(view, "ids", option->value, "none, process, thread");
	case OPTION_SPLIT_PROCESSES:
		return set_flag(view, "split_processes");
	case OPTION_NO_INLINE:
		return set_flag(view, "no_inline");
	case OPTION_NO_SYMBOLS:
		return set_flag(view, "no_symbols");
	case OPTION_SHOW_STACKS:
		return set_flag(view, "show_stacks");
	case OPTION_STRIP_SOURCE_PREFIX:
		return set_prefix(view, option->value);
	case OPTION_SYMBOL_DIR:
		return add_symbol_folder(view, option->value);
	default:
		return NULL;
	}
}

struct error *view_options_parse(const struct invocation *invocation, json_t **out)
{
	json_t *view = *out = json_object();

	TRY(options_apply(invocation, apply, view));
	if (json_object_get(view, "end_ns") && json_get_integer(view, "end_ns") <= json_get_integer(view, "start_ns"))
		return error_usage("--time-end must be later than --time-start");
	return time_options_parse(invocation, view);
}
