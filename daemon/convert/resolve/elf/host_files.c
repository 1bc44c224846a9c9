#include "convert/resolve/elf/host_files.h"

#include "convert/resolve/elf/elf_open.h"
#include "convert/resolve/elf/symbols.h"

#include <inttypes.h>
#include <sys/auxv.h>

static struct bytes open_path(const struct file_finder *finder, const char *path)
{
	return finder->host->open(finder->host->context, (struct file_query){FILE_ELF, path});
}

/* An old perf pads a short id with zeroes. */
static bool has_build_id(struct bytes content, const char *wanted)
{
	CLEANUP(elf_file_close) Elf *elf = elf_open_as_it_is(content);
	AUTO_FREE char *id = elf ? elf_file_build_id(elf) : NULL;

	return id && string_starts_with(wanted, id) && !wanted[strlen(id) + strspn(wanted + strlen(id), "0")];
}

static void list_by_build_id(const char *folder, const char *id, string_vector *out)
{
	static const char *const endings[] = {"/elf", "/vdso", ""};

	for (size_t index = 0; folder && strlen(id) > 2 && index < ARRAY_LENGTH(endings); index++)
		vector_push(out, string_format("%s/.build-id/%.2s/%s%s", folder, id, id + 2, endings[index]));
}

/* Without a build id, a file that the user has pointed to is taken on trust. */
static struct bytes search(const struct file_finder *finder, const char *path, const char *id)
{
	AUTO_STRINGS string_vector candidates = {0};

	vector_for_each(folder, &finder->host->symbol_folders) {
		list_by_build_id(*folder, id, &candidates);
		vector_push(&candidates, string_format("%s/%s", *folder, path));
		vector_push(&candidates, string_format("%s/%s", *folder, basename(path)));
	}
	if (*id && *path == '/')
		vector_push(&candidates, string_copy(path));
	list_by_build_id(finder->host->perf_cache, id, &candidates);
	vector_for_each(candidate, &candidates) {
		struct bytes content = open_path(finder, *candidate);

		if (content.size && (!*id || has_build_id(content, id)))
			return content;
	}
	return (struct bytes){0};
}

/* Its section headers come last. */
static struct bytes own_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	return (struct bytes){(const uint8_t *)header,
			      header ? header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) : 0};
}

struct bytes host_find_binary(const struct code_file *file)
{
	const struct file_finder *finder = file->finder;
	const char *path = file->path, *id = file->build_id;
	struct bytes content = {0};

	error_free(finder->attachments.read(finder->attachments.context, basename(path), &content));
	if (*id && has_build_id(content, id))
		return content;
	content = search(finder, path, id);
	if (content.size)
		return content;
	if (!strcmp(path, "[vdso]"))
		return (*id ? has_build_id(own_vdso(), id) : finder->is_from_this_kernel) ? own_vdso() : content;
	if (*id || !(finder->is_from_this_host || file->inode))
		return content;
	return finder->host->open(finder->host->context,
				  (struct file_query){FILE_ELF, path, file->inode, file->generation});
}

/* Only functions are listed, so the anchor is added. */
static void list_functions(const char *anchor_name, struct bytes content, byte_vector *out)
{
	CLEANUP(elf_file_close) Elf *elf = elf_open(content);
	CLEANUP(symbols_free) struct symbols symbols = {0};
	GElf_Shdr text;

	if (!elf || !gelf_getshdr(elf_file_section(elf, ".text"), &text))
		return;
	text_append_format(out, "%" PRIx64 " T %s\n", text.sh_addr, anchor_name);
	symbols_add(&symbols, elf);
	vector_for_each(symbol, &symbols.functions.entries)
		text_append_format(out, "%" PRIx64 " T %s\n", symbol->start, symbol->name);
}

struct bytes host_find_kernel_symbols(const struct file_finder *finder, struct kernel_query kernel, byte_vector *made)
{
	const struct host *host = finder->host;
	const char *id = kernel.build_id, *release = kernel.release;
	struct bytes text = {0};

	if (*id || finder->is_from_this_kernel || (!*release && kernel.anchor_address))
		text = host->open(host->context, (struct file_query){FILE_KERNEL_SYMBOLS, id});
	if (!*id && !*release) {
		/* Nothing names the kernel, but one that lies at the same random address is the same. */
		AUTO_FREE char *line = string_format("%" PRIx64 " T %s\n", kernel.anchor_address, kernel.anchor_name);

		return text.size && memmem(text.data, text.size, line, strlen(line)) ? text : (struct bytes){0};
	}
	if (text.size || !*id)
		return text;
	AUTO_FREE char *installed = string_format("/usr/lib/debug/boot/vmlinux-%s", release);
	struct bytes image = search(finder, "vmlinux", id);

	list_functions(kernel.anchor_name, image.size ? image : search(finder, installed, id), made);
	return (struct bytes){made->items, made->count};
}
