/* Each run is first converted to pprof, with the view, in its own way; then one more converter compares them. */
#include "base/log.h"
#include "client/conversion.h"
#include "client/view_options.h"
#include "protocol/channel.h"

#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>

enum { RUNS_MAX = 40, STATUS_THRESHOLD_PASSED = 3, NAMED_REGRESSIONS_MAX = 20 };

static const struct option_spec option_specs[] = {
	{"--by", "WHAT", "order by the change of", .choices = "weight, share", .fallback = "weight"},
	{"--fail-above", "PERCENT", "exit with 3 if a function grew by more than this share of the base's whole"},
	{"--base-ops", "LIST", "divide the base by its operations: one number, or one for each run"},
	{"--new-ops", "LIST", "the same for the new side"},
	{"--format", "NAME", "the table's", .choices = "text, csv, jsonl", .fallback = "text"},
	{"--output", "FILE", "also write the difference as a pprof profile or an HTML report, or the table", 'o',
	 .offers = "files"},
	{0},
};

static struct error *parse_amount(const char *option, const char *text, const char *suffix, double *out)
{
	char *end;

	*out = strtod(text, &end);
	end += strspn(end, " ");
	if (end == text || (*end && strcmp(end, suffix) != 0) || !isfinite(*out) || *out < 0 || (!*out && !*suffix))
		return error_usage("%s: '%s' is not a number above 0, such as 10 or 2.5", option, text);
	return NULL;
}

/* Appends a description of each of the side's runs. */
static struct error *list_runs(const char *list, bool is_base, const char *operations, json_t *inputs,
			       string_vector *names)
{
	const char *option = is_base ? "--base-ops" : "--new-ops";
	AUTO_STRINGS string_vector amounts = {0};
	size_t first = names->count;

	if (strchr(list, '.') && !access(list, F_OK))
		vector_push(names, string_copy(list));
	else
		text_split_list(list, names);
	text_split_list(operations ?: "1", &amounts);
	size_t count = names->count - first;

	if (!count || count > RUNS_MAX)
		return error_usage("a side has 1 to %d runs, separated by commas", RUNS_MAX);
	if (amounts.count != 1 && amounts.count != count)
		return error_usage(
			"%s has %zu numbers for %zu runs; give one, or one for each, without commas inside them",
			option, amounts.count, count);
	for (size_t index = 0; index < count; index++) {
		double amount;

		TRY(parse_amount(option, amounts.items[amounts.count > 1 ? index : 0], "", &amount));
		json_array_append_new(inputs,
				      json_pack("{s:o, s:b, s:f}", "name", json_text(names->items[first + index]),
						"is_base", is_base, "operations", amount));
	}
	return NULL;
}

static struct error *convert_run(const struct invocation *invocation, const char *name, int fd)
{
	AUTO_CONVERSION struct conversion conversion = {0};

	if (fd < 0)
		return error_errno("cannot make room for %s", name);
	TRY(view_options_parse(invocation, &conversion.view));
	json_object_del(conversion.view, "limit");
	/* Often only one side lacks a function. The comparison then refuses it too, and says which side that is. */
	if (invocation_value(invocation, "--focus") || invocation_value(invocation, "--ignore"))
		json_object_set_new(conversion.view, "may_be_empty", json_true());
	TRY(debug_downloads_open(&conversion.downloads, invocation));
	vector_push(&conversion.outputs, {name, "pprof", fcntl(fd, F_DUPFD_CLOEXEC, 0)});
	return conversion_run_on_source(&conversion, invocation->socket_path, name);
}

static struct error *prepare(struct conversion *comparison, const struct invocation *invocation)
{
	const char *by = invocation_value(invocation, "--by"),
		   *threshold = invocation_value(invocation, "--fail-above");
	const char *format = invocation_value(invocation, "--format"),
		   *fallback = invocation->wants_json ? "jsonl" : "text";
	bool is_profile = format && (!strcasecmp(format, "pprof") || !strcasecmp(format, "html"));
	double percent;

	if (!invocation_value(invocation, "--base-ops") != !invocation_value(invocation, "--new-ops"))
		return error_usage("--base-ops and --new-ops go together; give both");
	TRY(view_options_parse(invocation, &comparison->view));
	if (by)
		TRY(option_set_choice(comparison->view, "by", by, option_specs->choices));
	if (threshold) {
		TRY(parse_amount("--fail-above", threshold, "%", &percent));
		json_object_set_new(comparison->view, "fail_above", json_real(percent));
	}
	vector_for_each(option, &invocation->options)
		if (option_is(option, "--output"))
			TRY(output_files_add(&comparison->outputs, option->value,
					     is_profile || !strcmp(option->value, "-") ? format : NULL, NULL));
	if (!output_files_use_stdout(&comparison->outputs))
		TRY(output_files_add(&comparison->outputs, "-", is_profile ? NULL : format, fallback));
	vector_for_each(file, &comparison->outputs)
		if (!STRING_IS_ONE_OF(file->format, "pprof", "html") && !(file->traits & FORMAT_HOLDS_ROWS))
			return error_usage("a difference is written as pprof, html, text, csv or jsonl, and not as %s",
					   file->format);
	return NULL;
}

static void report_regressions(const json_t *regressions)
{
	for (size_t index = 0; index < json_array_size(regressions) && index < NAMED_REGRESSIONS_MAX; index++) {
		const json_t *regression = json_array_get(regressions, index);

		log_message("%s grew by %.1f%% of the base's whole", json_get_string(regression, "function", ""),
			    json_number_value(json_object_get(regression, "change_percent")));
	}
	if (json_array_size(regressions) > NAMED_REGRESSIONS_MAX)
		log_message("and %zu more functions grew by more than --fail-above",
			    json_array_size(regressions) - NAMED_REGRESSIONS_MAX);
}

static struct error *run(struct invocation *invocation)
{
	AUTO_CONVERSION struct conversion comparison = {0};
	AUTO_DESCRIPTORS int_vector profiles = {0};
	AUTO_VECTOR int_vector descriptors = {0};
	AUTO_STRINGS string_vector names = {0};
	AUTO_JSON json_t *inputs = json_array();

	TRY(prepare(&comparison, invocation));
	TRY(list_runs(invocation->operands.items[0], true, invocation_value(invocation, "--base-ops"), inputs, &names));
	TRY(list_runs(invocation->operands.items[1], false, invocation_value(invocation, "--new-ops"), inputs, &names));
	for (size_t index = 0; index < names.count; index++) {
		vector_push(&profiles, memfd_create("run", MFD_CLOEXEC));
		TRY(convert_run(invocation, names.items[index], profiles.items[index]));
		json_object_set_new(json_array_get(inputs, index), "file",
				    descriptors_add(&descriptors, profiles.items[index]));
	}
	TRY(conversion_run_job(&comparison, "Compare", json_pack("{s:O}", "inputs", inputs), &descriptors,
			       STDIN_FILENO));
	const json_t *regressions = json_object_get(comparison.description, "regressions");

	vector_for_each(file, &comparison.outputs)
		if (file->target)
			log_message("wrote %s (%s)", file->path, file->format);
	report_regressions(regressions);
	invocation->exit_status = json_array_size(regressions) ? STATUS_THRESHOLD_PASSED : 0;
	return NULL;
}

const struct command diff_command = {
	.name = "diff",
	.usage = "BASE[,BASE]... NEW[,NEW]... [OPTION]...",
	.summary = "Show which functions changed between runs",
	.operands_min = 2,
	.operands_max = 2,
	.tables = {option_specs, limit_option_specs, VIEW_OPTION_SPECS},
	.run = run,
};
