#include "convert/resolve/elf/elf_open.h"

#include "base/file.h"
#include "base/text.h"
#include "cache/cache.h"
#include "convert/model/workers.h"
#include "convert/resolve/elf/section_headers.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#define SECTION_SIZE_MAX (4ULL << 30)

/* Newer than the oldest supported <elf.h>. */
enum { COMPRESSED_WITH_ZSTD = 2 };
/* Of compressed ones. DWARF has about twenty kinds. */
enum { SECTIONS_MAX = 256 };

static bool has_compressed_sections(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_flags & SHF_COMPRESSED ||
		     string_starts_with(elf_file_section_name(elf, &header), ".zdebug")))
			return true;
	return false;
}

/* Nothing here asks where a variable is, or for macros. */
static bool is_unused(const char *section_name)
{
	return string_starts_with(section_name, ".debug_loc") || string_starts_with(section_name, ".debug_mac");
}

bool elf_lacks_debug_sections(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		const char *name = elf_file_section_name(elf, &header);

		if (header.sh_type == SHT_NOBITS && string_starts_with(name, ".debug_") && !is_unused(name) &&
		    strcmp(name, ".debug_gdb_scripts") != 0)
			return true;
	}
	return false;
}

/* One compressed section, on its way through a worker. */
struct packed_section {
	struct work work;
	size_t index;
	GElf_Shdr header;
	uint32_t method;
	struct bytes packed;
	void *place; /* of its content, at the end of the copy; or NULL */
	bool is_whole;
};

static void decompress(void *context)
{
	struct packed_section *section = context;
	struct bytes packed = section->packed;
	size_t size = section->header.sh_size;

	if (section->method == COMPRESSED_WITH_ZSTD) {
		section->is_whole = ZSTD_decompress(section->place, size, packed.data, packed.size) == size;
		return;
	}
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();

	section->is_whole =
		decompressor && section->method == ELFCOMPRESS_ZLIB &&
		!libdeflate_zlib_decompress(decompressor, packed.data, packed.size, section->place, size, NULL);
	libdeflate_free_decompressor(decompressor);
}

/* Makes room for the section's content at the end of the copy, and points its header there. */
static bool make_room(int copy, struct bytes content, struct packed_section *section)
{
	struct cursor in = cursor_at(content, section->header.sh_offset);
	off_t end = (lseek(copy, 0, SEEK_END) + getpagesize() - 1) & -(off_t)getpagesize();
	Elf64_Chdr packing;

	in = cursor_over(cursor_take(&in, section->header.sh_size));
	if (!cursor_read(&in, &packing, sizeof(packing)) || packing.ch_size > SECTION_SIZE_MAX ||
	    ftruncate(copy, end + (off_t)packing.ch_size))
		return false;
	void *place = mmap(NULL, packing.ch_size, PROT_READ | PROT_WRITE, MAP_SHARED, copy, end);

	if (place == MAP_FAILED)
		return false;
	section->method = packing.ch_type;
	section->packed = cursor_rest(&in);
	section->place = place;
	section->header.sh_offset = end;
	section->header.sh_size = packing.ch_size;
	return true;
}

/* Says whether all that is needed was unpacked. Other kinds of ELF, and the older .zdebug sections, are left to libelf.
 */
static bool unpack_sections(Elf *elf, struct bytes content, int copy)
{
	const Elf64_Ehdr *file = elf64_getehdr(elf);
	AUTO_VECTOR VECTOR(struct packed_section) sections = {0};
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     file && file->e_ident[EI_DATA] == ELFDATA2LSB && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_COMPRESSED)
			vector_push(&sections, {.index = elf_ndxscn(section), .header = header});
	bool is_whole = sections.count > 0;

	vector_for_each(section, &sections) {
		if (is_unused(elf_file_section_name(elf, &section->header)))
			continue;
		if (section < sections.items + SECTIONS_MAX && make_room(copy, content, section))
			work_begin(&section->work, decompress, section);
		else
			is_whole = false;
	}
	vector_for_each(section, &sections) {
		work_finish(&section->work);
		if (section->place)
			munmap(section->place, section->header.sh_size);
		if (!section->is_whole)
			section->header.sh_type = SHT_NOBITS;
		section->header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
		is_whole &= section->is_whole || !section->place;
		is_whole &= pwrite(copy, &section->header, sizeof(header),
				   (off_t)(file->e_shoff + section->index * sizeof(header))) > 0;
	}
	return is_whole;
}

static bool lacks_sections(Elf *elf)
{
	const Elf64_Ehdr *file = elf64_getehdr(elf);

	return file && file->e_ident[EI_DATA] == ELFDATA2LSB && !elf_nextscn(elf, NULL);
}

static struct error *append_section_headers(Elf *elf, struct bytes content, int copy)
{
	AUTO_VECTOR byte_vector added = {0};
	Elf64_Ehdr header;

	gelf_getehdr(elf, &header);
	section_headers_rebuild(elf, content, &header, &added);
	if (pwrite(copy, &header, sizeof(header), 0) < 0)
		return error_errno("cannot write a file in memory");
	return file_write_all(copy, added.items, added.count);
}

Elf *elf_open_as_it_is(struct bytes content)
{
	elf_version(EV_CURRENT);
	Elf *elf = content.size ? elf_memory((char *)content.data, content.size) : NULL;

	if (elf_kind(elf) != ELF_K_ELF)
		elf_file_close(&elf);
	return elf;
}

/* These give a file in memory, or -1. */
static int copy_content(struct bytes content)
{
	AUTO_CLOSE int copy = memfd_create("elf", MFD_CLOEXEC);
	struct error *error = file_write_all(copy, content.data, content.size);

	error_free(error);
	return error ? -1 : take_fd(&copy);
}

static int copy_with_sections(Elf *elf, struct bytes content)
{
	AUTO_CLOSE int copy = copy_content(content);
	struct error *error = append_section_headers(elf, content, copy);

	error_free(error);
	return error ? -1 : take_fd(&copy);
}

static int copy_unpacked(Elf *elf, struct bytes content)
{
	struct cache_key key = cache_key_of("elf", content);
	int copy = cache_open(key);

	if (copy >= 0)
		return copy;
	copy = copy_content(content);
	/* The copy is large, and the index of names usually makes it needless. So only a second need of it keeps it. */
	if (copy >= 0 && unpack_sections(elf, content, copy) && cache_has_seen(key))
		cache_keep_file(key, copy);
	return copy;
}

Elf *elf_open(struct bytes content)
{
	Elf *elf = elf_open_as_it_is(content);

	if (!has_compressed_sections(elf) && !lacks_sections(elf))
		return elf;
	AUTO_CLOSE int copy = lacks_sections(elf) ? copy_with_sections(elf, content) : copy_unpacked(elf, content);

	elf_end(elf);
	elf = copy < 0 ? NULL : elf_begin(copy, ELF_C_READ_MMAP_PRIVATE, NULL);
	elf_cntl(elf, ELF_C_FDDONE);
	return elf;
}
