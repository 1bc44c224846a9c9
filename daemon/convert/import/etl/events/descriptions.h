/* Layouts from what a trace says of its own events: TraceLogging's metadata, in each record, and the descriptions that
 * merging takes from the machine's manifests. */
#pragma once

#include "convert/decode/layout.h"
#include "convert/import/etl/file/records.h"

/* Owns the tables and the names. All zeroes is an empty one. */
struct etl_descriptions {
	VECTOR(void *) memory;
	size_t field_count, event_start; /* of all events, and of those before the one that is being read */
};

struct etl_description {
	const char *provider, *event;	   /* either may be empty */
	const struct layout_field *fields; /* NULL if it is malformed or past a limit */
};

struct etl_description etl_describe_trace_logging(struct etl_descriptions *all, struct bytes metadata,
						  struct bytes provider_traits);
/* The bytes are a TRACE_EVENT_INFO. The key has no pointer size. */
struct etl_key etl_event_info_key(struct bytes info);
struct etl_description etl_describe_event_info(struct etl_descriptions *all, struct bytes info);
void etl_descriptions_free(struct etl_descriptions *all);

/* For the readers of both forms. */
enum { DESCRIPTION_DEPTH_MAX = 8, DESCRIPTION_NAME_SIZE_MAX = 512 };

const char *etl_descriptions_keep_name(struct etl_descriptions *all, struct bytes name);
/* Zeroed fields with an end behind them, or NULL past a limit. */
struct layout_field *etl_descriptions_new_table(struct etl_descriptions *all, size_t count);
/* By the numbers that both forms have for a value's encoding; LAYOUT_END for one that is unknown. */
enum layout_type etl_type_of_encoding(uint16_t encoding);
/* Makes the field an array of what it was. */
bool etl_descriptions_make_array(struct etl_descriptions *all, struct layout_field *field, enum layout_type type,
				 uint16_t count);

enum etl_encoding {
	IN_TEXT16 = 1,
	IN_TEXT8,
	IN_U8 = 4,
	IN_U16 = 6,
	IN_U32 = 8,
	IN_BINARY = 14,
	IN_SIZED_TEXT8 = 23,
	IN_STRUCTURE,
};
