#include "convert/resolve/elf/elf_open.h"

#include "base/file.h"
#include "base/text.h"
#include "convert/resolve/elf/section_headers.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#define SECTION_SIZE_MAX (4ULL << 30)

/* Newer than the oldest supported <elf.h>. */
enum { COMPRESSED_WITH_ZSTD = 2 };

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

static bool decompress(uint32_t method, struct bytes packed, void *out, size_t size)
{
	if (method == COMPRESSED_WITH_ZSTD)
		return ZSTD_decompress(out, size, packed.data, packed.size) == size;
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	bool is_whole = decompressor && method == ELFCOMPRESS_ZLIB &&
			!libdeflate_zlib_decompress(decompressor, packed.data, packed.size, out, size, NULL);

	libdeflate_free_decompressor(decompressor);
	return is_whole;
}

/* Puts the section's content at the end of the copy, and points the header at it. */
static bool append_section(int copy, struct bytes content, Elf64_Shdr *header)
{
	struct cursor in = cursor_at(content, header->sh_offset);
	off_t end = (lseek(copy, 0, SEEK_END) + getpagesize() - 1) & -(off_t)getpagesize();
	Elf64_Chdr packing;

	in = cursor_over(cursor_take(&in, header->sh_size));
	if (!cursor_read(&in, &packing, sizeof(packing)) || packing.ch_size > SECTION_SIZE_MAX ||
	    ftruncate(copy, end + (off_t)packing.ch_size))
		return false;
	void *place = mmap(NULL, packing.ch_size, PROT_READ | PROT_WRITE, MAP_SHARED, copy, end);

	if (place == MAP_FAILED)
		return false;
	bool is_whole = decompress(packing.ch_type, cursor_take(&in, in.left), place, packing.ch_size);

	munmap(place, packing.ch_size);
	header->sh_offset = end;
	header->sh_size = packing.ch_size;
	return is_whole;
}

/* Other kinds of ELF, and the older .zdebug sections, are left to libelf. */
static void unpack_sections(Elf *elf, struct bytes content, int copy)
{
	const Elf64_Ehdr *file = elf64_getehdr(elf);
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     file && file->e_ident[EI_DATA] == ELFDATA2LSB && (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED))
			continue;
		const char *name = elf_file_section_name(elf, &header);

		/* Nothing here asks where a variable is, or for macros. */
		if (string_starts_with(name, ".debug_loc") || string_starts_with(name, ".debug_mac") ||
		    !append_section(copy, content, &header))
			header.sh_type = SHT_NOBITS;
		header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
		if (pwrite(copy, &header, sizeof(header),
			   (off_t)(file->e_shoff + elf_ndxscn(section) * sizeof(header))) < 0)
			return;
	}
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

Elf *elf_open(struct bytes content)
{
	elf_version(EV_CURRENT);
	Elf *elf = content.size ? elf_memory((char *)content.data, content.size) : NULL;

	if (elf_kind(elf) != ELF_K_ELF)
		elf_file_close(&elf);
	if (!has_compressed_sections(elf) && !lacks_sections(elf))
		return elf;
	AUTO_CLOSE int copy = memfd_create("elf", MFD_CLOEXEC);
	struct error *error = file_write_all(copy, content.data, content.size);

	if (!error && lacks_sections(elf))
		error = append_section_headers(elf, content, copy);
	else if (!error)
		unpack_sections(elf, content, copy);
	elf_end(elf);
	elf = error ? NULL : elf_begin(copy, ELF_C_READ_MMAP_PRIVATE, NULL);
	error_free(error);
	elf_cntl(elf, ELF_C_FDDONE);
	return elf;
}
