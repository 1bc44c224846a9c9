/* The kinds of record in a trace: what each is called, how it is laid out, and what it means to the importer. */
#pragma once

#include "convert/decode/clr/clr_events.h"
#include "convert/import/etl/events/descriptions.h"
#include "convert/import/etl/events/known_events.h"
#include "convert/source/source.h"

enum { ETL_NO_OFFSET = UINT16_MAX };

struct etl_kind {
	struct etl_key key;
	char *name; /* NULL while nothing has described it */
	struct layout layout;
	enum etl_role role;
	enum clr_provider clr_provider;
	enum clr_role clr_role;
	bool is_of_kernel;		 /* and so may have its stack in other records */
	uint16_t pid_offset, tid_offset; /* where the payload says whom it is about */
	uint64_t count;
	uint32_t schema;
};

/* All zeroes is an empty table. */
struct etl_kinds {
	MAP(struct etl_kind) kinds;
	MAP(struct etl_description) described; /* by merging */
	struct etl_descriptions descriptions;
	byte_vector long_key;
	struct value_list values;
};

/* Adds it if it is new, which moves the others. */
struct etl_kind *etl_kinds_find(struct etl_kinds *kinds, const struct etl_record *record);
/* For ETL_DESCRIPTION. */
void etl_kinds_note_description(struct etl_kinds *kinds, struct bytes payload);
/* Gives each kind that has none its schema. */
void etl_kinds_add_schemas(struct etl_kinds *kinds, struct trace *trace);
void etl_kinds_free(struct etl_kinds *kinds);

/* A decoded payload. It lasts until the next is read. */
struct etl_fields {
	const struct layout *layout;
	const struct value_list *values;
};

struct etl_fields etl_fields_read(struct etl_kinds *kinds, const struct etl_kind *kind, struct bytes payload);
/* Null if the version or the payload lacks it. */
struct value etl_field(struct etl_fields fields, const char *name);
