#include "convert/analyze/select/windows.h"

enum { LISTED_MARKS_MAX = 12 };

static void add_window(windows *out, const struct trace *trace, const struct view *view, int64_t start_ns,
		       int64_t end_ns)
{
	struct window window = {MAX(view->start_ns, start_ns), MIN(view->end_ns, end_ns)};

	if (!trace->timeline)
		windows_add_overlap(out, window, window);
	vector_for_each(part, trace->range)
		windows_add_overlap(out, window, *part);
}

static struct error *refuse_marks(const struct trace *trace, const struct pool *pool, const char *first,
				  const char *second)
{
	AUTO_VECTOR byte_vector names = {0};
	size_t count = 0;

	vector_for_each(mark, &trace->marks)
		if (mark->kind == MARK_NAMED)
			text_append_listed(&names, pool_string(pool, mark->name), count++, LISTED_MARKS_MAX);
	return error_new("--between: it has no mark '%s' with a mark '%s' after it; %s%s", first, second,
			 count ? "in order, its marks are " : "'tracectl mark NAME' sets one while a session runs",
			 text_terminate(&names));
}

/* Marks that repeat give a window for each round. */
static struct error *add_between_marks(windows *out, const struct trace *trace, const struct pool *pool,
				       const struct view *view, struct diagnostics *diagnostics)
{
	const char *first = view->between.items[0], *second = view->between.items[view->between.count - 1];
	const struct mark *start = NULL;
	bool found = false;

	vector_for_each(mark, &trace->marks) {
		if (mark->kind != MARK_NAMED)
			continue;
		if (start && !strcmp(pool_string(pool, mark->name), second)) {
			add_window(out, trace, view, TAKE(start)->time_ns, mark->time_ns);
			found = true;
		}
		if (!start && !strcmp(pool_string(pool, mark->name), first))
			start = mark;
	}
	if (found && start && strcmp(first, second) != 0)
		diagnostics_warn(diagnostics,
				 "the last mark '%s' has no mark '%s' after it, so what follows it is left out", first,
				 second);
	return found ? NULL : refuse_marks(trace, pool, first, second);
}

struct error *windows_open(windows *out, const struct view *view, struct stream *stream,
			   struct diagnostics *diagnostics)
{
	const struct trace *trace = stream->trace;
	int64_t oldest_ns = trace->timeline ? trace->timeline->kept.start_ns : 0;

	if (view->between.count)
		TRY(add_between_marks(out, trace, stream->pool, view, diagnostics));
	else
		add_window(out, trace, view, INT64_MIN, INT64_MAX);
	stream->duration_ns = 0;
	vector_for_each(window, out) {
		int64_t start_ns = MIN(MAX(oldest_ns, window->start_ns), trace->duration_ns);

		if (window == out->items)
			stream->start_ns = start_ns;
		stream->duration_ns += MAX(start_ns, MIN(window->end_ns, trace->duration_ns)) - start_ns;
	}
	return NULL;
}

bool windows_take_whole(const windows *list, const struct schema *schema, struct event *event)
{
	int64_t end_ns = (int64_t)((uint64_t)event->span.start_ns + event->span.duration_ns);

	if (schema->role == ROLE_CALL_ENTER && !windows_touch(list, end_ns, end_ns))
		event->weight = 0;
	return windows_touch(list, event->time_ns, event->time_ns);
}

bool windows_take(const windows *list, const struct schema *schema, bool sums_calls, struct event *event)
{
	int64_t time_ns = event_selection_time(schema, event), start_ns = event->span.start_ns;
	bool is_inside = windows_touch(list, time_ns, time_ns);

	if (!event_weighs_its_span(schema, event))
		return is_inside;
	size_t first = vector_count_up_to(list, end_ns, start_ns);

	event->weight = windows_overlap(list, start_ns, event->span.duration_ns);
	if (schema->is_cut_to_view && event->weight != event->span.duration_ns) {
		event->span.state = SPAN_CLIPPED;
		event->span.duration_ns = event->weight;
		event->span.start_ns = first < list->count ? MAX(start_ns, list->items[first].start_ns) : start_ns;
	}
	/* A wait's record is made at its end, which may lie past the window that it fills. */
	return is_inside || ((schema->role == ROLE_OFF_CPU || sums_calls) && event->weight);
}
