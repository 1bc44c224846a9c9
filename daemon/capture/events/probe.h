/* A probe in user code, as a client describes it: the daemon itself reads no ELF data. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "capture/tracer/bpf/shared.h"

enum { PROBE_SITES_MAX = 256 };

struct probe_place {
	uint64_t offset, semaphore_offset; /* in the file */
	struct probe_site site;
};

struct probe {
	char *name;
	int fd;
	bool is_timed; /* it pairs a function's entries with its returns */
	char *format;  /* as tracefs would describe its payload */
	id_vector string_fields;
	VECTOR(struct probe_place) places;
};

/* Keeps a copy of the descriptor. Even after a failure, the probe is to be freed. */
struct error *probe_parse(const json_t *description, int fd, struct probe *out);
void probe_free(struct probe *probe);
