/* One sampled event. It uses plain perf rings: the kernel drops a BPF program's samples, uncounted, whenever another
 * BPF program is running.
 *
 * The kernel drops a sample whole when its copy of the stack does not fit. So a clock whose rings could fill in a
 * moment has a spare sampler at the same rate, whose small samples have no stacks. They are thrown away, except those
 * that stand in for dropped ones. */
#pragma once

#include "base/intern.h"
#include "capture/events/filter.h"
#include "capture/perf/stream.h"
#include "capture/processes/processes.h"

/* How far the spare sampler's ring of one CPU has made up for the losses of the main one's. */
struct stand_ins {
	int64_t owed;		   /* samples that were reported lost, less those that stood in */
	uint64_t covered_until_ns; /* by a sample of the main ring */
};

struct sampler {
	struct perf_stream stream;
	uint16_t event;
	bool hides_kernel, reduces_stacks;
	/* Of a sampler whose samples a BPF program takes. It comes after all others, and owns the tracer. */
	struct tracer *tracer;
	bool has_twin;			    /* such a sampler of its event takes the samples of some processes */
	bool is_spare;			    /* it then follows its main sampler in their array, which drains it */
	VECTOR(struct stand_ins) stand_ins; /* for each ring, if it has a spare */
	uint32_t frames_max;		    /* where the kernel ends a call chain */
	/* Where the stream may repeat: by thread and CPU, the one perf event whose samples count. */
	MAP(struct sample_source) sources;
	const struct filter *filter;
	struct reducer reducer;
	byte_vector record, reduced;
	uint64_t sampled_total; /* of the periods */
};

struct error *sampler_open(struct sampler *sampler, const struct capture_event *event, uint16_t index,
			   const struct capture_request *request, size_t ring_size_max);
bool sampler_wants_spare(const struct sampler *sampler);
/* Opens the spare that follows the sampler in its array. */
struct error *sampler_open_spare(struct sampler *sampler, const struct capture_request *request);
/* Spools the samples from before the given time. UINT64_MAX ends the capture. */
void sampler_drain(struct sampler *sampler, uint64_t before_ns, struct processes *processes,
		   struct spool_writer *writer);
void sampler_close(struct sampler *sampler);
