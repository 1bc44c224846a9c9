#include "convert/resolve/elf/section_headers.h"

#include <dwarf.h>

/* Each segment may be sought among all the others. No linker makes this many. */
enum { SEGMENTS_MAX = 256 };

struct rebuilding {
	Elf *elf;
	struct bytes content;
	VECTOR(Elf64_Shdr) sections;
	byte_vector names;
};

/* From the address to the end of what its segment has in the file. */
static struct cursor loaded_at(const struct rebuilding *file, uint64_t address)
{
	GElf_Phdr segment;

	for (int index = 0; address && index < SEGMENTS_MAX && gelf_getphdr(file->elf, index, &segment); index++) {
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
			struct cursor in = cursor_at(file->content, segment.p_offset);

			return cursor_at(cursor_take(&in, segment.p_filesz), address - segment.p_vaddr);
		}
	}
	return (struct cursor){0};
}

/* The header has the address and the size, which is cut to what is there. Gives the section's index, or 0. */
static uint32_t add_section(struct rebuilding *file, const char *name, Elf64_Shdr header)
{
	struct cursor in = loaded_at(file, header.sh_addr);

	if (!in.left)
		return 0;
	header.sh_name = file->names.count;
	header.sh_flags = SHF_ALLOC;
	header.sh_offset = in.next - file->content.data;
	header.sh_size = header.sh_size < in.left ? header.sh_size : in.left;
	byte_vector_append(&file->names, name, strlen(name) + 1);
	vector_push(&file->sections, header);
	return file->sections.count - 1;
}

