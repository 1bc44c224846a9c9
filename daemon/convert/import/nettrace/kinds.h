/* The kinds of event in a file, each with its schema. */
#pragma once

#include "convert/decode/clr/clr_events.h"
#include "convert/import/nettrace/metadata.h"
#include "convert/import/nettrace/threads.h"

/* An event whose ids have been looked up. The file may give those another meaning before the event's turn comes. */
struct nettrace_record {
	uint64_t ticks;
	struct bytes payload, labels;
	const uint8_t *activity, *related_activity; /* GUIDs, or NULL */
	struct nettrace_task task;
	int32_t cpu;
	uint32_t kind, stack;
};

typedef VECTOR(struct nettrace_record) nettrace_records;

enum { NETTRACE_SAMPLE_SCHEMA = 0 };

enum nettrace_role {
	KIND_PLAIN,
	KIND_SAMPLE,	    /* the runtime's own, of every thread */
	KIND_KERNEL_SAMPLE, /* its one field counts periods */
	KIND_SWITCH, /* it has the time at which a thread left the CPU, and its one field counts the ticks away */
	KIND_COMMAND_LINE,
	KIND_PROCESS_NAME,
	KIND_MAPPING,
	KIND_UNLOAD,
	KIND_SYMBOL,
};

struct nettrace_kind {
	struct nettrace_metadata metadata;
	const struct clr_event *runtime_event; /* or NULL */
	struct layout layout;
	size_t fixed_size;
	enum nettrace_role role;
	bool has_schema;
	uint32_t schema;
	/* What some of its records have, and what so gets a field. */
	bool has_raw, has_activities, has_labels;
	uint32_t own_field_count;
};

struct nettrace_kinds {
	struct source *source;
	const struct nettrace_header *header;
	struct intern_table store;
	MAP(struct nettrace_kind) items; /* by a version from a label, plus one, in 16 bits; and then the description */
	uint64_t misfit_count, undescribed_count; /* of records */
	byte_vector key;
};

static inline bool nettrace_kind_is_sample(const struct nettrace_kind *kind)
{
	return kind->role == KIND_SAMPLE || kind->role == KIND_KERNEL_SAMPLE;
}

void nettrace_kinds_open(struct nettrace_kinds *kinds, struct source *source, const struct nettrace_header *header);
/* The same description gives the same kind. */
struct error *nettrace_kinds_add(struct nettrace_kinds *kinds, struct bytes description, uint32_t *out);
/* Changes a kind to the one that has another version. */
struct error *nettrace_kinds_set_version(struct nettrace_kinds *kinds, uint8_t version, uint32_t *kind);
/* Counts a record in the first pass. */
struct error *nettrace_kinds_survey(struct nettrace_kinds *kinds, const struct nettrace_record *record);
void nettrace_kinds_free(struct nettrace_kinds *kinds);
