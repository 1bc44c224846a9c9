/* A table for a terminal: numbers with their units, and stacks by their innermost frames. */
#pragma once

#include "convert/export/exporter.h"

struct error *text_table_write(void *self);
