/* While reports of mappings are being lost, a library may be unloaded and another loaded at its address, and even the
 * first one loaded again, without a trace. So a mapping from before the end of such a loss is trusted only if it cannot
 * have been unloaded: it is the program, a library that the program was linked with, or the vDSO. Generated code stays
 * too, since its runtime names it by address. Every other mapping gives way to a module without content, until the
 * source reports it again. All zeroes is an empty table. */
#pragma once

#include "convert/resolve/sites.h"

#define UNKNOWN_CODE_NAME "[unknown]"

struct doubtful_mappings {
	uint32_t module;     /* that stands in for them; 0 until there is one */
	MAP(bool) is_linked; /* of a program's path and a module */
};

/* Decides on each of the process's unconfirmed mappings. */
void doubtful_mappings_replace(struct doubtful_mappings *doubtful, struct sites *sites, struct process *process);
bool doubtful_mappings_cover(const struct doubtful_mappings *doubtful, const struct process *process, uint64_t address);
/* Whether the module is one that the process cannot unload. */
bool doubtful_mappings_is_permanent(struct doubtful_mappings *doubtful, struct sites *sites,
				    const struct process *process, uint32_t module);
void doubtful_mappings_free(struct doubtful_mappings *doubtful);
