/* Where packets put what they hold, to be sent in order of time once all have been read. */
#pragma once

#include "convert/import/perfetto/messages.h"
#include "convert/source/spill.h"

/* Every trace has these schemas. The first decide what a profile shows. */
enum fixed_schema { SCHEMA_SAMPLE, SCHEMA_SLICE, SCHEMA_TRACK_EVENT, FIXED_SCHEMA_COUNT };

/* In the place of a schema: the payload describes a task, and is no event. */
#define RECORD_OF_TASK UINT32_MAX

struct record {
	int64_t time_ns; /* by the trace's clock */
	struct record_head {
		uint32_t schema;
		int32_t cpu, pid, tid;
		enum wake_kind wake;
	} head;
};

/* All zeroes but the source, here and in the spill, is an empty one. */
struct records {
	struct source *source;
	struct spill spill;
	MAP(uint32_t) schemas; /* by name */
	byte_vector payload;   /* for the one who is making a record */
	uint64_t malformed_count;
	uint64_t input_size, grown_size; /* of the packets, and of what has been made of them */
	struct error *error;		 /* the first; nothing is added after it */
};

static inline struct record record_at(int64_t time_ns, uint32_t schema)
{
	return (struct record){time_ns, {schema, ID_UNKNOWN, ID_UNKNOWN, ID_UNKNOWN}};
}

/* Starts a payload, in the member of that name. */
static inline byte_vector *records_begin(struct records *records)
{
	records->payload.count = 0;
	return &records->payload;
}

/* The schema of this name, which is made the first time: of messages with this layout, or else left to the caller. */
uint32_t records_schema(struct records *records, const char *name, const char *layout);
/* A few bytes can refer to a long text, again and again. Sets the error when that has gone too far. */
void records_grow(struct records *records, uint64_t size);
void records_add(struct records *records, struct record record, struct bytes payload);
void records_add_message(struct records *records, struct record record, struct bytes message);
/* Of the event `counter`. The value is a varint or a real number, and the track tells namesakes apart. */
void records_add_counter(struct records *records, struct record record, struct bytes name,
			 const struct wire_field *value, struct bytes unit, uint64_t track);
/* Of the event `log`. The priority is Android's number. */
void records_add_log(struct records *records, struct record record, uint64_t priority, struct bytes tag,
		     struct bytes message, const char *buffer);
void records_free(struct records *records);
