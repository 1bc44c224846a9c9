/* Names with their namespaces and classes, for functions that DWARF gives no linkage name. GCC gives none to a function
 * in an anonymous namespace, to a lambda, or to a template that has either among its arguments. */
#pragma once

#include "base/intern.h"

#include <elfutils/libdw.h>

/* All zeroes is an empty one. */
struct scoped_names {
	MAP(char *) names; /* for each declaration */
};

/* As in "(anonymous namespace)::Parser<int>::run", without parameters. It lasts as long as the table, and is NULL for a
 * function without a name. */
const char *scoped_names_find(struct scoped_names *names, Dwarf_Die *function);
void scoped_names_free(struct scoped_names *names);
