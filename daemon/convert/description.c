#include "convert/description.h"

static json_t *describe_modules(const struct pool *pool)
{
	AUTO_VECTOR module_vector used = {0};
	json_t *list = json_array();

	pool_list_used_modules(pool, &used);
	vector_for_each(module, &used)
		json_array_append_new(list, json_pack("{s:o, s:s?, s:I, s:I}", "path",
						      json_text(pool_string(pool, module->key.path)), "build_id",
						      module->build_id ? pool_string(pool, module->build_id) : NULL,
						      "frames", (json_int_t)module->frame_count, "named_frames",
						      (json_int_t)module->named_frame_count));
	return list;
}

json_t *description_make(const struct source *source)
{
	const struct diagnostics *diagnostics = &source->diagnostics;
	json_t *description = json_incref(source->description);

	for (enum count_kind kind = 0; description && kind < COUNT_KINDS; kind++) {
		if (diagnostics->is_counted[kind])
			json_set_integer(description, count_kinds[kind].key, (int64_t)diagnostics->counts[kind]);
		if (diagnostics->is_counted[kind] && kind == COUNT_TRUNCATED_STACKS)
			json_object_set_new(description, "modules", describe_modules(&source->pool));
	}
	return description;
}
