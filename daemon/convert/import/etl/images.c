#include "convert/import/etl/images.h"

#include "convert/model/windows_build_id.h"

/* 32-bit Windows can be told to leave programs a third gigabyte. */
#define NARROW_KERNEL_START 0xc0000000U

enum { VOLUMES_MAX = 256 };

/* The kernel's have the pid 0. */
struct place_key {
	uint64_t base;
	int64_t pid;
};

/* The oldest record about a place. */
struct image_place {
	int64_t ticks;
	uint32_t size, path;
	bool is_known, starts_in_trace;
};

/* Ids of strings; both are 0 for an image that has no PDB file. */
struct pdb_key {
	uint32_t build_id, name;
};

struct pdb_sighting {
	uint32_t place, pdb;
	int64_t ticks;
};

struct volume {
	uint32_t device, drive;
};

static uint32_t place_of(struct etl_images *images, struct etl_fields fields)
{
	uint64_t base = etl_field(fields, "ImageBase").number;
	struct place_key key = {base, base >> 63 ? 0 : (int32_t)etl_field(fields, "ProcessID").number};
	const struct image_place *place = map_slot(&images->places, key);

	return place - images->places.items;
}

static struct image_place read_image(struct pool *pool, enum etl_role role, struct etl_fields fields, int64_t ticks)
{
	struct value path = etl_field(fields, "FileName");

	return (struct image_place){ticks, etl_field(fields, "ImageSize").number, pool_add_bytes(pool, path.bytes),
				    path.kind != VALUE_NULL, role == ETL_IMAGE_START};
}

static struct pdb_key read_pdb(struct pool *pool, struct etl_fields fields, const struct etl_record *record)
{
	struct cursor guid = cursor_at(record->payload, record->key.pointer_size + sizeof(uint32_t));
	struct bytes path = etl_field(fields, "PDBFileName").bytes;
	AUTO_FREE char *id = windows_build_id_read(&guid, etl_field(fields, "Age").number);
	AUTO_VECTOR byte_vector name = {0};

	byte_vector_append(&name, path.data, path.size);
	windows_path_normalize(&name);
	return (struct pdb_key){pool_add_string(pool, id), pool_add_string(pool, basename(text_terminate(&name)))};
}

bool etl_images_survey(struct etl_images *images, enum etl_role role, struct etl_fields fields,
		       const struct etl_record *record)
{
	struct pool *pool = images->pool;

	if (role == ETL_VOLUME) {
		struct volume volume = {pool_add_bytes(pool, etl_field(fields, "NtPath").bytes),
					pool_add_bytes(pool, etl_field(fields, "DosPath").bytes)};

		if (volume.device && images->volumes.count < VOLUMES_MAX)
			vector_push(&images->volumes, volume);
		return true;
	}
	if (!etl_field(fields, role == ETL_IMAGE_PDB ? "Age" : "ProcessID").kind)
		return false;
	uint32_t place = place_of(images, fields);

	if (role >= ETL_IMAGE_PDB) {
		struct pdb_key pdb = role == ETL_IMAGE_PDB ? read_pdb(pool, fields, record) : (struct pdb_key){0};

		vector_push(&images->pdbs, {place, intern(&images->modules.keys, &pdb, sizeof(pdb)), record->ticks});
		return true;
	}
	struct image_place image = read_image(pool, role, fields, record->ticks), *first = &images->places.items[place];

	if (!first->is_known || image.ticks < first->ticks)
		*first = image;
	return image.is_known;
}

static int compare_sightings(const void *left, const void *right)
{
	const struct pdb_sighting *a = left, *b = right;

	return COMPARE(a->place, b->place) ?: COMPARE(a->ticks, b->ticks) ?: COMPARE(a->pdb, b->pdb);
}

static bool find_method(void *context, int32_t pid, int64_t time_ns, struct frame *frame, int64_t *until_ns)
{
	const struct etl_images *images = context;
	int64_t origin_ns = images->trace->clock_origin_ns, until_clock_ns = INT64_MAX;
	bool is_found = clr_code_find(&images->managed, pid, origin_ns + time_ns, frame, &until_clock_ns);

	*until_ns = MIN(*until_ns, until_clock_ns - origin_ns);
	return is_found;
}

static void find_kernel_start(struct etl_images *images)
{
	uint64_t lowest = UINT64_MAX;

	for (uint32_t place = 0; place < images->places.count; place++) {
		const struct place_key *key = intern_key(&images->places.keys, place);

		lowest = key->pid ? lowest : MIN(lowest, key->base);
	}
	if (lowest >= NARROW_KERNEL_START && lowest <= UINT32_MAX)
		images->kernel_start = MAX(images->kernel_start, NARROW_KERNEL_START);
}

void etl_images_finish(struct etl_images *images)
{
	vector_sort(&images->pdbs, compare_sightings);
	find_kernel_start(images);
	clr_code_finish(&images->managed);
	vector_for_each(method, &images->managed.methods)
		intern(&images->managed_pids, &method->pid, sizeof(method->pid));
	images->finder = (struct method_finder){find_method, images};
	images->managed_module = pool_add_module(
		images->pool, (struct module_key){MODULE_GENERATED, pool_add_string(images->pool, "[jit]")});
	images->pool->modules.items[images->managed_module].methods = &images->finder;
}

