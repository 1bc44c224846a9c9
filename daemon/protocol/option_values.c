#include "protocol/option_values.h"

#include "base/quantity.h"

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

struct error *option_set_duration(json_t *object, const char *key, const char *value)
{
	uint64_t duration_ns;

	TRY(duration_parse(value, &duration_ns));
	json_set_integer(object, key, (int64_t)duration_ns);
	return NULL;
}
