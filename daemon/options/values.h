/* An option's value on its way from the text that was typed, through a JSON parameter, to a member of a structure. The
 * client takes the first step and the daemon or the converter the second, and both check it against the same row. */
#pragma once

#include "options/option.h"

/* The value must be one of the row's choices and within its bounds. The error does not name the option. */
struct error *option_to_parameter(const struct option *option, json_t *parameters);
/* Sets each member whose parameter is present or has a fallback. The tables' structure owns what it gets, even after a
 * failure, until options_free(). */
struct error *options_read(option_tables tables, const json_t *parameters, void *structure);
bool options_have_key(option_tables tables, const char *key);
void options_free(option_tables tables, void *structure);

/* The array under the key, which is added if need be. */
json_t *json_list(json_t *object, const char *key);
struct error *option_append_words(const char *list, json_t *array);
/* Ids may also be separated by blanks and line ends, as pidof and pgrep print them. */
struct error *option_append_ids(const char *list, int minimum, json_t *array);
/* The choices are separated by commas. */
struct error *option_set_choice(json_t *object, const char *key, const char *value, const char *choices);
struct error *option_add_expression(json_t *object, const char *key, const char *value);
