/* The converter's side of the channel to whoever asked for the job: progress, warnings, and requests for files. */
#pragma once

#include "convert/model/diagnostics.h"
#include "convert/model/host.h"
#include "protocol/channel.h"

struct requester {
	struct channel channel;
	struct host host;
	bool wants_progress;
	uint64_t progress_ns; /* when it was last told */
	const char *boot_id;  /* the host's, or empty */
	VECTOR(struct bytes) files, cached_files;
	struct intern_table warnings; /* each is told once */
};

/* Tells of the gaps and warnings. */
void requester_warn(struct requester *requester, const struct diagnostics *diagnostics);
/* The job's parameters must outlast its use. */
void requester_take_job(struct requester *requester, const json_t *parameters, const string_vector *symbol_folders_hex,
			int scratch_folder);
/* Once nothing uses the files that it has handed over. */
void requester_release_files(struct requester *requester);
void requester_close(struct requester *requester);
