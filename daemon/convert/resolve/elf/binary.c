#include "convert/resolve/elf/binary.h"

#include "convert/resolve/elf/elf_open.h"
#include "convert/resolve/elf/embedded_files.h"
#include "convert/resolve/elf/function_extents.h"
#include "convert/resolve/elf/host_files.h"
#include "convert/resolve/elf/name_index.h"

#include <elfutils/libdwelf.h>

enum { ENTRY_CODE_SIZE = 80 };

struct binary {
	const struct file_finder *finder;
	const char *path;
	char *build_id;
	struct bytes content, debug_content, shared_content; /* the last two are empty where there is no such file */
	Elf *elf, *debug_elf, *shared_elf;
	Dwarf *shared_dwarf; /* what dwz has moved out of several debug files */
	Dwarf_CFI *eh_frame;
	struct symbols symbols;
	struct source_lines lines;
	function_extents extents;
	struct name_index names;
	bool needs_shared_dwarf, has_damaged_parts;
	bool has_debug_files, has_names, has_debug_parts, has_symbols, has_extents;
};

static struct error *read_content(const struct code_file *file, struct bytes *out)
{
	const struct attachment_reader *attachments = &file->finder->attachments;

	if (file->is_on_host) {
		*out = host_find_binary(file);
		return NULL;
	}
	if (!*file->attachment)
		return error_new("%s", file->problem && *file->problem ? file->problem : "it was not kept");
	return attachments->read(attachments->context, file->attachment, out);
}

struct bytes binary_read(const struct code_file *file)
{
	struct bytes content = {0};

	error_free(read_content(file, &content));
	return content;
}

/* NULL unless the path is that of a file in an archive. */
static Elf *open_embedded(const struct code_file *file, struct bytes *content)
{
	const char *separator = strstr(file->path, EMBEDDED_FILE_SEPARATOR);
	struct code_file archive = *file;

	if (!separator)
		return NULL;
	AUTO_FREE char *archive_path = memory_copy(file->path, separator - file->path);

	archive.path = archive_path;
	*content = embedded_file_find(binary_read(&archive), separator + strlen(EMBEDDED_FILE_SEPARATOR));
	return elf_open(*content);
}

static Elf *open_whole(const struct code_file *file, struct bytes *content)
{
	struct error *error = read_content(file, content);
	Elf *elf = error ? NULL : elf_open(*content);

	if (!elf && !file->is_on_host)
		diagnostics_warn(file->finder->diagnostics, "the functions of %s have no names: %s", file->path,
				 error ? error->message : "it is not an ELF file");
	error_free(error);
	return elf;
}

struct binary *binary_open(struct code_file *file)
{
	struct bytes content = {0};
	Elf *elf = open_embedded(file, &content) ?: open_whole(file, &content);

	file->is_missing = file->is_on_host && !elf;
	if (!elf)
		return NULL;
	struct binary *binary = NEW(struct binary);

	*binary = (struct binary){.finder = file->finder,
				  .path = file->path,
				  .build_id = elf_file_build_id(elf),
				  .content = content,
				  .elf = elf,
				  .eh_frame = dwarf_getcfi_elf(elf)};
	if (binary->build_id && !*binary->build_id)
		free(TAKE(binary->build_id));
	return binary;
}

const char *binary_build_id(const struct binary *binary)
{
	return binary->build_id;
}

/* The section has the shared file's path, a NUL byte, and its build id. */
static void find_shared_file(struct binary *binary)
{
	CLEANUP(elf_file_close)
	Elf *elf = elf_open_as_it_is(binary->debug_content.size ? binary->debug_content : binary->content);
	struct cursor link = cursor_over(elf_file_section_bytes(elf_file_section(elf, ".gnu_debugaltlink")));
	struct bytes name = cursor_until(&link, '\0');

	binary->needs_shared_dwarf = link.left && elf_file_has_dwarf(elf);
	if (!binary->needs_shared_dwarf || !binary->finder->seeks_names)
		return;
	AUTO_FREE char *build_id = hex_encode(cursor_rest(&link));
	AUTO_FREE char *beside =
		string_format("%.*s%s", *name.data == '/' ? 0 : (int)(basename(binary->path) - binary->path),
			      binary->path, (const char *)name.data);

	binary->shared_content = debug_file_find(
		binary->finder,
		&(struct debug_file_query){.binary_path = beside, .build_id = build_id, .link_name = beside});
	if (!binary->shared_content.size)
		diagnostics_warn(binary->finder->diagnostics,
				 "%s has no lines or inlined functions: its debug information needs %s, build id %s",
				 binary->path, beside, build_id);
}

/* This opens none of their DWARF data, which may have to be inflated first. */
static void find_debug_files(struct binary *binary)
{
	struct debug_file_query query = {binary->path, binary->build_id};

	if (binary->has_debug_files)
		return;
	binary->has_debug_files = true;
	if (binary->finder->seeks_names && !elf_file_has_dwarf(binary->elf)) {
		query.link_name = dwelf_elf_gnu_debuglink(binary->elf, &query.link_checksum);
		binary->debug_content = debug_file_find(binary->finder, &query);
	}
	find_shared_file(binary);
}

/* Left to itself, libdw would open whatever path the file names. */
static void attach_shared_dwarf(struct binary *binary)
{
	binary->shared_elf = elf_open(binary->shared_content);
	binary->shared_dwarf = binary->shared_elf ? dwarf_begin_elf(binary->shared_elf, DWARF_C_READ, NULL) : NULL;
	if (binary->shared_dwarf) {
		dwarf_setalt(binary->lines.dwarf, binary->shared_dwarf);
		return;
	}
	binary->lines.is_indexed = true;
}

