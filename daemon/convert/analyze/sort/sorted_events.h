/* `events --sort`: the stage that holds all events back, and passes them on at the end in the order of a field. They
 * then have what a list shows, and no more. */
#pragma once

#include "convert/model/diagnostics.h"
#include "convert/model/host.h"
#include "convert/model/stage.h"
#include "convert/model/stream.h"
#include "options/view.h"

/* The selection must have been added. `out` then describes the sorted events, and is the caller's to free. */
struct error *sorted_events_append(struct stage **chain, const struct view *view, const struct stream *stream,
				   const struct host *host, struct diagnostics *diagnostics, struct stream *out);
