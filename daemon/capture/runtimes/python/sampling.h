/*
 * A sample gets Python's frames only from a BPF program. The kernel drops such a program's samples, uncounted, inside
 * other programs, and a capture without Python should not pay for loading one. So a sampled event gets a twin when
 * Python is first seen: the same event again, whose program takes the samples of Python processes alone.
 */
#pragma once

#include "capture/runtimes/runtimes.h"
#include "capture/sources.h"

/* Whether the sampler is one that gets a twin. */
bool sampling_needs_twin(const struct sampler *sampler);
/* It takes a while, and may run in any thread. Even after an error there is a tracer to free. */
struct error *sampling_open_tracer(const struct sources *sources, uint16_t event, struct tracer **out);
/* Takes the tracer, and adds the event's twin to the sources. */
struct error *sampling_add_twin(struct runtimes *runtimes, uint16_t event, struct tracer *tracer);
/* For a process that was born before the twin was added, but reported after. */
void sampling_attach_late(struct sources *sources, int pid);
