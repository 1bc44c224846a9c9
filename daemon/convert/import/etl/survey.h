/* The first pass over a trace. It learns all that a record may need before the trace has told it. */
#pragma once

#include "convert/import/etl/file/header.h"
#include "convert/import/etl/images.h"
#include "convert/import/etl/samples.h"
#include "convert/import/etl/stacks.h"
#include "convert/import/etl/switches.h"

struct etl_buffer_place {
	int64_t oldest_ticks; /* of its records, and of the events that its stacks belong to */
	int64_t first_ticks;  /* stands in for a time that its first records lack */
	size_t offset;
};

struct etl {
	struct source *source;
	struct bytes content;
	struct etl_header header;
	VECTOR(struct etl_buffer_place) buffers; /* the oldest first */
	struct etl_kinds kinds;
	struct etl_samples samples;
	struct etl_switches switches;
	struct etl_stacks stacks;
	struct etl_tasks tasks;
	struct etl_images images;
};

/* For one that has its header. It describes the trace, and adds its schemas. */
struct error *etl_survey(struct etl *etl);
