/* Works out a manifest from the session's segments: after a crash, for a snapshot, and before a session goes on. */
#pragma once

#include "spool/writer.h"

/* Sets counts, size and times, and keeps the counts that could not be written to the segments. Unless `next` is NULL,
 * it also says where a new capture would go on. */
struct error *manifest_recount(int session_folder, json_t *manifest, struct spool_position *next);
