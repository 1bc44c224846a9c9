#include "capture/store/system.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/processes/procfs.h"

#include <sys/mman.h>

enum { LINES_PER_BLOCK = 4096 };

static json_t *renew_entry(json_t **entry, const char *kind)
{
	json_decref(*entry);
	return *entry = json_pack("{s:s, s:I}", "kind", kind, "since_ns", (json_int_t)clock_now_ns());
}

static void keep_vdso(struct stored_system *system, struct file_index *index)
{
	AUTO_VECTOR byte_vector maps = {0};
	struct procfs_mapping mapping;

	for (char *text = procfs_read(getpid(), "maps", &maps); procfs_next_mapping(&text, &mapping);)
		if (!strcmp(mapping.path, "[vdso]"))
			file_index_add_bytes(
				index, renew_entry(&system->vdso, "vdso"),
				(struct bytes){(const uint8_t *)(uintptr_t)mapping.start, mapping.end - mapping.start});
}

static void keep_notes(struct stored_system *system, struct file_index *index)
{
	AUTO_VECTOR byte_vector notes = {0};

	error_free(file_read(AT_FDCWD, "/sys/kernel/notes", &notes));
	if (notes.count)
		file_index_add_bytes(index, renew_entry(&system->notes, "kernel-notes"),
				     (struct bytes){notes.items, notes.count});
}

static void close_stream(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}

static FILE *open_scratch(void)
{
	int fd = memfd_create("symbols", MFD_CLOEXEC);

	return fd < 0 ? NULL : fdopen(fd, "w");
}

/* Copies the functions, and the first other symbol after them, which is where they end. Most lines are of data, or of
 * the padding in front of each function. The core comes first, and only the later lines name a module. */
static struct error *copy_code_symbols(const struct store *store, FILE *core, FILE *modules)
{
	CLEANUP(close_stream) FILE *in = fopen("/proc/kallsyms", "re");
	AUTO_FREE char *line = NULL;
	FILE *out = core;
	bool was_code = true;

	if (!in)
		return error_errno("cannot open /proc/kallsyms");
	for (size_t capacity = 0, count = 1; getline(&line, &capacity, in) > 0; count++) {
		const char *type = strchr(line, ' ');
		bool is_code = type && type[1] && strchr("tTwW", type[1]);

		if (strchr(line, '\t'))
			out = modules;
		if (out && (is_code || was_code) && !(is_code && string_starts_with(type + 2, " __pfx_")))
			fputs(line, out);
		was_code = is_code;
		if (count % LINES_PER_BLOCK == 0)
			store->between_blocks(store->context);
	}
	return ferror(in) || (core && fflush(core)) || fflush(modules) ? error_errno("cannot copy /proc/kallsyms")
								       : NULL;
}

static void keep_kernel_symbols(struct stored_system *system, struct file_index *index, bool with_core)
{
	CLEANUP(close_stream) FILE *core = with_core ? open_scratch() : NULL;
	CLEANUP(close_stream) FILE *modules = open_scratch();
	struct error *error = !modules || (with_core && !core) ? error_errno("cannot copy /proc/kallsyms")
							       : copy_code_symbols(&index->store, core, modules);

	system->modules_read_ns = clock_now_ns();
	if (error) {
		file_index_add_problem(
			index, renew_entry(with_core ? &system->core : &system->modules, "kernel-symbols"), error);
		return;
	}
	if (with_core)
		file_index_add_file(index, renew_entry(&system->core, "kernel-symbols"), fileno(core), NULL);
	json_decref(TAKE(system->modules));
	/* A reader takes the first listing for the core's. */
	if (ftell(modules) > 0 && !json_object_get(system->core, "problem"))
		file_index_add_file(index, renew_entry(&system->modules, "kernel-symbols"), fileno(modules), NULL);
}

void stored_system_list(struct stored_system *system, struct file_index *index)
{
	if (!file_index_add_again(index, system->vdso))
		keep_vdso(system, index);
	if (!system->with_kernel_symbols)
		return;
	if (!file_index_add_again(index, system->core))
		keep_kernel_symbols(system, index, true);
	else if (system->modules && !file_index_add_again(index, system->modules))
		keep_kernel_symbols(system, index, false);
	if (!file_index_add_again(index, system->notes))
		keep_notes(system, index);
}

void stored_system_refresh(struct stored_system *system, struct file_index *index, uint64_t age_max_ns)
{
	if (system->with_kernel_symbols && clock_now_ns() > system->modules_read_ns + age_max_ns)
		keep_kernel_symbols(system, index, false);
}

void stored_system_free(struct stored_system *system)
{
	json_decref(system->vdso);
	json_decref(system->notes);
	json_decref(system->core);
	json_decref(system->modules);
}
