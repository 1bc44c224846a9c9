/* Tells which modules are CPython's interpreter, and where its loop is in them. All zeroes is an empty one. */
#pragma once

#include "convert/resolve/sites.h"

struct interpreters {
	VECTOR(struct interpreter) by_module;
};

bool interpreters_include(struct interpreters *interpreters, struct sites *sites, uint32_t module);
/* For a location in a module that they include. */
bool interpreters_is_loop(const struct interpreters *interpreters, const struct location *location);
void interpreters_free(struct interpreters *interpreters);
