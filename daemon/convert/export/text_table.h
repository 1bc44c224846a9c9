/* A table for a terminal: numbers with their units, and stacks by their innermost frames. */
#pragma once

#include "convert/export/exporter.h"

void text_table_write(struct output *output, const struct table *table);
