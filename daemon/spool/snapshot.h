/* Copies a stretch of one session into the folder of another, which starts where the stretch does. */
#pragma once

#include "base/json.h"
#include "base/timeline.h"
#include "spool/allowance.h"

struct snapshot_request {
	int source_folder, folder;
	struct time_request range;
	json_t *description; /* the source's */
	bool is_running;
	struct allowance *allowance;
	uint64_t borrowed; /* for the caller to settle */
};

/* Sets the start, the counts and the size in the manifest, which is the caller's to save. */
struct error *snapshot_write(struct snapshot_request *request, json_t *manifest);
