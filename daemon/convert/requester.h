/* The converter's side of the channel to whoever asked for the job: progress, warnings, and requests for files. */
#pragma once

#include "convert/resolve/debug_files.h"
#include "protocol/channel.h"

struct requester {
	struct channel channel;
	bool wants_progress;
	uint64_t progress_ns; /* when it was last told */
	VECTOR(struct bytes) files;
};

void requester_tell_progress(struct requester *requester, uint64_t done, uint64_t total);
void requester_warn(struct requester *requester, const char *message);
/* Without symbol folders. */
struct file_finder requester_file_finder(struct requester *requester);
void requester_close(struct requester *requester);
