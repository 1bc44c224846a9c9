#include "convert/resolve/runtime/native_images.h"

#include "convert/model/lines.h"

struct image_load {
	uint32_t map; /* the symbol file's index plus one, or 0 */
	uint64_t base;
};

static struct bytes read_file(const struct naming *naming, const struct symbol_file *file)
{
	struct bytes content = {0};
	struct error *error = naming_read_symbol_file(naming, file, &content);

	if (error)
		diagnostics_warn(naming->diagnostics, "some methods have no names: %s", error->message);
	error_free(error);
	return content;
}

/* Lines of "KIND;PATH;{GUID}", which newer runtimes follow with ";ADDRESS". */
static char *find_guid(const struct naming *naming, struct image_query query, uint64_t *base)
{
	vector_for_each(file, &naming->trace->symbol_files) {
		if (file->kind != SYMBOLS_IMAGE_LIST || file->pid != query.pid)
			continue;
		for (struct cursor in = cursor_over(read_file(naming, file)); in.left;) {
			struct cursor line = cursor_over(bytes_trim(cursor_line(&in)));

			cursor_until(&line, ';');
			AUTO_FREE char *path = text_clean(cursor_until(&line, ';'), TEXT_PLAIN);
			struct bytes guid = bytes_trim(cursor_until(&line, ';'));

			if (!guid.size || strcmp(basename(path), basename(pool_string(naming->pool, query.path))) != 0)
				continue;
			*base = cursor_hex(&line);
			return memory_copy(guid.data, guid.size);
		}
	}
	return NULL;
}

static struct image_load find_load(struct native_images *images, const struct naming *naming, struct image_query query)
{
	struct image_load load = {0};
	AUTO_FREE char *guid = find_guid(naming, query, &load.base);

	if (!guid)
		return load;
	/* Older runtimes note the address in the perf map. */
	vector_for_each(code, &query.jit->mapped)
		if (!load.base && strcasestr(pool_string(naming->pool, code->id), guid))
			load.base = code->start - code->offset;
	for (size_t index = 0; index < naming->trace->symbol_files.count && !load.map; index++) {
		const struct symbol_file *file = &naming->trace->symbol_files.items[index];
		const char *name = pool_string(naming->pool, file->attachment);

		if (file->kind != SYMBOLS_IMAGE || !strcasestr(name, guid))
			continue;
		load.map = index + 1;
		if (!vector_slot(&images->maps, index)->count)
			jit_read_map(&images->maps.items[index], naming, name, read_file(naming, file));
	}
	return load;
}

uint32_t native_images_find(struct native_images *images, const struct naming *naming, struct image_query query)
{
	uint32_t key[] = {query.pid, query.path}, id = intern(&images->loads.keys, key, sizeof(key));

	if (id == images->loads.count)
		vector_push(&images->loads, find_load(images, naming, query));
	struct image_load load = images->loads.items[id];
	const struct range *method =
		load.map ? range_map_find(&images->maps.items[load.map - 1], load.base && query.address >= load.base
										     ? query.address - load.base
										     : query.file_offset)
			 : NULL;

	return method ? method->id : 0;
}

void native_images_free(struct native_images *images)
{
	map_free(&images->loads);
	vector_for_each(map, &images->maps)
		vector_free(map);
	vector_free(&images->maps);
}
