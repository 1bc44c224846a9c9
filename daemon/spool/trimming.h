/* Takes the oldest segments from a running session, and then the stored files that only they needed. */
#pragma once

#include "spool/summary.h"

struct oldest_segment {
	uint32_t number;
	struct segment_summary summary; /* its counts have "bytes" too */
};

/* False when the session has no segment but the one that is being written. */
bool trimming_find_oldest(int session_folder, struct oldest_segment *out);
struct error *trimming_drop(int session_folder, uint32_t number);
/* Returns the counts of all that has rolled off, as spool/expiry.h has them; NULL if the oldest segment does not say.
 */
json_t *trimming_read_expired(int session_folder);
bool trimming_has_readers(int session_folder);
/* Does nothing, and says so, while files are being added or a conversion may want them. */
bool trimming_sweep_files(int session_folder);
/* Makes what was written in the last minute survive a loss of power. */
void trimming_save_newest(int session_folder);
