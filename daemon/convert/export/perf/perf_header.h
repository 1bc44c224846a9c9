/* The parts of a perf.data file around its records: the header and the events before, and the features after. */
#pragma once

#include "convert/export/exporter.h"
#include "convert/model/perf_format.h"

/* What every record ends with, and every sample starts with. */
#define PERF_EXPORT_IDENTITY (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

/* The schemas that the file has. An event's id, and its tracepoint's, is its place among them, from 1. */
typedef id_vector perf_events;

bool perf_event_is_tracepoint(const struct schema *schema);
/* perf knows one build of each path, so each further one gets another spelling of it. */
char *perf_module_path(const struct stream *stream, uint32_t module);
/* With a data_size of 0 it holds the place, and makes the file one that was left unfinished. */
void perf_header_append(byte_vector *out, const struct stream *stream, const perf_events *events, uint64_t data_size);
/* `offset` is where in the file they start. */
void perf_features_append(byte_vector *out, const struct stream *stream, const perf_events *events, uint64_t offset,
			  int64_t origin_ns);

#define APPEND(out, type, ...) byte_vector_append(out, (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}))

/* With at least one NUL byte, up to a multiple of 8 bytes from `start`. */
static inline void append_padded(byte_vector *out, size_t start, const char *text)
{
	text_append_raw(out, text);
	do
		vector_push(out, '\0');
	while ((out->count - start) % sizeof(uint64_t));
}