/* Merging writes it beside the image's own record, and a place may hold one image after another. */
static uint32_t find_pdb(const struct etl_images *images, uint32_t place, int64_t ticks)
{
	size_t first = place ? vector_count_up_to(&images->pdbs, place, place - 1) : 0,
	       end = vector_count_up_to(&images->pdbs, place, place);

	if (first == end)
		return INTERN_MISSING;
	VECTOR(struct pdb_sighting) own = {images->pdbs.items + first, end - first};
	size_t next = vector_count_up_to(&own, ticks, ticks);
	bool is_next_nearer =
		!next || (next < own.count && own.items[next].ticks - ticks < ticks - own.items[next - 1].ticks);

	return own.items[next - !is_next_nearer].pdb;
}

static uint32_t path_with_drive(const struct etl_images *images, uint32_t path)
{
	struct pool *pool = images->pool;
	const char *rest = pool_string(pool, path);
	AUTO_VECTOR byte_vector text = {0};

	vector_for_each(volume, &images->volumes) {
		if (strncasecmp(rest, pool_string(pool, volume->device), pool_bytes(pool, volume->device).size) != 0)
			continue;
		text_append_raw(&text, pool_string(pool, volume->drive));
		rest += pool_bytes(pool, volume->device).size;
		break;
	}
	text_append_raw(&text, rest);
	windows_path_normalize(&text);
	return pool_add_string(pool, text_terminate(&text));
}

/* What lies between a managed process's images is the runtime's. */
static uint32_t background_of(const struct etl_images *images, int32_t pid)
{
	return intern_find(&images->managed_pids, &pid, sizeof(pid)) == INTERN_MISSING ? 0 : images->managed_module;
}

static struct process_change change_at(const struct etl_images *images, uint32_t place, uint32_t size, int64_t time_ns)
{
	const struct place_key *key = intern_key(&images->places.keys, place);

	return (struct process_change){.kind = key->base >= images->kernel_start ? PROCESS_KERNEL_MAP : PROCESS_MAP,
				       .time_ns = time_ns,
				       .pid = (int32_t)key->pid,
				       .tid = (int32_t)key->pid,
				       .start = key->base,
				       .end = key->base + size};
}

/* One file's path is written now with its volume and now without, and in any case. So a build keeps its first. */
static uint32_t module_of(struct etl_images *images, uint32_t pdb_id, uint32_t path)
{
	struct pool *pool = images->pool;
	const struct pdb_key *pdb = pdb_id == INTERN_MISSING ? NULL : intern_key(&images->modules.keys, pdb_id);

	if (!pdb || !pdb->build_id)
		return pool_add_module(pool, (struct module_key){MODULE_WINDOWS_IMAGE, path});
	uint32_t *module = vector_slot(&images->modules, pdb_id);

	if (!*module || strcasecmp(pool_module_name(pool, *module), basename(pool_string(pool, path))) != 0)
		*module = pool_add_module(
			pool, (struct module_key){MODULE_WINDOWS_IMAGE, path, pdb->name, .build_id = pdb->build_id});
	pool->modules.items[*module].build_id = pdb->build_id;
	return *module;
}

static void map_image(struct etl_images *images, uint32_t place, struct image_place image, int64_t time_ns,
		      struct stage *sink)
{
	struct pool *pool = images->pool;
	struct process_change change = change_at(images, place, image.size, time_ns);
	uint32_t path = path_with_drive(images, image.path);

	change.module = module_of(images, find_pdb(images, place, image.ticks), path);
	if (background_of(images, change.pid))
		pool->modules.items[change.module].methods = &images->finder;
	stage_change(sink, &change);
	if (change.kind == PROCESS_MAP &&
	    !strcasecmp(pool_module_name(pool, change.module), etl_tasks_process_name(images->tasks, change.pid)))
		stage_change_process(sink, PROCESS_EXECUTABLE, time_ns, change.pid, pool_bytes(pool, path));
}

void etl_images_start_process(struct etl_images *images, int32_t pid, int64_t time_ns, struct stage *sink)
{
	if (background_of(images, pid))
		stage_change(sink, &(struct process_change){PROCESS_MAP, time_ns, pid, pid, .end = images->kernel_start,
							    .module = images->managed_module});
}

void etl_images_announce(struct etl_images *images, struct stage *sink)
{
	for (uint32_t id = 0; id < intern_count(&images->managed_pids); id++) {
		int32_t pid = *(const int32_t *)intern_key(&images->managed_pids, id);

		if (!etl_tasks_process_starts_in_trace(images->tasks, pid))
			etl_images_start_process(images, pid, TIME_BEFORE_ALL, sink);
	}
	for (uint32_t place = 0; place < images->places.count; place++) {
		const struct place_key *key = intern_key(&images->places.keys, place);
		struct image_place image = images->places.items[place];

		if (image.is_known && !image.starts_in_trace &&
		    !etl_tasks_process_starts_in_trace(images->tasks, (int32_t)key->pid))
			map_image(images, place, image, TIME_BEFORE_ALL, sink);
	}
}

void etl_images_apply(struct etl_images *images, enum etl_role role, struct etl_fields fields, int64_t ticks,
		      int64_t time_ns, struct stage *sink)
{
	struct image_place image = read_image(images->pool, role, fields, ticks);

	if (!image.is_known)
		return;
	uint32_t place = place_of(images, fields);
	struct process_change change = change_at(images, place, image.size, time_ns);

	change.module = background_of(images, change.pid);
	if (role != ETL_IMAGE_END)
		map_image(images, place, image, time_ns, sink);
	else if (change.kind == PROCESS_MAP)
		stage_change(sink, &change);
}

void etl_images_free(struct etl_images *images)
{
	intern_table_free(&images->managed_pids);
	map_free(&images->places);
	vector_free(&images->pdbs);
	map_free(&images->modules);
	vector_free(&images->volumes);
	clr_code_free(&images->managed);
}
