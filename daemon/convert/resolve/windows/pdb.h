/* The functions that a PDB file names: its procedure symbols, and its public ones where it has no others. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

struct pdb;

/* It borrows nothing from the content. With a build id, which is the GUID and the age as a symbol server writes them, a
 * file of another build is an error. */
struct error *pdb_read(struct bytes content, const char *build_id, struct pdb **out);
/* The offset counts from the image's base. NULL where there is no function. */
const char *pdb_function(struct pdb *pdb, uint64_t offset);
void pdb_free(struct pdb *pdb);
