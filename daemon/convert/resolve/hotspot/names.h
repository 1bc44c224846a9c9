/* Names a JVM's frames by the notes of their process. All zeroes is a new one. */
#pragma once

#include "convert/resolve/sites.h"

struct hotspot_names {
	MAP(uint32_t) locations; /* by the lines of a note */
};

/* For an address as unwinding gives it. Gives 0 unless a note names it. It warns of a JVM that could not be read. */
uint32_t hotspot_locate(struct hotspot_names *names, struct sites *sites, struct process *process, uint64_t address,
			bool is_first);
void hotspot_names_free(struct hotspot_names *names);
