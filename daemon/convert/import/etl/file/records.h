/* A buffer's records, behind whichever of the headers they have. */
#pragma once

#include "convert/decode/windows_values.h"

/* Times stay below this, so that they can be doubled. */
#define ETL_TICKS_MAX (INT64_MAX / 4)

enum etl_family {
	FAMILY_KERNEL,	 /* the id is a group and an opcode, a byte each */
	FAMILY_CLASSIC,	 /* the id is an opcode */
	FAMILY_MANIFEST, /* also TraceLogging */
	FAMILY_MESSAGE,	 /* of WPP */
};

/* What tells one kind of record from another. It has no padding. */
struct etl_key {
	uint8_t provider[GUID_SIZE];
	uint16_t id, version;
	uint8_t family, pointer_size;
};

struct etl_record {
	struct etl_key key;
	int64_t ticks; /* 0 if it has no time */
	int32_t pid, tid;
	struct bytes payload;
	/* From its extended data. */
	struct bytes description, provider_traits;
	struct bytes stack; /* addresses, or the key of some */
	uint8_t stack_pointer_size;
	bool has_stack_key;
};

/* False at the records' end, where the cursor has nothing left, and at a damaged record, where it then stands. */
bool etl_record_next(struct cursor *in, struct etl_record *out);
/* Appends a kernel's record without a thread. */
void etl_record_write(byte_vector *out, uint16_t id, uint16_t version, int64_t ticks, struct bytes payload);

static inline int64_t etl_ticks_read(struct cursor *in)
{
	uint64_t ticks = cursor_u64(in);

	return ticks < ETL_TICKS_MAX ? (int64_t)ticks : ETL_TICKS_MAX;
}
