/* Keeps a running session's counts on the disk while nothing else can be written.
 *
 * The file gets its space when the capture starts, and is then only overwritten in place, so a full disk or a limit
 * cannot refuse it. Reports go to its two halves in turn: a crash during one leaves the one before. */
#pragma once

#include "spool/archive.h"
#include "spool/outages.h"
#include "spool/segment.h"

struct outage_file {
	int fd; /* -1 until it is open; its owner closes it */
	size_t half_size;
	unsigned report_count;
};

struct outage_report {
	int64_t time_ns;      /* the session's */
	const json_t *totals; /* see spool/expiry.h */
	const struct outages *outages;
	const string_vector *event_names;
	const char *problem;
};

/* What an earlier run has reported stays until it is overwritten. */
struct error *outage_file_open(struct outage_file *file, int session_folder, const string_vector *event_names);
/* It does not wait for the disk. */
struct error *outage_file_write(struct outage_file *file, struct chunk_encoder *encoder, struct outage_report report);

/* Brings the manifest of a running session up to date with a later report, if there is one. */
void outage_file_apply(struct archive *archive, json_t *manifest);