static uint64_t dynamic_value(const struct rebuilding *file, const GElf_Phdr *dynamic, int64_t tag)
{
	struct cursor in = loaded_at(file, dynamic->p_vaddr);
	Elf64_Dyn entry;

	while (cursor_read(&in, &entry, sizeof(entry)) && entry.d_tag != DT_NULL)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

/* The last symbol ends the chain of the bucket that starts last. A chain's end has its lowest bit set. */
static uint64_t count_by_gnu_hash(struct cursor in)
{
	uint32_t bucket_count = cursor_u32(&in), first_hashed = cursor_u32(&in), filter_size = cursor_u32(&in);
	uint64_t last = 0;

	cursor_u32(&in);
	cursor_take_array(&in, filter_size, sizeof(uint64_t));
	for (uint32_t bucket = 0; bucket < bucket_count && !in.overrun; bucket++) {
		uint32_t start = cursor_u32(&in);

		last = start > last ? start : last;
	}
	if (last < first_hashed)
		return first_hashed;
	cursor_take_array(&in, last - first_hashed, sizeof(uint32_t));
	while (!(cursor_u32(&in) & 1) && !in.overrun)
		last++;
	return in.overrun ? 0 : last + 1;
}

/* Only the hash tables tell how many symbols there are. */
static uint64_t count_symbols(const struct rebuilding *file, const GElf_Phdr *dynamic)
{
	struct cursor in = loaded_at(file, dynamic_value(file, dynamic, DT_HASH));

	cursor_u32(&in);
	return cursor_u32(&in) ?: count_by_gnu_hash(loaded_at(file, dynamic_value(file, dynamic, DT_GNU_HASH)));
}

static void add_dynamic_sections(struct rebuilding *file, const GElf_Phdr *dynamic)
{
	uint32_t strings = add_section(file, ".dynstr",
				       (Elf64_Shdr){.sh_type = SHT_STRTAB,
						    .sh_addr = dynamic_value(file, dynamic, DT_STRTAB),
						    .sh_size = dynamic_value(file, dynamic, DT_STRSZ)});

	add_section(file, ".dynsym",
		    (Elf64_Shdr){.sh_type = SHT_DYNSYM,
				 .sh_addr = dynamic_value(file, dynamic, DT_SYMTAB),
				 .sh_size = count_symbols(file, dynamic) * sizeof(Elf64_Sym),
				 .sh_link = strings});
	add_section(file, ".dynamic",
		    (Elf64_Shdr){.sh_type = SHT_DYNAMIC,
				 .sh_addr = dynamic->p_vaddr,
				 .sh_size = dynamic->p_filesz,
				 .sh_link = strings});
}

/* The index starts with its version, three encodings, and the address of .eh_frame, which ends with an empty entry. */
static void add_frame_sections(struct rebuilding *file, const GElf_Phdr *index)
{
	struct cursor in = loaded_at(file, index->p_vaddr);
	uint8_t version = cursor_u8(&in), encoding = cursor_u8(&in);

	cursor_u16(&in);
	uint64_t address = index->p_vaddr + sizeof(uint32_t) + (uint64_t)(int32_t)cursor_u32(&in);

	if (version != 1 || encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return;
	add_section(file, ".eh_frame_hdr",
		    (Elf64_Shdr){.sh_type = SHT_PROGBITS, .sh_addr = index->p_vaddr, .sh_size = index->p_filesz});
	add_section(file, ".eh_frame",
		    (Elf64_Shdr){.sh_type = SHT_PROGBITS, .sh_addr = address, .sh_size = UINT64_MAX});
}

/* .eh_frame starts with a common entry, which has a length, an id of 0, version 1 and an augmentation that starts with
 * 'z'. The entry of a function follows, with its distance from the common one. */
static bool starts_frame_section(struct cursor in)
{
	uint64_t length = cursor_u32(&in);
	struct cursor common = cursor_over(cursor_take(&in, length));

	if (cursor_u32(&common) || cursor_u8(&common) != 1 || cursor_u8(&common) != 'z')
		return false;
	return cursor_u32(&in) && cursor_u32(&in) == length + 2 * sizeof(uint32_t);
}

/* A static program may have no index. */
static void seek_frame_section(struct rebuilding *file)
{
	GElf_Phdr segment;

	for (int index = 0; index < SEGMENTS_MAX && gelf_getphdr(file->elf, index, &segment); index++) {
		if (segment.p_type != PT_LOAD || segment.p_flags & PF_W)
			continue;
		struct cursor in = loaded_at(file, segment.p_vaddr);

		for (uint64_t address = segment.p_vaddr; in.left; address += sizeof(uint32_t), cursor_u32(&in)) {
			if (!starts_frame_section(in))
				continue;
			add_section(file, ".eh_frame",
				    (Elf64_Shdr){.sh_type = SHT_PROGBITS, .sh_addr = address, .sh_size = UINT64_MAX});
			return;
		}
	}
}

void section_headers_rebuild(Elf *elf, struct bytes content, Elf64_Ehdr *header, byte_vector *out)
{
	struct rebuilding file = {.elf = elf, .content = content};
	bool has_frame_index = false;
	GElf_Phdr segment;

	vector_push(&file.sections, {0});
	vector_push(&file.names, '\0');
	for (int index = 0; index < SEGMENTS_MAX && gelf_getphdr(elf, index, &segment); index++) {
		has_frame_index |= segment.p_type == PT_GNU_EH_FRAME;
		if (segment.p_type == PT_DYNAMIC)
			add_dynamic_sections(&file, &segment);
		else if (segment.p_type == PT_GNU_EH_FRAME)
			add_frame_sections(&file, &segment);
		else if (segment.p_type == PT_NOTE)
			add_section(&file, ".note",
				    (Elf64_Shdr){.sh_type = SHT_NOTE,
						 .sh_addr = segment.p_vaddr,
						 .sh_size = segment.p_filesz,
						 .sh_addralign = segment.p_align});
	}
	if (!has_frame_index)
		seek_frame_section(&file);
	vector_push(&file.sections, {.sh_type = SHT_STRTAB, .sh_offset = content.size, .sh_size = file.names.count});
	while ((content.size + file.names.count) % _Alignof(Elf64_Shdr))
		vector_push(&file.names, '\0');
	header->e_shoff = content.size + file.names.count;
	header->e_shentsize = sizeof(Elf64_Shdr);
	header->e_shnum = file.sections.count;
	header->e_shstrndx = file.sections.count - 1;
	byte_vector_append(out, file.names.items, file.names.count);
	byte_vector_append(out, file.sections.items, file.sections.count * sizeof(Elf64_Shdr));
	vector_free(&file.sections);
	vector_free(&file.names);
}
