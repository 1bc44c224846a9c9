#include "convert/resolve/runtime/named_frames.h"

#include <fnmatch.h>

enum { INLINED_MAX = 1024 };

static bool is_perf_map(const char *path)
{
	return !fnmatch("perf-+([0-9]).map", basename(path), FNM_EXTMATCH);
}

static uint32_t find_name(struct named_frames *named, struct sites *sites, int32_t pid, const struct frame *frame)
{
	const struct naming *naming = sites->naming;
	const char *path = pool_string(naming->pool, frame->module);

	if (is_perf_map(path))
		pid = (int32_t)strtol(basename(path) + strlen("perf-"), NULL, 10);
	uint32_t id = intern(&named->jits.keys, &pid, sizeof(pid));

	if (id == named->jits.count)
		vector_push(&named->jits, {.may_have_new_files = true});
	struct jit *jit = &named->jits.items[id];

	jit_advance(jit, naming, pid, TIME_BEFORE_ALL, INT64_MAX);
	return native_images_find(&sites->images, naming,
				  (struct image_query){pid, frame->module, frame->address, frame->address, jit})
		       ?: jit_find(jit, frame->address);
}

static uint32_t find_module(const struct naming *naming, const struct frame *frame)
{
	const char *name = pool_string(naming->pool, frame->module);
	bool is_kernel = frame->is_kernel || string_starts_with(name, "[kernel") ||
			 string_starts_with(basename(name), "vmlinux");
	enum module_kind kind = is_perf_map(name) ? MODULE_GENERATED : is_kernel ? MODULE_KERNEL : MODULE_NAMED;

	if (!frame->module)
		return 0;
	uint32_t id =
		pool_add_module(naming->pool, (struct module_key){kind, frame->module, .build_id = frame->build_id});

	naming->pool->modules.items[id].build_id = frame->build_id;
	return id;
}

void named_frames_locate(struct named_frames *named, struct sites *sites, int32_t pid, const struct frame *frames,
			 size_t count, id_vector *out)
{
	const struct naming *naming = sites->naming;
	AUTO_VECTOR VECTOR(struct line) lines = {0};

	for (size_t index = 0; index < count; index++) {
		struct frame frame = frames[index];
		/* What was inlined has the address of the frame that it was inlined into. */
		bool is_inner = frame.is_inlined && index + 1 < count && frames[index + 1].address == frame.address &&
				lines.count < INLINED_MAX;
		uint32_t module = find_module(naming, &frame),
			 name = frame.name ?: find_name(named, sites, pid, &frame);

		if (is_inner && (sites->without_inlines || !sites->naming->finder.seeks_names))
			continue;
		if (module && !sites->naming->finder.seeks_names)
			name = 0;
		struct source_frame source = {.file = frame.file ? pool_string(naming->pool, frame.file) : NULL,
					      .line = frame.line};
		struct bytes text = name || module ? pool_bytes(naming->pool, name) : bytes_of_string("[unknown]");

		vector_push(&lines, sites_make_line(sites, module, frame.address, text, &source));
		if (is_inner)
			continue;
		vector_push(out, frames_add_location(
					 &naming->pool->frames,
					 &(struct location){module ? frame.address : 0, module, name != 0, lines.count},
					 lines.items));
		lines.count = 0;
	}
}

void named_frames_free(struct named_frames *named)
{
	vector_for_each(jit, &named->jits)
		jit_free(jit);
	map_free(&named->jits);
}
