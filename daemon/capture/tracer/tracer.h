/* A tracer is one loaded copy of the BPF programs. They capture tracepoints, probes and waits, and write records in the
 * spool's layout into per-CPU rings, which the drain thread reads. */
#pragma once

#include "capture/processes/processes.h"
#include "capture/tracer/setup.h"

/* How many rings each CPU needs for these events; 0 when there is no tracepoint among them. */
unsigned tracer_rings_per_cpu(const capture_event_vector *events);
/* Attaches the programs, which do not record yet. Even after an error there is a tracer to free. */
struct error *tracer_open(const struct tracer_plan *plan, size_t ring_size, struct tracer **out);
/* Each call must change the state. */
void tracer_set_recording(struct tracer *tracer, bool recording);
/* While recording, it writes a note of each thread's open wait, or of its time since the last. Says whether the rings
 * must be drained before it can go on with another part. */
bool tracer_note_open_waits(struct tracer *tracer, bool is_first_part);
/* To be called about once a second. */
void tracer_adjust_wait_period(struct tracer *tracer, uint64_t now_ns);
/* Gives a process's records their Python frames or, with NULL, stops that. */
void tracer_set_python(struct tracer *tracer, int pid, const struct python_process *process);
/* The ring buffer in which it sends each struct python_code. */
int tracer_python_codes_fd(const struct tracer *tracer);
/* These two are for a tracer that samples. The second is for a clock, of which a thread may have got two events. */
int tracer_sample_program_fd(const struct tracer *tracer);
void tracer_expect_repeated_samples(struct tracer *tracer);
/* The descriptor is readable when a batch is ready. */
int tracer_wakeup_fd(const struct tracer *tracer);
/* Call it before reading the time for tracer_drain(). A ring that has filled since that time wakes nobody again. */
void tracer_clear_wakeup(struct tracer *tracer);
/* Spools the records from before the given time. Returns the time up to which no more can come. */
uint64_t tracer_drain(struct tracer *tracer, uint64_t before_ns, struct processes *processes,
		      struct spool_writer *writer);
/* Empties the rings in place of tracer_drain(). Returns how often the events with an index below `event_count` have
 * happened, and lowers *first_ns to the time of the first. */
uint64_t tracer_discard(struct tracer *tracer, size_t event_count, uint64_t *first_ns);
/* Spools the counts of what was lost or skipped since the last call. */
void tracer_count_losses(struct tracer *tracer, struct spool_writer *writer);
/* Slow: the kernel takes over 100 ms to detach each tracepoint that is not a system call. */
void tracer_free(struct tracer *tracer);
