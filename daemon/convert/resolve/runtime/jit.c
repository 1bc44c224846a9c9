#include "convert/resolve/runtime/jit.h"

#include "convert/model/lines.h"

/* As in the kernel's tools/perf/Documentation/jitdump-specification.txt. */
enum { DUMP_MAGIC = 0x4A695444, DUMP_CODE_LOAD = 0, DUMP_CODE_MOVE = 1, DUMP_FLAG_PROCESSOR_CLOCK = 1 };

/* 25 years. A later time is one since 1970. */
#define DUMP_UPTIME_MAX_NS 788940000000000000ULL

struct dump_header {
	uint32_t magic, version, size, machine, padding, pid;
	uint64_t time, flags;
};

struct dump_record {
	uint32_t kind, size;
	uint64_t time;
};

/* A file is stored anew as it grows, so the last copy counts. */
static bool read_file(const struct naming *naming, enum symbol_file_kind kind, int32_t pid, int64_t image_ns,
		      int64_t time_ns, struct bytes *out)
{
	const struct symbol_file *best = NULL;

	vector_for_each(file, &naming->trace->symbol_files)
		if (file->kind == kind && file->run == naming->run.number && file->pid == pid &&
		    file->since_ns >= image_ns && (file->since_ns <= time_ns || file->since_ns == SINCE_ALWAYS) &&
		    (!best || file->since_ns >= best->since_ns))
			best = file;
	if (!best)
		return false;
	struct error *error = naming_read_symbol_file(naming, best, out);

	if (error)
		diagnostics_warn(naming->diagnostics, "the generated code of process %d has no names: %s", pid,
				 error->message);
	error_free(error);
	return true;
}

void jit_read_map(range_map *out, const struct naming *naming, const char *name, struct bytes text)
{
	size_t malformed = 0;

	for (struct cursor in = cursor_over(text); in.left;) {
		struct cursor line = cursor_over(bytes_trim(cursor_line(&in)));

		if (!line.left)
			continue;
		uint64_t start = cursor_hex(&line);

		cursor_skip_blanks(&line);
		uint64_t end = start + cursor_hex(&line);

		cursor_skip_blanks(&line);
		if (line.left && !line_is_damaged(cursor_rest(&line)))
			range_map_insert(
				out, (struct range){start, end,
						    .id = pool_add_bytes(naming->pool, cursor_take(&line, line.left))});
		else
			malformed++;
	}
	if (malformed)
		diagnostics_warn(naming->diagnostics, "%s has lines that are not START SIZE NAME; skipped %zu", name,
				 malformed);
}

static bool ends_inside_record(struct cursor in)
{
	for (struct dump_record record; in.left && cursor_read(&in, &record, sizeof(record));)
		cursor_take(&in, record.size - sizeof(record));
	return in.overrun;
}

static void open_dump(struct jit *jit, const struct naming *naming, int32_t pid, struct bytes content)
{
	struct cursor in = cursor_over(content);
	struct dump_header header;

	if (!cursor_read(&in, &header, sizeof(header)) || header.magic != DUMP_MAGIC) {
		diagnostics_warn(naming->diagnostics,
				 "the jitdump of process %d does not start as one, and was skipped", pid);
		return;
	}
	jit->dump = cursor_at(content, header.size);
	if (ends_inside_record(jit->dump))
		diagnostics_warn(naming->diagnostics,
				 "the jitdump of process %d ends inside a record, so the code that it generated last "
				 "has no names",
				 pid);
	jit->dump_is_timed = !(header.flags & DUMP_FLAG_PROCESSOR_CLOCK) && header.time < DUMP_UPTIME_MAX_NS;
}

static void apply_record(struct jit *jit, const struct naming *naming, uint32_t kind, struct cursor in)
{
	cursor_take(&in, 2 * sizeof(uint32_t) + sizeof(uint64_t));
	uint64_t old_start = kind == DUMP_CODE_MOVE ? cursor_u64(&in) : 0;
	uint64_t start = cursor_u64(&in), end = start + cursor_u64(&in);

	cursor_u64(&in);
	if (!in.overrun) {
		uint32_t name = kind == DUMP_CODE_MOVE ? jit_find(jit, old_start)
						       : pool_add_bytes(naming->pool, cursor_until(&in, '\0'));

		range_map_insert(&jit->dumped, (struct range){start, end, .id = name});
	}
}

static bool advance_dump(struct jit *jit, const struct naming *naming, int64_t time_ns)
{
	bool has_changed = false;

	while (jit->dump.left) {
		struct cursor in = jit->dump;
		struct dump_record record;

		cursor_read(&in, &record, sizeof(record));
		if (jit->dump_is_timed && (int64_t)(record.time - naming->run.clock_origin_ns) > time_ns)
			break;
		struct bytes body = cursor_take(&in, record.size - sizeof(record));

		jit->dump = in;
		if (record.kind == DUMP_CODE_LOAD || record.kind == DUMP_CODE_MOVE) {
			apply_record(jit, naming, record.kind, cursor_over(body));
			has_changed = true;
		}
	}
	return has_changed;
}

bool jit_advance(struct jit *jit, const struct naming *naming, int32_t pid, int64_t image_ns, int64_t time_ns)
{
	struct bytes map = {0}, dump = {0};

	if (jit->may_have_new_files) {
		jit->may_have_new_files = false;
		jit->has_map = jit->has_map || read_file(naming, SYMBOLS_PERF_MAP, pid, image_ns, time_ns, &map);
		jit->has_dump = jit->has_dump || read_file(naming, SYMBOLS_JITDUMP, pid, image_ns, time_ns, &dump);
		AUTO_FREE char *name = map.size ? string_format("the perf map of process %d", pid) : NULL;

		jit_read_map(&jit->mapped, naming, name, map);
		if (dump.size)
			open_dump(jit, naming, pid, dump);
	}
	return advance_dump(jit, naming, time_ns) || map.size;
}

void jit_inherit(struct jit *jit, const struct jit *parent)
{
	range_map_assign(&jit->mapped, &parent->mapped);
	range_map_assign(&jit->dumped, &parent->dumped);
	jit->may_have_new_files = true;
}

uint32_t jit_find(const struct jit *jit, uint64_t address)
{
	const struct range *code = range_map_find(&jit->dumped, address) ?: range_map_find(&jit->mapped, address);

	return code ? code->id : 0;
}

void jit_free(struct jit *jit)
{
	vector_free(&jit->mapped);
	vector_free(&jit->dumped);
	*jit = (struct jit){0};
}
