/* Short ways to use jansson. A member that is absent or of another type reads as the fallback, or 0. */
#pragma once

#include "base/text.h"

#include <jansson.h>

#define AUTO_JSON CLEANUP(json_decrefp)

static inline const char *json_get_string(const json_t *object, const char *key, const char *fallback)
{
	const char *value = json_string_value(json_object_get(object, key));

	return value ? value : fallback;
}

static inline int64_t json_get_integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static inline bool json_get_boolean(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static inline void json_set_integer(json_t *object, const char *key, int64_t value)
{
	json_object_set_new(object, key, json_integer(value));
}

/* A string from bytes that need not be UTF-8. */
static inline json_t *json_text(const char *text)
{
	AUTO_FREE char *clean = text_clean(bytes_of_string(text), TEXT_PLAIN);

	return json_string(clean);
}

static inline void json_set_string(json_t *object, const char *key, const char *value)
{
	json_object_set_new(object, key, json_text(value));
}

/* Appends the strings of an array, and says whether it held nothing else. */
static inline bool json_get_strings(const json_t *object, const char *key, string_vector *out)
{
	const json_t *array = json_object_get(object, key);

	for (size_t index = 0; index < json_array_size(array); index++) {
		const char *text = json_string_value(json_array_get(array, index));

		if (!text)
			return false;
		vector_push(out, string_copy(text));
	}
	return !array || json_is_array(array);
}
