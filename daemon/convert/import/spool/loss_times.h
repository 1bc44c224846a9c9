/* When a session may have lost records. Its chunks count what was lost since the daemon last looked, and so give the
 * time to within a second or so. */
#pragma once

#include "convert/model/diagnostics.h"
#include "convert/model/stream.h"

/* Appends the times in which records of the selected events may be missing; none for another tool's trace. */
void loss_times_list(const struct stream *stream, const struct diagnostics *diagnostics, windows *out);
