/* A table for a terminal: numbers with their units, and stacks by their innermost frames. */
#pragma once

#include "convert/export/exporter.h"

struct error *text_table_write(void *self);
char *text_table_render_cell(const struct stream *stream, const struct column *column, struct cell cell);
