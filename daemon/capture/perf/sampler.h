/* One sampled event. It uses plain perf rings: the kernel drops a BPF program's samples, uncounted, whenever another
 * BPF program is running. */
#pragma once

#include "base/intern.h"
#include "capture/events/filter.h"
#include "capture/perf/stream.h"
#include "capture/processes/processes.h"

struct sampler {
	struct perf_stream stream;
	uint16_t event;
	bool hides_kernel, reduces_stacks;
	uint32_t frames_max; /* where the kernel ends a call chain */
	/* Where the stream may repeat: by thread and CPU, the one perf event whose samples count. */
	MAP(struct sample_source) sources;
	const struct filter *filter;
	struct reducer reducer;
	byte_vector record, reduced;
	uint64_t sampled_total; /* of the periods */
};

struct error *sampler_open(struct sampler *sampler, const struct capture_event *event, uint16_t index,
			   const struct capture_request *request, size_t ring_size_max);
/* Spools the samples from before the given time. UINT64_MAX ends the capture. */
void sampler_drain(struct sampler *sampler, uint64_t before_ns, struct processes *processes,
		   struct spool_writer *writer);
void sampler_close(struct sampler *sampler);
