#include "convert/resolve/elf/split_unit.h"

#include "base/memory.h"

#include <dwarf.h>

enum part { PART_INFO, PART_ABBREV, PART_STR_OFFSETS, PART_RNGLISTS, PART_STR, PART_ADDR, PART_RANGES, PART_COUNT };

enum { SECTION_NAME_SIZE = 24, RANGE_LISTS_HEADER_SIZE = 12 };

static const struct {
	const char *name, *split_name; /* without a split name, it is in the binary */
	uint32_t column;	       /* in a package's index, if each unit has its own */
} part_kinds[PART_COUNT] = {
	[PART_INFO] = {".debug_info", ".debug_info.dwo", DW_SECT_INFO},
	[PART_ABBREV] = {".debug_abbrev", ".debug_abbrev.dwo", DW_SECT_ABBREV},
	[PART_STR_OFFSETS] = {".debug_str_offsets", ".debug_str_offsets.dwo", DW_SECT_STR_OFFSETS},
	[PART_RNGLISTS] = {".debug_rnglists", ".debug_rnglists.dwo", DW_SECT_RNGLISTS},
	[PART_STR] = {".debug_str", ".debug_str.dwo"},
	[PART_ADDR] = {".debug_addr"},
	[PART_RANGES] = {".debug_ranges"},
};

/* An ELF file whose sections are empty until they are pointed at the parts. The last section has their names. */
struct headers {
	Elf64_Ehdr file;
	Elf64_Shdr sections[1 + PART_COUNT + 1];
	char names[1 + PART_COUNT][SECTION_NAME_SIZE];
};

uint64_t split_unit_id(Dwarf_Die *unit)
{
	uint64_t id = 0;

	dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? 0 : number;
}

/* GCC puts each type unit into a section of the same name, before the one with the functions. */
static struct bytes last_section(Elf *elf, const char *name)
{
	Elf_Scn *last = NULL;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && !strcmp(elf_file_section_name(elf, &header), name))
			last = section;
	return elf_file_section_bytes(last);
}

static uint32_t word_at(struct bytes table, uint64_t index)
{
	struct cursor in = cursor_at(table, index * sizeof(uint32_t));

	return cursor_u32(&in);
}

/* The index is a hash table. It gives the unit's row, counting from 1, or 0. */
static uint32_t find_row(struct bytes ids, struct bytes rows, uint64_t id)
{
	uint64_t count = ids.size / sizeof(id), mask = count - 1, slot = id & mask;

	for (uint64_t tries = 0; tries < count && word_at(rows, slot); tries++) {
		struct cursor in = cursor_at(ids, slot * sizeof(id));

		if (cursor_u64(&in) == id)
			return word_at(rows, slot);
		slot = (slot + ((id >> 32 & mask) | 1)) & mask;
	}
	return 0;
}

/* Narrows a package's sections to one unit's shares. See section 7.3.5 of DWARF 5. */
static bool narrow_to_unit(struct bytes index, uint64_t id, struct bytes parts[PART_COUNT])
{
	struct cursor in = cursor_at(index, sizeof(uint32_t));
	uint64_t column_count = cursor_u32(&in), unit_count = cursor_u32(&in), slot_count = cursor_u32(&in);
	struct bytes ids = cursor_take_array(&in, slot_count, sizeof(id));
	struct bytes rows = cursor_take_array(&in, slot_count, sizeof(uint32_t));
	struct bytes columns = cursor_take_array(&in, column_count, sizeof(uint32_t));
	struct bytes offsets = cursor_take_array(&in, unit_count * column_count, sizeof(uint32_t));
	struct bytes sizes = cursor_take_array(&in, unit_count * column_count, sizeof(uint32_t));
	uint64_t row = in.overrun ? 0 : find_row(ids, rows, id);

	for (uint64_t column = 0; row && column < column_count; column++) {
		uint64_t cell = (row - 1) * column_count + column;

		for (size_t part = 0; part < PART_COUNT; part++) {
			struct cursor share = cursor_at(parts[part], word_at(offsets, cell));

			if (part_kinds[part].column && part_kinds[part].column == word_at(columns, column))
				parts[part] = cursor_take(&share, word_at(sizes, cell));
		}
	}
	return row > 0;
}

static struct headers *make_headers(void)
{
	struct headers *headers = NEW(struct headers);

