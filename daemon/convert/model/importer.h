/* An input format. */
#pragma once

#include "convert/model/input.h"
#include "convert/model/trace.h"

#define KNOWN_FORMATS                                                                                                 \
	"tracectl reads its own bundles, perf.data, perf script text, PerfCollect archives, CTF folders, bare "       \
	"EventHeader payloads, Perfetto, ETL, .nettrace, pprof and folded stacks; text in UTF-8, and each also with " \
	"gzip or zstd"

struct importer {
	bool (*recognises)(const struct input *input);
	/* Describes the source and its schemas in the trace. The input outlasts `out`, which is to be freed even after
	 * a failure. */
	struct error *(*open)(const struct input *input, struct trace *trace, void **out);
	struct error *(*run)(void *state, const struct event_sink *sink);
	void (*free)(void *state);
};
