/* A zip archive or a folder: PerfCollect's, LTTng's, or the one that `perf record --threads` makes. One member may hold
 * samples, others name their code, and any CTF traces add their events. */
#pragma once

#include "convert/model/importer.h"

extern const struct importer archive_importer;
