/* One unit of split DWARF, as -gsplit-dwarf makes it. The binary keeps a skeleton with the unit's lines and addresses.
 * Its functions are described in a .dwo file, or in a package of such files (.dwp).
 *
 * libdw joins the two only by opening a path, which the sandbox forbids, and before 0.191 it reads no package. So it is
 * given the parts of both as the sections of one ordinary file. */
#pragma once

#include "convert/resolve/elf/elf_file.h"

#include <elfutils/libdw.h>

struct split_unit {
	Dwarf_Die die;
	uint64_t base_address;	  /* the skeleton's, from which lists of ranges count */
	struct bytes range_lists; /* in DWARF 5 */
	uint64_t ranges_start;	  /* in DWARF 4: of the unit's part of the binary's .debug_ranges */
	Dwarf *dwarf;
	Elf *elf;
	void *headers;
};

/* NULL unless the .dwo or .dwp file has the unit with the skeleton's id. Both files must outlast the result. */
struct split_unit *split_unit_open(Dwarf_Die *skeleton, Elf *file);
/* As dwarf_ranges(), for an entry of the unit. */
ptrdiff_t split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, ptrdiff_t next, Dwarf_Addr *base,
			    Dwarf_Addr *start, Dwarf_Addr *end);
/* What a skeleton and its split unit have in common. */
uint64_t split_unit_id(Dwarf_Die *unit);
void split_unit_free(struct split_unit *unit);
