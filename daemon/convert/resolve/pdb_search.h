/* Finds a Windows image's PDB file under the folders of --symbol-dir. */
#pragma once

#include "convert/model/trace.h"
#include "convert/resolve/pdb.h"

/* NULL when there is none; a file that is there and of no use gets a warning. */
struct pdb *pdb_search(struct trace *trace, uint32_t module);
