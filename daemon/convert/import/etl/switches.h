/* Context switches. In their compact form they come in batches, and name only the thread that leaves: the one that
 * arrives is the one that leaves next. All zeroes is a new one. */
#pragma once

#include "convert/import/etl/events/kinds.h"

struct etl_switches {
	VECTOR(struct batch_start) starts; /* of all batches */
	byte_vector payload;
};

uint32_t etl_switches_add_schema(struct trace *trace);
/* The payload lasts until the next call. */
struct bytes etl_switches_decode(struct etl_switches *switches, const struct etl_record *record);

/* For ETL_SWITCH_BATCH, in the first pass, which etl_switches_finish() ends. */
void etl_switches_survey(struct etl_switches *switches, uint16_t cpu, const struct etl_record *record);
void etl_switches_finish(struct etl_switches *switches);
/* Appends a plain record for each switch of the batch. Until the first pass has ended, the last lacks its thread. */
void etl_switches_expand(const struct etl_switches *switches, uint32_t windows_build, uint16_t cpu,
			 const struct etl_record *record, byte_vector *out);
void etl_switches_free(struct etl_switches *switches);
