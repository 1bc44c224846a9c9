/* Builds one OTLP message: a resource for each process, in it a profile for each sample type, and their dictionary. */
#pragma once

#include "convert/export/exporter.h"
#include "convert/export/otlp/otlp_types.h"

struct otlp_writer;

/* Dates the profiles of one or several messages. */
struct otlp_dates {
	int64_t start_unix_ns;
	/* Of two profiles with the same labels and time, Pyroscope keeps one, and a pid is no label to it. With this
	 * flag, the profiles of one type and program start 1 ms apart. */
	bool keeps_profiles_apart;
	MAP(uint32_t) profile_counts;
};

struct otlp_writer *otlp_writer_new(const struct output *output, const otlp_types *types);
void otlp_writer_add(struct otlp_writer *writer, const struct otlp_sum *sum);
/* An estimate of the encoded size so far. */
size_t otlp_writer_size(const struct otlp_writer *writer);
/* Appends the message, frees the writer, and returns the number of profiles. */
size_t otlp_writer_close(struct otlp_writer *writer, struct otlp_dates *dates, byte_vector *out);
