#include "convert/import/spool/attachments.h"

#include "base/quantity.h"
#include "spool/archive.h"
#include "spool/store.h"

#include <fnmatch.h>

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

static void add_binary(struct attachments *attachments, const json_t *entry, uint32_t attachment, uint32_t problem)
{
	struct file_identity identity = {json_get_integer(entry, "device_major"),
					 json_get_integer(entry, "device_minor"), json_get_integer(entry, "inode"),
					 json_get_integer(entry, "generation")};
	uint32_t *newest =
		vector_slot(&attachments->newest, intern(&attachments->identities, &identity, sizeof(identity)));

	vector_push(&attachments->binaries, {json_get_integer(entry, "since_ns"), attachment, problem, *newest});
	*newest = attachments->binaries.count;
}

static void add_entry(struct attachments *attachments, struct trace *trace, const json_t *entry)
{
	const char *kind = json_get_string(entry, "kind", ""), *digest = json_get_string(entry, "sha256", NULL);
	const char *problem = json_get_string(entry, "problem", "");
	AUTO_FREE char *name = digest ? string_format(SESSION_FILES_FOLDER "/%s", digest) : NULL;
	uint32_t attachment = trace_add_string(trace, name);
	int64_t since_ns = (int64_t)((uint64_t)json_get_integer(entry, "since_ns") - trace->clock_origin_ns);

	if (!strcmp(kind, "binary"))
		add_binary(attachments, entry, attachment, trace_add_string(trace, problem));
	else if (!attachment)
		trace_warn(trace, "the %s file was not kept: %s", kind, problem);
	else if (!strcmp(kind, "vdso"))
		attachments->vdso = attachment;
	for (size_t index = 0; attachment && index < ARRAY_LENGTH(symbol_file_kinds); index++)
		if (!strcmp(kind, symbol_file_kinds[index]))
			vector_push(&trace->symbol_files,
				    {index, attachment, (int32_t)json_get_integer(entry, "pid"), since_ns});
}

void attachments_load(struct attachments *attachments, struct trace *trace)
{
	struct bytes index = {0};
	struct error *error = archive_read(trace->archive, SESSION_FILES_INDEX, &index);
	uint64_t damaged = 0;

	if (error)
		trace_warn(trace, "functions have no names, for want of the list of stored files: %s", error->message);
	error_free(error);
	for (struct cursor in = cursor_over(index); in.left;) {
		struct bytes line = cursor_until(&in, '\n');
		AUTO_JSON json_t *entry = json_loadb((const char *)line.data, line.size, 0, NULL);

		if (entry)
			add_entry(attachments, trace, entry);
		else
			damaged += line.size > 0;
	}
	if (damaged)
		trace_warn(trace, "skipped %s damaged line%s in the list of stored files", count_text(damaged).text,
			   plural(damaged));
}

/* The version that was newest when the mapping was made. CPUs report out of step, so the first may be a little late. */
static const struct binary_entry *find_binary(const struct attachments *attachments,
					      const struct change_record *mapping)
{
	uint32_t identity = intern_find(&attachments->identities, &mapping->file, sizeof(mapping->file));

	if (identity == INTERN_MISSING)
		return NULL;
	const struct binary_entry *entry = &attachments->binaries.items[attachments->newest.items[identity] - 1];

	while (entry->since_ns > mapping->mapped_ns && entry->earlier)
		entry = &attachments->binaries.items[entry->earlier - 1];
	return entry;
}

uint32_t attachments_module(const struct attachments *attachments, struct trace *trace,
			    const struct change_record *mapping, struct bytes path)
{
	struct module_key key = {MODULE_BINARY, trace_add_bytes(trace, path)};
	const char *name = trace_string(trace, key.path);
	const struct binary_entry *entry = find_binary(attachments, mapping);

	/* The stored vDSO is the 64-bit one. */
	if (!strcmp(name, "[vdso]")) {
		key.attachment = mapping->start > UINT32_MAX ? attachments->vdso : 0;
	} else if (!mapping->file.inode || !strcmp(name, "/dev/zero") || !fnmatch("*/jit-[0-9]*.dump", name, 0)) {
		key = (struct module_key){MODULE_GENERATED, *name == '[' ? key.path : trace_add_string(trace, "[jit]")};
	} else if (entry) {
		key.attachment = entry->attachment;
		key.problem = entry->problem;
	}
	return trace_add_module(trace, key);
}

void attachments_free(struct attachments *attachments)
{
	intern_table_free(&attachments->identities);
	vector_free(&attachments->binaries);
	vector_free(&attachments->newest);
}
