#include "convert/resolve/elf/function_extents.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

static uint64_t read_encoded(struct cursor *in, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_udata4:
		return cursor_u32(in);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(in);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(in);
	default:
		return cursor_take(in, SIZE_MAX).size;
	}
}

/* Each letter after the "z" has its part of the data. "R" says how addresses are written. */
static uint8_t address_encoding(const Dwarf_CIE *common)
{
	struct cursor in = cursor_over((struct bytes){common->augmentation_data, common->augmentation_data_size});

	for (const char *letter = common->augmentation; *letter; letter++) {
		uint8_t encoding = strchr("RLP", *letter) ? cursor_integer(&in, 1) : 0;

		if (*letter == 'R')
			return encoding;
		if (*letter == 'P')
			read_encoded(&in, encoding);
	}
	return DW_EH_PE_absptr;
}

static int compare_extents(const void *left, const void *right)
{
	return COMPARE(((const struct function_extent *)left)->start, ((const struct function_extent *)right)->start);
}

void function_extents_read(Elf *elf, function_extents *out)
{
	Elf_Scn *section = elf_file_section(elf, ".eh_frame");
	const unsigned char *identity = (const unsigned char *)elf_getident(elf, NULL);
	Elf_Data *data = elf_rawdata(section, NULL);
	Dwarf_CFI_Entry entry, common;
	Dwarf_Off ignored;
	GElf_Shdr header;

	if (!data || !data->d_buf || !gelf_getshdr(section, &header))
		return;
	for (Dwarf_Off next = 0; !dwarf_next_cfi(identity, data, true, next, &next, &entry);) {
		if (dwarf_cfi_cie_p(&entry) ||
		    dwarf_next_cfi(identity, data, true, entry.fde.CIE_pointer, &ignored, &common) ||
		    !dwarf_cfi_cie_p(&common))
			continue;
		struct cursor in = cursor_over((struct bytes){entry.fde.start, entry.fde.end - entry.fde.start});
		uint8_t encoding = address_encoding(&common.cie);
		uint64_t start = read_encoded(&in, encoding), size = read_encoded(&in, encoding);

		if ((encoding & 0x70) == DW_EH_PE_pcrel)
			start += header.sh_addr + (entry.fde.start - (const uint8_t *)data->d_buf);
		if (!in.overrun)
			vector_push(out, {start, start + size});
	}
	vector_sort(out, compare_extents);
}

uint64_t function_extents_start(const function_extents *extents, uint64_t address)
{
	size_t count = vector_count_up_to(extents, start, address);

	return count && address < extents->items[count - 1].end ? extents->items[count - 1].start : address;
}