static void load_debug_parts(struct binary *binary)
{
	if (binary->has_debug_parts)
		return;
	binary->has_debug_parts = true;
	find_debug_files(binary);
	binary->debug_elf = elf_open(binary->debug_content);
	binary->lines.dwarf = dwarf_begin_elf(binary->debug_elf ?: binary->elf, DWARF_C_READ, NULL);
	binary->lines.split_files = (struct split_files){.finder = binary->finder, .binary_path = binary->path};
	if (binary->lines.dwarf && binary->needs_shared_dwarf)
		attach_shared_dwarf(binary);
	binary->has_damaged_parts =
		(binary->debug_content.size && !binary->debug_elf) ||
		(binary->needs_shared_dwarf && binary->shared_content.size && !binary->shared_dwarf) ||
		elf_lacks_debug_sections(binary->debug_elf ?: binary->elf) ||
		elf_lacks_debug_sections(binary->shared_elf);
	if (binary->has_damaged_parts && binary->finder->seeks_names)
		diagnostics_warn(binary->finder->diagnostics,
				 "%s may lack lines and inlined functions: its debug information is damaged, or there "
				 "was no room to unpack it",
				 binary->path);
}

bool binary_address_of(const struct binary *binary, uint64_t file_offset, uint64_t *out)
{
	return elf_file_address_of(binary->elf, file_offset, out);
}

struct frame_rule *binary_frame_rule(struct binary *binary, uint64_t address)
{
	const struct processor *processor = binary->finder->processor;
	GElf_Ehdr header;

	if (!gelf_getehdr(binary->elf, &header) || header.e_machine != processor->elf_machine)
		return NULL;
	struct frame_rule *rule = frame_rule_find(binary->eh_frame, processor, address);

	if (rule)
		return rule;
	/* The dynamic linker's first instructions come without any. */
	if (header.e_entry && address - header.e_entry < ENTRY_CODE_SIZE && elf_file_section(binary->elf, ".eh_frame"))
		return memory_copy(&(struct frame_rule){.is_outermost = true}, sizeof(struct frame_rule));
	load_debug_parts(binary);
	return frame_rule_find(dwarf_getcfi(binary->lines.dwarf), processor, address);
}

uint64_t binary_function_start(struct binary *binary, uint64_t address)
{
	if (!binary->has_extents) {
		binary->has_extents = true;
		function_extents_read(binary->elf, &binary->extents);
	}
	return function_extents_start(&binary->extents, address);
}

struct symbols *binary_symbols(struct binary *binary)
{
	if (!binary->has_symbols) {
		binary->has_symbols = true;
		load_debug_parts(binary);
		symbols_add(&binary->symbols, binary->elf);
		if (binary->debug_elf)
			symbols_add(&binary->symbols, binary->debug_elf);
	}
	return &binary->symbols;
}

Elf *binary_elf(const struct binary *binary)
{
	return binary->elf;
}

bool binary_function_die(struct binary *binary, uint64_t address, Dwarf_Die *out)
{
	load_debug_parts(binary);
	return source_lines_function(&binary->lines, address, out);
}

static const struct symbol *find_symbol(struct binary *binary, uint64_t address)
{
	const struct symbol *symbol = symbols_find(&binary_symbols(binary)->functions, address);
	uint64_t start = symbol && !symbol->is_sized ? binary_function_start(binary, address) : address;

	/* A symbol without a size does not reach into another function. */
	return symbol && start != address && start > symbol->start ? NULL : symbol;
}

/* Then DWARF has the whole name, and knows which of several merged functions it is. For C the symbol table is better:
 * it says malloc where DWARF says __GI___libc_malloc. */
static bool is_mangled(const char *name)
{
	return name && (string_starts_with(name, "_Z") || string_starts_with(name, "_R"));
}

static void open_names(struct binary *binary)
{
	binary->has_names = true;
	find_debug_files(binary);
	struct cache_key key = cache_key_extend(cache_key_of("names", binary->content), binary->debug_content);

	name_index_open(&binary->names, cache_key_extend(key, binary->shared_content));
}

static bool find_name(struct code_file *file, void **state, uint64_t offset, struct code_name *out)
{
	struct binary *binary = file->binary;
	uint64_t address;

	if (!binary || !binary_address_of(binary, offset, &address))
		return false;
	if (file->finder->seeks_names && !binary->has_names)
		open_names(binary);
	if (name_index_find(&binary->names, offset, out))
		return true;
	const struct symbol *symbol = file->finder->seeks_names ? find_symbol(binary, address) : NULL;
	bool may_keep = file->finder->seeks_names && source_lines_find(&binary->lines, address, &out->frames);
	struct source_frame *outer = vector_slot(&out->frames, out->frames.count - (out->frames.count > 0));

	out->function = symbol_without_version(symbol && !is_mangled(outer->function) ? symbol->name : outer->function);
	if (!out->function.size)
		out->function_offset = offset - (address - binary_function_start(binary, address));
	if (!outer->file && symbol && symbol->file && *symbol->file)
		*outer = (struct source_frame){.file = symbol->file};
	if (may_keep && !binary->has_damaged_parts)
		name_index_add(&binary->names, offset, out);
	return true;
}

const struct symbolizer elf_symbolizer = {.find = find_name};

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	name_index_close(&binary->names);
	symbols_free(&binary->symbols);
	vector_free(&binary->extents);
	source_lines_free(&binary->lines);
	dwarf_end(binary->lines.dwarf);
	dwarf_end(binary->shared_dwarf);
	dwarf_cfi_end(binary->eh_frame);
	elf_end(binary->shared_elf);
	elf_end(binary->debug_elf);
	elf_end(binary->elf);
	free(binary->build_id);
	free(binary);
}
