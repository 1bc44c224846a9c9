/* Tells from other tools' traces what caused a wake-up. Such an event has the task that was on the CPU, and that is
 * only a bystander if an interrupt was running. All zeroes but the pool is a new one. */
#pragma once

#include "convert/model/trace.h"

struct wake_evidence {
	const struct pool *pool;
	byte_vector stack_kinds;	 /* for each stack: the kind of wake that it shows, plus one, once known */
	VECTOR(struct marker) markers;	 /* for each schema */
	MAP(struct cpu_interrupts) cpus; /* by number */
	bool sees_interrupts;		 /* the source has events for the entries and exits of all kinds */
};

void wake_evidence_open(struct wake_evidence *evidence, const struct trace *trace);
/* Takes every event, for those that begin and end interrupts. */
void wake_evidence_follow(struct wake_evidence *evidence, const struct schema *schema, const struct event *event);
/* What those events say of a CPU now. */
enum wake_kind wake_evidence_of_cpu(struct wake_evidence *evidence, int32_t cpu);
/* What the kernel's frames of a wake-up say. */
enum wake_kind wake_evidence_of_waker(struct wake_evidence *evidence, uint32_t stack);
/* For a wait that some interrupt has ended: its own frames may say which one it was waiting for. */
enum wake_kind wake_evidence_of_waiter(const struct wake_evidence *evidence, uint32_t stack);
void wake_evidence_free(struct wake_evidence *evidence);
