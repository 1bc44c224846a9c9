/* The reply to a conversion: what `tracectl info --json` prints. docs/output-formats.md lists its keys. */
#pragma once

#include "convert/source/source.h"

/* Joins what the importer has said of its source with what the stages have counted. NULL if the source did not open. */
json_t *description_make(const struct source *source);
