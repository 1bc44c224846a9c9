/*
 * --span START,END: pairs two events of a thread into one record with a duration. An end belongs to its thread's latest
 * start that is still open, so spans may nest. A span's weight is its duration less that of the spans inside it.
 *
 * Where records may be missing, an end could meet the start of another span. So no span reaches into or across such a
 * time, and the starts and ends that it leaves alone are counted.
 */
#pragma once

#include "convert/model/diagnostics.h"
#include "convert/model/stage.h"
#include "convert/model/stream.h"
#include "options/view.h"

/* What the stages after it see in place of the source: one kind of event. It must not move. */
struct span_stream {
	struct trace trace;
	struct stream stream;
};

/* Selects the starts and the ends in the stream, and adds a stage that passes no other records on. Their stacks are to
 * be resolved after that. */
struct error *spans_append_gate(struct stage **chain, const struct view *view, struct stream *stream);
/* Adds the stage that pairs them. It takes the times in which the source is known to lack some of them, in any order.
 * The caller frees out->stream. */
void spans_append(struct stage **chain, const struct view *view, const struct stream *stream, windows losses,
		  struct diagnostics *diagnostics, struct span_stream *out);
