/* The stretches of time that a view takes: from --time-start, --time-end and --between, within the source's range. */
#pragma once

#include "convert/model/diagnostics.h"
#include "convert/model/stream.h"
#include "options/view.h"

/* Also notes in the stream where they start and how long they last. */
struct error *windows_open(windows *out, const struct view *view, struct stream *stream,
			   struct diagnostics *diagnostics);
/* Says whether the event is in one, and takes from a delay what lies outside them. Where calls are summed,
 * and not listed, one that began earlier is in a window that it reaches into. */
bool windows_take(const windows *list, const struct schema *schema, bool sums_calls, struct event *event);
/* The same, but a wait has all its weight where it ends, and so none in a window that it outlasts. */
bool windows_take_whole(const windows *list, const struct schema *schema, struct event *event);
