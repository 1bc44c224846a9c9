#include "convert/resolve/elf/elf_file.h"

#include "base/text.h"

#include <elfutils/libdwelf.h>

char *elf_file_build_id(Elf *elf)
{
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &id);

	return size > 0 ? hex_encode((struct bytes){id, size}) : NULL;
}

const char *elf_file_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;

	return (elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name)) ?: "";
}

Elf_Scn *elf_file_section(Elf *elf, const char *name)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    !strcmp(elf_file_section_name(elf, &header), name))
			return section;
	return NULL;
}

struct bytes elf_file_section_bytes(Elf_Scn *section)
{
	const Elf_Data *data = elf_getdata(section, NULL);

	return data && data->d_buf ? (struct bytes){data->d_buf, data->d_size} : (struct bytes){0};
}

bool elf_file_has_dwarf(Elf *elf)
{
	return elf_file_section(elf, ".debug_info") || elf_file_section(elf, ".zdebug_info");
}

static bool find_segment(Elf *elf, uint64_t address, GElf_Phdr *out)
{
	for (int index = 0; gelf_getphdr(elf, index, out); index++)
		if (out->p_type == PT_LOAD && address - out->p_vaddr < out->p_memsz)
			return true;
	return false;
}

bool elf_file_loads(Elf *elf, uint64_t address)
{
	return find_segment(elf, address, &(GElf_Phdr){0});
}

bool elf_file_offset_of(Elf *elf, uint64_t address, uint64_t *out)
{
	GElf_Phdr segment;

	if (!find_segment(elf, address, &segment))
		return false;
	*out = address - segment.p_vaddr + segment.p_offset;
	return address - segment.p_vaddr < segment.p_filesz;
}

/* A mapping starts at a page's start, which may lie before its segment's. */
bool elf_file_load_bias(Elf *elf, uint64_t mapped_at, uint64_t file_offset, uint64_t *out)
{
	GElf_Phdr segment;

	for (int index = 0; gelf_getphdr(elf, index, &segment); index++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    file_offset < segment.p_offset + segment.p_filesz) {
			*out = mapped_at - file_offset + segment.p_offset - segment.p_vaddr;
			return true;
		}
	}
	return false;
}

bool elf_file_address_of(Elf *elf, uint64_t file_offset, uint64_t *out)
{
	GElf_Phdr segment;

	for (int index = 0; gelf_getphdr(elf, index, &segment); index++) {
		if (segment.p_type == PT_LOAD && file_offset - segment.p_offset < segment.p_filesz) {
			*out = file_offset - segment.p_offset + segment.p_vaddr;
			return true;
		}
	}
	return false;
}