	headers->file = (Elf64_Ehdr){
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct headers, sections),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = ARRAY_LENGTH(headers->sections),
		.e_shstrndx = 1 + PART_COUNT,
	};
	for (size_t part = 0; part < PART_COUNT; part++) {
		memcpy(headers->names[1 + part], part_kinds[part].name, strlen(part_kinds[part].name));
		headers->sections[1 + part] =
			(Elf64_Shdr){.sh_name = (1 + part) * SECTION_NAME_SIZE, .sh_type = SHT_PROGBITS, .sh_size = 1};
	}
	headers->sections[1 + PART_COUNT] = (Elf64_Shdr){
		.sh_type = SHT_STRTAB, .sh_offset = offsetof(struct headers, names), .sh_size = sizeof(headers->names)};
	return headers;
}

/* Nothing is copied, since a package's strings may take gigabytes. */
static void join_parts(struct split_unit *unit, const struct bytes parts[PART_COUNT])
{
	unit->headers = make_headers();
	unit->elf = elf_memory(unit->headers, sizeof(struct headers));
	for (size_t part = 0; part < PART_COUNT; part++) {
		Elf_Data *data = elf_getdata(elf_getscn(unit->elf, 1 + part), NULL);

		if (!data)
			return;
		data->d_buf = (void *)parts[part].data;
		data->d_size = parts[part].size;
	}
	unit->dwarf = dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL);
}

struct split_unit *split_unit_open(Dwarf_Die *skeleton, Elf *file)
{
	Elf *binary = dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu));
	struct bytes index = last_section(file, ".debug_cu_index"), parts[PART_COUNT];
	uint64_t id = split_unit_id(skeleton);
	uint8_t type;

	for (size_t part = 0; part < PART_COUNT; part++)
		parts[part] = part_kinds[part].split_name ? last_section(file, part_kinds[part].split_name)
							  : last_section(binary, part_kinds[part].name);
	if (index.size && !narrow_to_unit(index, id, parts))
		return NULL;
	struct cursor addresses = cursor_at(parts[PART_ADDR], number_of(skeleton, DW_AT_addr_base)
								      ?: number_of(skeleton, DW_AT_GNU_addr_base));
	struct split_unit *unit = NEW(struct split_unit);

	parts[PART_ADDR] = cursor_rest(&addresses);
	unit->range_lists = parts[PART_RNGLISTS];
	unit->ranges_start = number_of(skeleton, DW_AT_GNU_ranges_base);
	dwarf_lowpc(skeleton, &unit->base_address);
	join_parts(unit, parts);
	for (Dwarf_CU *next = NULL; !dwarf_get_units(unit->dwarf, next, &next, NULL, &type, &unit->die, NULL);)
		if (type == DW_UT_split_compile && split_unit_id(&unit->die) == id)
			return unit;
	split_unit_free(unit);
	return NULL;
}

/* Where the entry's list of ranges starts in its section. */
static uint64_t find_range_list(const struct split_unit *unit, Dwarf_Die *die, unsigned form)
{
	struct cursor offsets = cursor_at(unit->range_lists, RANGE_LISTS_HEADER_SIZE);
	uint64_t value = number_of(die, DW_AT_ranges);

	if (form == DW_FORM_rnglistx)
		return RANGE_LISTS_HEADER_SIZE + (uint64_t)word_at(cursor_rest(&offsets), value);
	return unit->ranges_start + value;
}

/* libdw would start a list with the split unit's base address, which is 0. It goes on from any place with ours. */
ptrdiff_t split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, ptrdiff_t next, Dwarf_Addr *base,
			    Dwarf_Addr *start, Dwarf_Addr *end)
{
	Dwarf_Attribute attribute;

	if (next || !dwarf_attr(die, DW_AT_ranges, &attribute))
		return dwarf_ranges(die, next, base, start, end);
	next = (ptrdiff_t)find_range_list(unit, die, dwarf_whatform(&attribute));
	*base = unit->base_address;
	if (next)
		return dwarf_ranges(die, next, base, start, end);
	/* The section's first list cannot be gone on with, so its first range is moved instead. */
	next = dwarf_ranges(die, 0, base, start, end);
	if (next > 0 && !*base) {
		*base = unit->base_address;
		*start += *base;
		*end += *base;
	}
	return next;
}

void split_unit_free(struct split_unit *unit)
{
	if (!unit)
		return;
	dwarf_end(unit->dwarf);
	elf_end(unit->elf);
	free(unit->headers);
	free(unit);
}
