#include "capture/kept_system.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/procfs.h"

static json_t *entry_of_kind(const char *kind)
{
	return json_pack("{s:s, s:I}", "kind", kind, "since_ns", (json_int_t)clock_now_ns());
}

void keep_vdso(struct file_index *index)
{
	AUTO_VECTOR byte_vector maps = {0};
	struct procfs_mapping mapping;

	for (char *text = procfs_read(getpid(), "maps", &maps); procfs_next_mapping(&text, &mapping);)
		if (!strcmp(mapping.path, "[vdso]"))
			file_index_add_bytes(
				index, entry_of_kind("vdso"),
				(struct bytes){(const uint8_t *)(uintptr_t)mapping.start, mapping.end - mapping.start});
}

static void keep_notes(struct file_index *index)
{
	AUTO_VECTOR byte_vector notes = {0};

	error_free(file_read(AT_FDCWD, "/sys/kernel/notes", &notes));
	if (notes.count)
		file_index_add_bytes(index, entry_of_kind("kernel-notes"), (struct bytes){notes.items, notes.count});
}

/* Leaves the functions, and the first other symbol after them, which is where they end. Most lines are of data, or of
 * the padding in front of each function. */
static void keep_only_code(byte_vector *text)
{
	bool was_code = true;
	size_t kept = 0;

	for (struct cursor in = cursor_over((struct bytes){text->items, text->count}); in.left;) {
		struct bytes line = cursor_until(&in, '\n');
		const char *type = memchr(line.data, ' ', line.size);
		bool is_code = type && strchr("tTwW", type[1]);

		if ((is_code || was_code) && !(is_code && string_starts_with(type + 2, " __pfx_"))) {
			memmove(text->items + kept, line.data, line.size);
			kept += line.size;
			text->items[kept++] = '\n';
		}
		was_code = is_code;
	}
	text->count = kept;
}

void keep_kernel_symbols(struct file_index *index, bool with_core)
{
	AUTO_VECTOR byte_vector text = {0};
	struct error *error = file_read(AT_FDCWD, "/proc/kallsyms", &text);

	if (error) {
		file_index_add_problem(index, entry_of_kind("kernel-symbols"), error);
		return;
	}
	keep_only_code(&text);
	/* The core comes first, and only the later lines name a module. */
	const uint8_t *tab = memchr(text.items, '\t', text.count);
	const uint8_t *last_core_end = tab ? memrchr(text.items, '\n', tab - text.items) : NULL;
	size_t core_size = last_core_end ? (size_t)(last_core_end + 1 - text.items) : text.count;

	if (with_core) {
		file_index_add_bytes(index, entry_of_kind("kernel-symbols"), (struct bytes){text.items, core_size});
		keep_notes(index);
	}
	if (core_size < text.count)
		file_index_add_bytes(index, entry_of_kind("kernel-symbols"),
				     (struct bytes){text.items + core_size, text.count - core_size});
}
