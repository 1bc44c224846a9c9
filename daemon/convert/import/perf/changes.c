#include "convert/import/perf/changes.h"

#include "base/file.h"

#include <fnmatch.h>

struct mapping {
	struct process_change change;
	struct module_key key;
	const char *path;
	bool is_code, is_in_kernel;
};

bool perf_record_is_change(uint32_t type)
{
	return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
	       type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT || type == PERF_RECORD_KSYMBOL;
}

static void read_identity(struct pool *pool, struct perf_record *record, struct module_key *key)
{
	struct cursor *in = &record->body;

	if (!(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
		/* The device, whose numbers differ between a file system's views. */
		cursor_u64(in);
		key->inode = cursor_u64(in);
		key->generation = (uint32_t)cursor_u64(in);
		return;
	}
	uint8_t size = cursor_u8(in);

	cursor_take(in, 3);
	struct bytes id = cursor_take(in, PERF_BUILD_ID_SIZE);
	AUTO_FREE char *hex = hex_encode((struct bytes){id.data, MIN(id.size, size)});

	key->build_id = pool_add_string(pool, hex);
}

static bool read_mapping(const struct perf_header *header, struct perf_record record, struct mapping *out)
{
	uint16_t mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct process_change *change = &out->change;
	struct cursor *in = &record.body;

	*out = (struct mapping){.key.is_on_host = true,
				.is_code = !(record.misc & PERF_RECORD_MISC_MMAP_DATA),
				.is_in_kernel = mode == PERF_RECORD_MISC_KERNEL};
	change->kind = out->is_in_kernel ? PROCESS_KERNEL_MAP : PROCESS_MAP;
	change->pid = (int32_t)cursor_u32(in);
	change->tid = (int32_t)cursor_u32(in);
	change->start = cursor_u64(in);
	if (__builtin_add_overflow(change->start, cursor_u64(in), &change->end))
		change->end = UINT64_MAX;
	change->file_offset = cursor_u64(in);
	if (record.type == PERF_RECORD_MMAP2) {
		read_identity(header->pool, &record, &out->key);
		cursor_u64(in);
	}
	out->key.path = pool_add_bytes(header->pool, cursor_until(in, '\0'));
	out->path = pool_string(header->pool, out->key.path);
	if (!out->key.build_id && out->key.path < header->build_ids.count)
		out->key.build_id = header->build_ids.items[out->key.path];
	if (out->key.build_id)
		out->key.inode = out->key.generation = 0;
	return !in->overrun && mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER;
}

static bool has_no_file(const char *path)
{
	return (*path != '/' && strcmp(path, "[vdso]") != 0) ||
	       !fnmatch("@(//anon|/dev/zero|/anon_hugepage|/SYSV|/memfd:)*", path, FNM_EXTMATCH);
}

static void add_symbol_file(struct perf_changes *changes, enum symbol_file_kind kind, int32_t pid, const char *name)
{
	struct source *source = changes->header->source;
	uint32_t key[] = {kind, pid};
	const char *host = pool_string(&source->pool, source->trace.host_name);

	/* Another machine's pids mean nothing here. */
	if ((!*host || !strcmp(host, source->host->host_name)) &&
	    intern_insert(&changes->symbol_files, key, sizeof(key)))
		vector_push(&source->trace.symbol_files,
			    {kind, pool_add_string(&source->pool, name), pid, SINCE_ALWAYS, .is_on_host = true});
}

void perf_changes_survey(struct perf_changes *changes, struct perf_record record)
{
	struct source *source = changes->header->source;
	struct mapping mapping;

	if ((record.type != PERF_RECORD_MMAP && record.type != PERF_RECORD_MMAP2) ||
	    !read_mapping(changes->header, record, &mapping))
		return;
	if (mapping.is_in_kernel && string_starts_with(mapping.path, PERF_KERNEL_NAME)) {
		source->trace.kernel.anchor_name =
			pool_add_string(&source->pool, mapping.path + strlen(PERF_KERNEL_NAME));
		source->trace.kernel.anchor_address = mapping.change.file_offset;
		source->trace.kernel.build_id = source->trace.kernel.build_id ?: mapping.key.build_id;
	} else if (path_is_jitdump(mapping.path)) {
		add_symbol_file(changes, SYMBOLS_JITDUMP, mapping.change.pid, mapping.path);
	} else if (!mapping.is_in_kernel && mapping.is_code && *mapping.path == '/' && has_no_file(mapping.path)) {
		AUTO_FREE char *pid = string_format("%d", mapping.change.pid);

		add_symbol_file(changes, SYMBOLS_PERF_MAP, mapping.change.pid, pid);
	}
}

/* As kallsyms has it. */
static uint32_t name_kernel_module(struct pool *pool, const char *path)
{
	const char *file = basename(path);
	AUTO_FREE char *name =
		*path == '[' ? string_copy(path) : string_format("[%.*s]", (int)strcspn(file, "."), file);

	for (char *dash; (dash = strchr(name, '-'));)
		*dash = '_';
	return pool_add_string(pool, name);
}

static void apply_mapping(const struct perf_header *header, struct perf_record record, int64_t time_ns,
			  struct stage *sink)
{
	struct mapping mapping;

	if (!read_mapping(header, record, &mapping) || !mapping.is_code ||
	    (mapping.is_in_kernel && string_starts_with(mapping.path, PERF_KERNEL_NAME)))
		return;
	if (mapping.is_in_kernel)
		mapping.key = (struct module_key){MODULE_KERNEL, name_kernel_module(header->pool, mapping.path),
						  .kernel = header->source->trace.kernel.build_id};
	else if (has_no_file(mapping.path) || path_is_jitdump(mapping.path))
		mapping.key = (struct module_key){MODULE_GENERATED, *mapping.path == '['
									    ? mapping.key.path
									    : pool_add_string(header->pool, "[jit]")};
	mapping.change.time_ns = time_ns;
	mapping.change.module = pool_add_module(header->pool, mapping.key);
	stage_change(sink, &mapping.change);
}

static void apply_name(const struct perf_header *header, struct perf_record record, struct process_change change,
		       struct stage *sink)
{
	change.kind = record.misc & PERF_RECORD_MISC_COMM_EXEC ? PROCESS_EXEC : PROCESS_THREAD_NAME;
	change.pid = (int32_t)cursor_u32(&record.body);
	change.tid = (int32_t)cursor_u32(&record.body);
	/* Before Linux 3.16, nothing tells an exec from a new name. The next mapping will tell the executable. */
	if (change.pid == change.tid && !(header->events.items[0].flags & ATTRIBUTE_MARKS_EXEC) &&
	    change.time_ns != TIME_BEFORE_ALL)
		stage_change(sink,
			     &(struct process_change){PROCESS_EXECUTABLE, change.time_ns, change.pid, change.tid});
	change.text = cursor_until(&record.body, '\0');
	if (!record.body.overrun)
		stage_change(sink, &change);
}

void perf_changes_apply(const struct perf_changes *changes, struct perf_record record, int64_t time_ns,
			struct stage *sink)
{
	struct process_change change = {.time_ns = time_ns};
	struct cursor *in = &record.body;

	switch (record.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		apply_mapping(changes->header, record, time_ns, sink);
		return;
	case PERF_RECORD_COMM:
		apply_name(changes->header, record, change, sink);
		return;
	case PERF_RECORD_KSYMBOL:
		change.kind = PROCESS_KERNEL_CODE;
		change.start = cursor_u64(in);
		change.end = change.start + cursor_u32(in);
		cursor_u16(in);
		if (cursor_u16(in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
			return;
		change.text = cursor_until(in, '\0');
		break;
	default:
		change.kind = record.type == PERF_RECORD_FORK ? PROCESS_FORK : PROCESS_THREAD_EXIT;
		change.pid = (int32_t)cursor_u32(in);
		change.parent_pid = (int32_t)cursor_u32(in);
		change.tid = (int32_t)cursor_u32(in);
		change.parent_tid = (int32_t)cursor_u32(in);
		/* perf makes up a fork for each process that is already running. */
		if (change.kind == PROCESS_FORK && change.pid == change.tid &&
		    (time_ns == TIME_BEFORE_ALL || record.misc & PERF_RECORD_MISC_FORK_EXEC))
			change.kind = PROCESS_FOUND;
	}
	if (!in->overrun)
		stage_change(sink, &change);
}
