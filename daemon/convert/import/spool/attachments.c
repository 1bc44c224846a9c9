#include "convert/import/spool/attachments.h"

#include "base/file.h"
#include "spool/file_index.h"

/* After a reboot, the same numbers may stand for another file. */
struct binary_key {
	struct file_identity file;
	uint64_t run;
};

struct binary_entry {
	uint64_t since_ns;
	uint32_t attachment, problem;
	uint32_t earlier; /* the index, plus one, of the entry before it for the same identity */
};

static const char *const symbol_file_kinds[] = {
	[SYMBOLS_KERNEL] = "kernel-symbols",
	[SYMBOLS_KERNEL_NOTES] = "kernel-notes",
	[SYMBOLS_PERF_MAP] = "perf-map",
	[SYMBOLS_JITDUMP] = "jitdump",
};

static void add_binary(struct attachments *attachments, uint32_t run, const json_t *entry, uint32_t attachment,
		       uint32_t problem)
{
	struct binary_key key = {{json_get_integer(entry, "device_major"), json_get_integer(entry, "device_minor"),
				  json_get_integer(entry, "inode"), json_get_integer(entry, "generation")},
				 run};
	uint32_t *newest = map_slot(&attachments->newest, key);

	vector_push(&attachments->binaries, {json_get_integer(entry, "since_ns"), attachment, problem, *newest});
	*newest = attachments->binaries.count;
}

static void add_entry(struct attachments *attachments, struct source *source, const struct surveyed_segment *segment,
		      const json_t *entry)
{
	const char *kind = json_get_string(entry, "kind", ""), *digest = json_get_string(entry, DIGEST_KEY, NULL);
	const char *problem = json_get_string(entry, "problem", "");
	AUTO_FREE char *name = digest ? string_format(SESSION_FILES_FOLDER "/%s", digest) : NULL;
	uint32_t attachment = pool_add_string(&source->pool, name);
	int64_t since_ns = summary_time(&segment->listed->summary, json_get_integer(entry, "since_ns"));

	if (name)
		archive_expect_checksum(source->trace.session.archive, name, json_get_string(entry, CHECKSUM_KEY, ""));
	if (!strcmp(kind, "binary"))
		add_binary(attachments, segment->run, entry, attachment, pool_add_string(&source->pool, problem));
	else if (!attachment)
		diagnostics_warn(&source->diagnostics, "the %s file was not kept: %s", kind, problem);
	else if (!strcmp(kind, "vdso"))
		attachments->vdsos.items[segment->run] = attachment;
	for (size_t index = 0; attachment && index < ARRAY_LENGTH(symbol_file_kinds); index++)
		if (!strcmp(kind, symbol_file_kinds[index]))
			vector_push(
				&source->trace.symbol_files,
				{index, attachment, (int32_t)json_get_integer(entry, "pid"), since_ns, segment->run});
}

/* Most lines repeat those of the segment before. Gives the number of damaged ones. */
static uint64_t load_index(struct attachments *attachments, struct source *source,
			   const struct surveyed_segment *segment, struct intern_table *seen)
{
	struct bytes index = file_index_read(source->trace.session.archive, segment->listed->number);
	uint64_t damaged = 0;

	if (!index.size)
		diagnostics_warn(&source->diagnostics,
				 "some functions may have no names, for want of a list of stored files");
	for (struct cursor in = cursor_over(index); in.left;) {
		struct bytes line = cursor_until(&in, '\n');

		if (!line.size || !intern_insert(seen, line.data, line.size))
			continue;
		AUTO_JSON json_t *entry = json_loadb((const char *)line.data, line.size, 0, NULL);

		if (entry)
			add_entry(attachments, source, segment, entry);
		damaged += !entry;
	}
	return damaged;
}

void attachments_load(struct attachments *attachments, struct source *source, const struct survey *survey)
{
	CLEANUP(intern_table_free) struct intern_table seen = {0};
	uint64_t damaged = 0;

	vector_for_each(segment, &survey->segments) {
		if (segment->run == attachments->vdsos.count) {
			vector_push(&attachments->vdsos, 0);
			vector_push(
				&attachments->boots,
				pool_add_string(&source->pool, json_get_string(survey->runs.items[segment->run].opening,
									       "boot_id", NULL)));
			intern_table_free(&seen);
		}
		damaged += load_index(attachments, source, segment, &seen);
	}
	if (damaged)
		diagnostics_warn(&source->diagnostics, "skipped %s damaged line%s in the list of stored files",
				 count_text(damaged).text, plural(damaged));
}

/* The version that was newest when the mapping was made. CPUs report out of step, so the first may be a little late. */
static const struct binary_entry *find_binary(const struct attachments *attachments, uint32_t run,
					      const struct change_record *mapping)
{
	struct binary_key key = {mapping->file, run};
	const uint32_t *newest = map_find(&attachments->newest, key);

	/* A run that was killed at once has not listed its files yet, but another of that boot may have the same. */
	for (key.run = 0; !newest && key.run < attachments->boots.count; key.run++)
		if (attachments->boots.items[run] && attachments->boots.items[key.run] == attachments->boots.items[run])
			newest = map_find(&attachments->newest, key);
	if (!newest)
		return NULL;
	const struct binary_entry *entry = &attachments->binaries.items[*newest - 1];

	while (entry->since_ns > mapping->mapped_ns && entry->earlier)
		entry = &attachments->binaries.items[entry->earlier - 1];
	return entry;
}

uint32_t attachments_module(const struct attachments *attachments, struct pool *pool, uint32_t run,
			    const struct change_record *mapping, struct bytes path)
{
	struct module_key key = {MODULE_BINARY, pool_add_bytes(pool, path)};
	const char *name = pool_string(pool, key.path);
	const struct binary_entry *entry = find_binary(attachments, run, mapping);

	/* The stored vDSO is the 64-bit one. */
	if (!strcmp(name, "[vdso]")) {
		key.attachment = mapping->start > UINT32_MAX ? attachments->vdsos.items[run] : 0;
	} else if (!mapping->file.inode || !strcmp(name, "/dev/zero") || path_is_jitdump(name)) {
		key = (struct module_key){MODULE_GENERATED, *name == '[' ? key.path : pool_add_string(pool, "[jit]")};
	} else if (entry) {
		key.attachment = entry->attachment;
		key.problem = entry->problem;
	}
	return pool_add_module(pool, key);
}

void attachments_free(struct attachments *attachments)
{
	vector_free(&attachments->binaries);
	map_free(&attachments->newest);
	vector_free(&attachments->vdsos);
	vector_free(&attachments->boots);
}
