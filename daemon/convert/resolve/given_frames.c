#include "convert/resolve/given_frames.h"

#include <fnmatch.h>

enum { INLINED_MAX = 1024 };

static bool is_perf_map(const char *path)
{
	return !fnmatch("perf-+([0-9]).map", basename(path), FNM_EXTMATCH);
}

static uint32_t find_name(struct given_frames *given, struct sites *sites, int32_t pid, const struct given_frame *frame)
{
	struct trace *trace = sites->trace;
	const char *path = trace_string(trace, frame->module);

	if (is_perf_map(path))
		pid = (int32_t)strtol(basename(path) + strlen("perf-"), NULL, 10);
	uint32_t id = intern(&given->pids, &pid, sizeof(pid));

	if (id == given->jits.count)
		vector_push(&given->jits, {.may_have_new_files = true});
	struct jit *jit = &given->jits.items[id];

	jit_advance(jit, trace, pid, TIME_BEFORE_ALL, INT64_MAX);
	return native_images_find(&sites->images, trace,
				  (struct image_query){pid, frame->module, frame->address, frame->address, jit})
		       ?: jit_find(jit, frame->address);
}

static uint32_t find_module(struct trace *trace, const struct given_frame *frame)
{
	const char *name = trace_string(trace, frame->module);
	bool is_kernel = frame->is_kernel || string_starts_with(name, "[kernel") ||
			 string_starts_with(basename(name), "vmlinux");
	enum module_kind kind = is_perf_map(name) ? MODULE_GENERATED : is_kernel ? MODULE_KERNEL : MODULE_GIVEN;

	if (!frame->module)
		return 0;
	uint32_t id = trace_add_module(trace, (struct module_key){kind, frame->module, .build_id = frame->build_id});

	trace->modules.items[id].build_id = frame->build_id;
	return id;
}

void given_frames_locate(struct given_frames *given, struct sites *sites, int32_t pid, struct bytes frames,
			 id_vector *out)
{
	struct trace *trace = sites->trace;
	AUTO_VECTOR VECTOR(struct line) lines = {0};
	struct given_frame frame, next;

	for (struct cursor in = cursor_over(frames); cursor_read(&in, &frame, sizeof(frame));) {
		/* What was inlined has the address of the frame that it was inlined into. */
		bool is_inner = frame.is_inlined &&
				cursor_read(&(struct cursor){in.next, in.left}, &next, sizeof(next)) &&
				next.address == frame.address && lines.count < INLINED_MAX;
		uint32_t module = find_module(trace, &frame), name = frame.name ?: find_name(given, sites, pid, &frame);

		if (is_inner && (sites->options.without_inlines || sites->options.without_symbols))
			continue;
		if (module && sites->options.without_symbols)
			name = 0;
		struct source_frame source = {.file = frame.file ? trace_string(trace, frame.file) : NULL,
					      .line = frame.line};
		struct bytes text = name || module ? trace_bytes(trace, name) : bytes_of_string("[unknown]");

		vector_push(&lines, sites_make_line(sites, module, frame.address, text, &source));
		if (is_inner)
			continue;
		vector_push(out, frames_add_location(
					 &trace->frames,
					 &(struct location){module ? frame.address : 0, module, name != 0, lines.count},
					 lines.items));
		lines.count = 0;
	}
}

void given_frames_free(struct given_frames *given)
{
	vector_for_each(jit, &given->jits)
		jit_free(jit);
	vector_free(&given->jits);
	intern_table_free(&given->pids);
}
