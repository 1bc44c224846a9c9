/* Reads the rings that the BPF programs fill, reduces the records' stacks, and gives the records to the spool. */
#pragma once

#include "capture/processes/processes.h"
#include "capture/tracer/open_records.h"

struct rings;

/* The memory and the open records are the caller's. Each of the rings starts at a multiple of the stride. */
struct rings *rings_new(uint8_t *memory, size_t count, size_t stride, const struct tracer_settings *settings,
			struct open_records *open_records);
/* Takes the records from before this time. Returns a time before which no more will come. */
uint64_t rings_drain(struct rings *rings, uint64_t before_ns, struct processes *processes, struct spool_writer *writer);
/* Empties the rings. Returns the number of records of the first so many events, and lowers the time to the oldest. */
uint64_t rings_discard(struct rings *rings, size_t event_count, uint64_t *first_ns);
uint64_t rings_count_filtered(const struct rings *rings);
void rings_free(struct rings *rings);
