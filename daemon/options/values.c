#include "options/values.h"

#include "base/quantity.h"

#include <inttypes.h>

json_t *json_list(json_t *object, const char *key)
{
	if (!json_object_get(object, key))
		json_object_set_new(object, key, json_array());
	return json_object_get(object, key);
}

struct error *option_append_words(const char *list, json_t *array)
{
	AUTO_STRINGS string_vector words = {0};

	text_split_list(list, &words);
	vector_for_each(word, &words)
		json_array_append_new(array, json_text(*word));
	return words.count ? NULL : error_usage("the list is empty");
}

struct error *option_append_ids(const char *list, int minimum, json_t *array)
{
	AUTO_FREE char *copy = string_copy(list);
	size_t before = json_array_size(array);
	int64_t id;

	for (char *rest = copy, *word; (word = strsep(&rest, ", \t\r\n"));) {
		if (!*word)
			continue;
		TRY(integer_parse(word, minimum, INT32_MAX, &id));
		json_array_append_new(array, json_integer(id));
	}
	return json_array_size(array) > before ? NULL : error_usage("the list is empty");
}

struct error *option_set_choice(json_t *object, const char *key, const char *value, const char *choices)
{
	AUTO_STRINGS string_vector words = {0};

	text_split_list(choices, &words);
	vector_for_each(word, &words) {
		if (!strcasecmp(*word, value)) {
			json_set_string(object, key, *word);
			return NULL;
		}
	}
	return error_usage("'%s' is not one of %s", value, choices);
}

struct error *option_add_expression(json_t *object, const char *key, const char *value)
{
	const char *earlier = json_get_string(object, key, NULL);
	AUTO_FREE char *all = earlier ? string_format("(%s) && (%s)", earlier, value) : string_copy(value);

	return json_object_set_new(object, key, json_string(all))
		       ? error_usage("it is not UTF-8; match other bytes with ~ and ?")
		       : NULL;
}

static struct error *parse_amount(enum option_type type, const char *text, int64_t *out)
{
	uint64_t amount = 0;

	if (type == OPTION_INTEGER)
		return integer_parse(text, 0, INT64_MAX, out);
	TRY(type == OPTION_SIZE ? size_parse(text, &amount) : duration_parse(text, &amount));
	*out = (int64_t)amount;
	return NULL;
}

static int64_t read_bound(const struct option_spec *spec, const char *text, int64_t otherwise)
{
	if (text)
		error_free(parse_amount(spec->type, text, &otherwise));
	return otherwise;
}

static struct error *set_amount(const struct option_spec *spec, const char *text, json_t *parameters)
{
	int64_t amount, minimum = read_bound(spec, spec->minimum, 0),
			maximum = read_bound(spec, spec->maximum, INT64_MAX);

	TRY(spec->type == OPTION_INTEGER ? integer_parse(text, minimum, maximum, &amount)
					 : parse_amount(spec->type, text, &amount));
	json_set_integer(parameters, spec->key, amount);
	if (amount >= minimum && amount <= maximum)
		return NULL;
	if (spec->maximum)
		return error_usage("'%s' is not from %s to %s", text, spec->minimum, spec->maximum);
	return minimum > 1 ? error_usage("it must be at least %s", spec->minimum)
			   : error_usage("it must be more than 0");
}

struct error *option_to_parameter(const struct option *option, json_t *parameters)
{
	const struct option_spec *spec = option->spec;

	if (spec->parse)
		return spec->parse(parameters, spec->key, option->value);
	if (spec->choices)
		return option_set_choice(parameters, spec->key, option->value, spec->choices);
	switch (spec->type) {
	case OPTION_FLAG:
		json_object_set_new(parameters, spec->key, json_true());
		return NULL;
	case OPTION_TEXT:
		json_set_string(parameters, spec->key, option->value);
		return NULL;
	case OPTION_EXPRESSION:
		return option_add_expression(parameters, spec->key, option->value);
	case OPTION_WORDS:
		return option_append_words(option->value, json_list(parameters, spec->key));
	case OPTION_IDS:
		return option_append_ids(option->value, 0, json_list(parameters, spec->key));
	default:
		return set_amount(spec, option->value, parameters);
	}
}

static struct error *read_text(const struct option_spec *spec, const json_t *value, char **out)
{
	AUTO_JSON json_t *chosen = json_object();

	if (!json_is_string(value))
		return error_usage("it must be a string");
	if (spec->choices)
		TRY(option_set_choice(chosen, spec->key, json_string_value(value), spec->choices));
	free(*out);
	*out = string_copy(json_get_string(chosen, spec->key, json_string_value(value)));
	return NULL;
}

static struct error *read_member(const struct option_spec *spec, const json_t *parameters, void *member)
{
	const json_t *value = json_object_get(parameters, spec->key);
	int64_t minimum = read_bound(spec, spec->minimum, INT64_MIN),
		maximum = read_bound(spec, spec->maximum, INT64_MAX);

	switch (spec->type) {
	case OPTION_FLAG:
		*(bool *)member = json_is_true(value);
		return NULL;
	case OPTION_TEXT:
	case OPTION_EXPRESSION:
		return read_text(spec, value, member);
	case OPTION_WORDS:
		return json_get_strings(parameters, spec->key, member) ? NULL
								       : error_usage("it must be a list of names");
	case OPTION_IDS:
		json_for_each(id, value)
			vector_push((int_vector *)member, (int)json_integer_value(id));
		return NULL;
	case OPTION_REAL:
		*(double *)member = json_number_value(value);
		return NULL;
	default:
		*(int64_t *)member = json_integer_value(value);
		if (json_is_integer(value) && json_integer_value(value) >= minimum &&
		    json_integer_value(value) <= maximum)
			return NULL;
		return error_usage("it must be a whole number from %" PRId64 " to %" PRId64, MAX(minimum, 0), maximum);
	}
}

struct error *options_read(option_tables tables, const json_t *parameters, void *structure)
{
	AUTO_JSON json_t *all = parameters ? json_copy((json_t *)parameters) : json_object();

	option_tables_for_each(spec, tables) {
		if (spec->key && spec->fallback && !json_object_get(all, spec->key))
			TRY(option_to_parameter(&(struct option){spec, spec->fallback}, all));
		if (!spec->key || !json_object_get(all, spec->key))
			continue;
		TRY_WRAP(read_member(spec, all, (char *)structure + spec->offset), "%s", spec->key);
	}
	return NULL;
}

bool options_have_key(option_tables tables, const char *key)
{
	option_tables_for_each(spec, tables)
		if (spec->key && !strcmp(spec->key, key))
			return true;
	return false;
}

void options_free(option_tables tables, void *structure)
{
	option_tables_for_each(spec, tables) {
		void *member = (char *)structure + spec->offset;

		if (spec->type == OPTION_TEXT || spec->type == OPTION_EXPRESSION)
			free(TAKE(*(char **)member));
		else if (spec->type == OPTION_WORDS)
			string_vector_free(member);
		else if (spec->type == OPTION_IDS)
			vector_free((int_vector *)member);
	}
}
