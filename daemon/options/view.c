#include "options/view.h"

#include "base/file.h"
#include "base/pattern.h"
#include "options/values.h"

static const struct option_spec *const all_tables[] = {
	VIEW_OPTION_SPECS,  limit_option_specs,	      listing_option_specs,
	table_option_specs, STACK_TABLE_OPTION_SPECS, histogram_option_specs,
	query_option_specs, derived_option_specs,     NULL};

struct error *view_read(const json_t *parameters, struct view *out)
{
	AUTO_JSON json_t *given = json_object();

	*out = (struct view){.start_ns = INT64_MIN,
			     .end_ns = INT64_MAX,
			     .time = TIME_REQUEST_NONE,
			     .limit = VIEW_UNSET,
			     .fail_above = VIEW_UNSET};
	json_for_each_member(key, value, parameters)
		if (!json_is_null(value))
			json_object_set(given, key, value);
	return options_read(all_tables, given, out);
}

void view_free(struct view *view)
{
	options_free(all_tables, view);
}

/* These two formats hold records as they were captured. perf.data can do without the kernel's addresses. */
struct error *view_check_format(const json_t *parameters, const char *format)
{
	static const char *const options[][2] = {
		{"hide", "--hide"}, {"weight", "--weight"}, {"span", "--span"}, {"no_kernel", "--no-kernel"}};
	bool is_bundle = !strcmp(format, "bundle");

	if (!is_bundle && strcmp(format, "perf") != 0)
		return NULL;
	for (size_t index = 0; index < ARRAY_LENGTH(options) - !is_bundle; index++) {
		const json_t *value = json_object_get(parameters, options[index][0]);

		if (value && !json_is_null(value) && !json_is_false(value))
			return error_usage("%s cannot change %s, which holds records as they were captured; give it "
					   "when you read that file, or write a profile such as -o run.pb.gz",
					   options[index][1], is_bundle ? "a bundle" : "perf.data");
	}
	return NULL;
}

/* As in pprof, an empty one is the same as none. */
struct error *view_add_frame_pattern(json_t *parameters, const char *key, const char *pattern)
{
	AUTO_JSON json_t *text = json_string(pattern);
	regex_t compiled;

	if (!text)
		return error_usage("it is not UTF-8; match other bytes as they are shown, like \\\\xff");
	TRY(pattern_compile(pattern, &compiled));
	regfree(&compiled);
	if (*pattern)
		json_array_append(json_list(parameters, key), text);
	return NULL;
}

struct error *view_set_span(json_t *parameters, const char *key, const char *list)
{
	json_object_del(parameters, key);
	TRY(option_append_words(list, json_list(parameters, key)));
	return json_array_size(json_list(parameters, key)) == 2
		       ? NULL
		       : error_usage("give two events, as in query__start,query__done");
}

struct error *view_set_marks(json_t *parameters, const char *key, const char *list)
{
	json_object_del(parameters, key);
	TRY(option_append_words(list, json_list(parameters, key)));
	return json_array_size(json_list(parameters, key)) == 2 ? NULL : error_usage("give two marks, as in warm,done");
}

struct error *view_set_pattern(json_t *parameters, const char *key, const char *pattern)
{
	char problem[128];
	regex_t compiled;
	int code = regcomp(&compiled, pattern, REG_EXTENDED);

	if (code) {
		regerror(code, &compiled, problem, sizeof(problem));
		return error_usage("'%s' is not a regular expression: %s", pattern, problem);
	}
	regfree(&compiled);
	json_set_string(parameters, key, pattern);
	return NULL;
}

struct error *view_add_folder(json_t *parameters, const char *key, const char *path)
{
	AUTO_FREE char *hex = hex_encode(bytes_of_string(path));
	AUTO_CLOSE int folder = -1;
	struct error *error = folder_open(AT_FDCWD, path, &folder);

	json_array_append_new(json_list(parameters, key), json_string(hex));
	return error ? error_wrap(error, "--symbol-dir") : NULL;
}
