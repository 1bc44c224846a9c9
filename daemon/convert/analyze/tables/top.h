#pragma once

#include "convert/model/trace.h"
#include "options/view.h"

/* A view may name "line" or "stack" both as a kind of row and as a field. Gives one that borrows from it, and has the
 * field where the source has that, and else the kind of row. */
struct view top_settle_rows(const struct view *view, const struct trace *trace);
