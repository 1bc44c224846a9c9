/* The tables that there are, by name. */
#pragma once

#include "convert/analyze/system/rows.h"

/* These give NULL for another name. The report "list" is of the tables that a source has. */
const struct report_kind *report_kind_find(const char *name);
const struct system_table *system_table_find(const char *name);
