#include "convert/resolve/elf/symbols.h"

#include "base/text.h"
#include "convert/resolve/elf/elf_open.h"

#include <lzma.h>

enum { UNPACKED_SIZE_MAX = 256 << 20, ENCLOSING_SEARCH_MAX = 16 };

/* Hand-written code often states no size. Such a symbol reaches to the next, if the table lists them all. */
static void add_table(struct symbols *symbols, Elf *elf, Elf_Scn *section, const GElf_Shdr *table)
{
	Elf_Data *data = elf_getdata(section, NULL);
	const char *file = NULL;
	GElf_Shdr home;
	GElf_Sym entry;

	for (int index = 0; data && gelf_getsym(data, index, &entry); index++) {
		int type = GELF_ST_TYPE(entry.st_info), binding = GELF_ST_BIND(entry.st_info);
		bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
		const char *name = (is_function || type == STT_OBJECT) && entry.st_shndx != SHN_UNDEF
					   ? elf_strptr(elf, table->sh_link, entry.st_name)
					   : NULL;

		if (type == STT_FILE || binding != STB_LOCAL)
			file = type == STT_FILE ? elf_strptr(elf, table->sh_link, entry.st_name) : NULL;
		/* Assemblers leave markers of their own, such as $x and .L1. */
		if (!name || !*name || (type == STT_NOTYPE && strchr("$.", *name)))
			continue;
		if (entry.st_size)
			vector_push(is_function ? &symbols->functions.entries : &symbols->variables.entries,
				    {entry.st_value, entry.st_value + entry.st_size, name, file, binding, true,
				     type == STT_GNU_IFUNC});
		else if (is_function && table->sh_type == SHT_SYMTAB &&
			 gelf_getshdr(elf_getscn(elf, entry.st_shndx), &home) && home.sh_flags & SHF_EXECINSTR &&
			 entry.st_value - home.sh_addr < home.sh_size)
			vector_push(&symbols->functions.entries,
				    {entry.st_value, home.sh_addr + home.sh_size, name, file, binding, false});
	}
}

static void add_tables(struct symbols *symbols, Elf *elf)
{
	GElf_Shdr header;

	symbols->functions.is_sorted = symbols->variables.is_sorted = false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		const char *name = elf_file_section_name(elf, &header);

		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			add_table(symbols, elf, section, &header);
		else if (header.sh_flags & SHF_EXECINSTR && string_starts_with(name, ".plt"))
			vector_push(&symbols->functions.entries,
				    {header.sh_addr, header.sh_addr + header.sh_size, "[plt]", NULL, STB_LOCAL, true});
	}
}

static bool unpack(struct bytes packed, byte_vector *out)
{
	CLEANUP(lzma_end) lzma_stream stream = {.next_in = packed.data, .avail_in = packed.size};
	lzma_ret result = lzma_stream_decoder(&stream, UNPACKED_SIZE_MAX, 0);

	while (result == LZMA_OK && out->count < UNPACKED_SIZE_MAX) {
		vector_reserve(out, out->count + packed.size);
		stream.next_out = out->items + out->count;
		stream.avail_out = out->capacity - out->count;
		result = lzma_code(&stream, LZMA_FINISH);
		out->count = stream.total_out;
	}
	return result == LZMA_STREAM_END;
}

void symbols_add(struct symbols *symbols, Elf *elf)
{
	struct bytes packed = elf_file_section_bytes(elf_file_section(elf, ".gnu_debugdata"));

	add_tables(symbols, elf);
	if (packed.size && !symbols->unpacked.items && unpack(packed, &symbols->unpacked)) {
		symbols->unpacked_elf = elf_open((struct bytes){symbols->unpacked.items, symbols->unpacked.count});
		add_tables(symbols, symbols->unpacked_elf);
	}
}

/* Of several names for one function, the one that a programmer would have written comes first. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return COMPARE(a->start, b->start)
		       ?: COMPARE(b->is_sized, a->is_sized)
		       ?: COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL)
		       ?: COMPARE(strspn(a->name, "_"), strspn(b->name, "_"))
		       ?: COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@")) ?: strcmp(a->name, b->name);
}

void symbols_sort(struct symbol_list *list)
{
	struct symbol *entries = list->entries.items;
	size_t kept = 0;

	if (list->is_sorted)
		return;
	vector_sort(&list->entries, compare_symbols);
	vector_for_each(next, &list->entries) {
		struct symbol *last = kept ? &entries[kept - 1] : NULL;

		if (last &&
		    (last->start == next->start || (last->is_sized && !next->is_sized && next->start < last->end)))
			continue;
		if (last && !last->is_sized && last->end > next->start)
			last->end = next->start;
		entries[kept++] = *next;
	}
	list->entries.count = kept;
	list->is_sorted = true;
}

const struct symbol *symbols_find(struct symbol_list *list, uint64_t address)
{
	symbols_sort(list);
	size_t count = vector_count_up_to(&list->entries, start, address);

	/* One function may lie inside another. */
	for (size_t back = 1; back <= count && back <= ENCLOSING_SEARCH_MAX; back++)
		if (address < list->entries.items[count - back].end)
			return &list->entries.items[count - back];
	return NULL;
}

void symbols_free(struct symbols *symbols)
{
	vector_free(&symbols->functions.entries);
	vector_free(&symbols->variables.entries);
	elf_file_close(&symbols->unpacked_elf);
	vector_free(&symbols->unpacked);
}
