#include "convert/resolve/go/module_data.h"

#include "convert/resolve/elf/elf_file.h"
#include "convert/resolve/machine_code.h"

enum {
	/* These count the words of the module data, which starts with the table's address. */
	NAMES_WORD = 1,
	TEXT_WORD = 22,
	/* The address of the function data is word 38 in Go 1.18, and 40 from 1.20 to 1.26. Releases add members in
	 * front of it without changing the table's format, so each word in this range is tried. */
	FUNCTION_DATA_WORD_MIN = 38,
	FUNCTION_DATA_WORD_MAX = 48,
	/* A program may carry other Go programs as data. A file with more false leads than this is given up. */
	ATTEMPTS_MAX = 64,
	GO_BUILD_ID_NOTE = 4,
};

struct search {
	Elf *elf;
	struct bytes relocations;
	int attempts;
	uint64_t table_address;
	struct pclntab *table;
};

static struct bytes segment_bytes(Elf *elf, const GElf_Phdr *segment)
{
	size_t size = 0;
	const uint8_t *file = (const uint8_t *)elf_rawfile(elf, &size);
	struct cursor in = cursor_at((struct bytes){file, size}, segment->p_offset);

	return cursor_take(&in, segment->p_filesz);
}

static bool has_go_note(struct bytes notes)
{
	for (struct cursor in = cursor_over(notes); in.left;) {
		size_t name_size = cursor_u32(&in), size = cursor_u32(&in), type = cursor_u32(&in);

		if (bytes_equal(bytes_until_nul(cursor_take(&in, (name_size + 3) / 4 * 4)), "Go") &&
		    type == GO_BUILD_ID_NOTE)
			return true;
		cursor_take(&in, (size + 3) / 4 * 4);
	}
	return false;
}

bool module_data_is_expected(Elf *elf)
{
	GElf_Phdr segment;

	if (elf_file_section(elf, ".go.buildinfo") || elf_file_section(elf, ".gopclntab"))
		return true;
	/* Without section headers there are the notes, and the build information at the start of the data. */
	for (int index = 0; gelf_getphdr(elf, index, &segment); index++) {
		struct bytes content = segment_bytes(elf, &segment);

		if (segment.p_type == PT_NOTE ? has_go_note(content) : bytes_start_with(content, "\xff Go buildinf:"))
			return true;
	}
	return false;
}

static struct bytes find_relocations(Elf *elf)
{
	uint64_t address = 0, size = 0;
	GElf_Phdr segment;
	Elf64_Dyn entry;

	for (int index = 0; gelf_getphdr(elf, index, &segment); index++) {
		if (segment.p_type != PT_DYNAMIC)
			continue;
		for (struct cursor in = cursor_over(segment_bytes(elf, &segment));
		     cursor_read(&in, &entry, sizeof(entry)) && entry.d_tag != DT_NULL;) {
			if (entry.d_tag == DT_RELA)
				address = entry.d_un.d_ptr;
			else if (entry.d_tag == DT_RELASZ)
				size = entry.d_un.d_val;
		}
		break;
	}
	struct cursor in = cursor_over(loaded_bytes_at(elf, address));

	return cursor_take(&in, size);
}

/* In a position-independent program, some linkers leave a pointer 0 and give its value only in its relocation. */
static uint64_t read_pointer(const struct search *search, uint64_t module_data, size_t word)
{
	uint64_t address = module_data + word * sizeof(uint64_t);
	struct cursor in = cursor_over(loaded_bytes_at(search->elf, address));
	uint64_t value = cursor_u64(&in);
	Elf64_Rela relocation;

	for (in = cursor_over(search->relocations); !value && cursor_read(&in, &relocation, sizeof(relocation));)
		if (relocation.r_offset == address)
			return relocation.r_addend;
	return value;
}

static bool try_module_data(struct search *search, uint64_t address)
{
	struct pclntab *table = search->table;

	if (++search->attempts > ATTEMPTS_MAX ||
	    read_pointer(search, address, NAMES_WORD) != search->table_address + table->names_offset)
		return false;
	table->text_start = read_pointer(search, address, TEXT_WORD);
	for (size_t word = FUNCTION_DATA_WORD_MIN; word <= FUNCTION_DATA_WORD_MAX && !table->function_data.size;
	     word++) {
		struct bytes data = loaded_bytes_at(search->elf, read_pointer(search, address, word));

		if (pclntab_fits_function_data(table, data))
			table->function_data = data;
	}
	return loaded_bytes_at(search->elf, table->text_start).size > 0;
}

static bool find_module_data(struct search *search)
{
	Elf64_Rela relocation;
	GElf_Phdr segment;

	for (struct cursor in = cursor_over(search->relocations); cursor_read(&in, &relocation, sizeof(relocation));)
		if ((uint64_t)relocation.r_addend == search->table_address &&
		    try_module_data(search, relocation.r_offset))
			return true;
	for (int index = 0; gelf_getphdr(search->elf, index, &segment); index++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W))
			continue;
		for (struct cursor in = cursor_at(segment_bytes(search->elf, &segment), -segment.p_vaddr % 8);
		     in.left;) {
			uint64_t address = segment.p_vaddr + segment.p_filesz - in.left;

			if (cursor_u64(&in) == search->table_address && try_module_data(search, address))
				return true;
		}
	}
	return false;
}

static bool try_table(struct search *search, uint64_t address, struct bytes bytes)
{
	search->table_address = address;
	return pclntab_open(bytes, search->table) && ++search->attempts <= ATTEMPTS_MAX && find_module_data(search);
}

bool module_data_find_table(Elf *elf, struct pclntab *out)
{
	struct search search = {.elf = elf, .relocations = find_relocations(elf), .table = out};
	Elf_Scn *section = elf_file_section(elf, ".gopclntab") ?: elf_file_section(elf, ".data.rel.ro.gopclntab");
	GElf_Shdr header;
	GElf_Phdr segment;

	if (section && gelf_getshdr(section, &header))
		return try_table(&search, header.sh_addr, loaded_bytes_at(elf, header.sh_addr));
	for (int index = 0; gelf_getphdr(elf, index, &segment); index++) {
		if (segment.p_type != PT_LOAD)
			continue;
		for (struct cursor in = cursor_at(segment_bytes(elf, &segment), -segment.p_vaddr % 8); in.left;
		     cursor_u64(&in))
			if (try_table(&search, segment.p_vaddr + segment.p_filesz - in.left, cursor_rest(&in)))
				return true;
	}
	return false;
}
