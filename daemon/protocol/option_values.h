/* Options' values as members of JSON parameters. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* The array under the key, which is added if need be. */
json_t *json_list(json_t *object, const char *key);
struct error *option_append_words(const char *list, json_t *array);
/* Ids may also be separated by blanks and line ends, as pidof and pgrep print them. */
struct error *option_append_ids(const char *list, int minimum, json_t *array);
/* The choices are separated by commas. */
struct error *option_set_choice(json_t *object, const char *key, const char *value, const char *choices);
/* Several must all hold. */
struct error *option_add_expression(json_t *object, const char *key, const char *value);
struct error *option_set_duration(json_t *object, const char *key, const char *value);
