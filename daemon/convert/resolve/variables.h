/* Names for pointers into the data of programs and libraries. All zeroes is a new one. */
#pragma once

#include "convert/resolve/sites.h"

enum { RECENT_POINTERS = 1024 };

struct variables {
	struct recent_pointer {
		uint64_t generation, address;
		uint32_t name;
	} recent[RECENT_POINTERS];
};

/* "table" or "table+0x40" as the id of a string; or 0. */
uint32_t variables_name(struct variables *variables, struct sites *sites, const struct process *process,
			uint64_t address);
