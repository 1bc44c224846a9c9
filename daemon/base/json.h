/* Short ways to use jansson. A member that is absent or of another type reads as the fallback, or 0. */
#pragma once

#include "base/text.h"

#include <jansson.h>

#define AUTO_JSON CLEANUP(json_decrefp)

/* Like vector_for_each(), these declare their variables. Each is two loops, so `break` does not leave it. */
#define json_for_each(item, array)                                                           \
	for (size_t item##_index = 0; item##_index < json_array_size(array); item##_index++) \
		for (json_t * (item) = json_array_get(array, item##_index); item; (item) = NULL)

#define json_for_each_member(key, value, object)                                                                    \
	for (const char *(key) = json_object_iter_key(json_object_iter((json_t *)(object))); key;                   \
	     (key) = json_object_iter_key(json_object_iter_next((json_t *)(object), json_object_key_to_iter(key)))) \
		for (json_t * (value) = json_object_get(object, key); value; (value) = NULL)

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

	json_for_each(item, array) {
		if (!json_is_string(item))
			return false;
		vector_push(out, string_copy(json_string_value(item)));
	}
	return !array || json_is_array(array);
}
