/* The converter's side of the channel to whoever asked for the job: progress, warnings, and requests for files. */
#pragma once

#include "convert/model/trace.h"
#include "protocol/channel.h"

struct requester {
	struct channel channel;
	struct outside outside;
	bool wants_progress;
	uint64_t progress_ns; /* when it was last told */
	VECTOR(struct bytes) files;
	struct intern_table warnings; /* each is told once */
};

void requester_tell_progress(struct requester *requester, uint64_t done, uint64_t total);
/* Tells of the trace's gaps and warnings. */
void requester_warn(struct requester *requester, const struct trace *trace);
/* The job's parameters must outlast its use. */
void requester_take_job(struct requester *requester, const json_t *parameters, int scratch_folder);
/* Once nothing uses the files that it has handed over. */
void requester_release_files(struct requester *requester);
void requester_close(struct requester *requester);
