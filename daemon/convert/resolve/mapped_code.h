/* What a mapping holds, where that is not simply the file that the source names:
 *
 * - Memory without a file that lies where a program has its code is that code. Programs move it there to have it in
 *   huge pages. This holds only for the program and the libraries that it was linked with. Any other library may have
 *   been unloaded, which is not reported, and its place given to generated code.
 * - A part of an archive is the ELF file that is stored there.
 * - Shared memory, such as a memfd, holds generated code unless it is an ELF file. */
#pragma once

#include "convert/resolve/doubtful_mappings.h"

/* Applies a PROCESS_MAP. */
void mapped_code_apply(struct processes *processes, struct sites *sites, struct doubtful_mappings *doubtful,
		       struct process_change change);
