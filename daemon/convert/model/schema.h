/* A schema is a kind of event: its name, its role, what its weight measures, and how to get its fields out of a
 * payload. An event carries only the id of its schema, and its fields are decoded when a stage asks for them. */
#pragma once

#include "base/processor/processor.h"
#include "base/vector.h"
#include "convert/model/event.h"

/* Fields that tell of the event itself, and are not among its arguments. */
#define META_PREFIX "meta."

enum value_kind {
	VALUE_NULL,
	VALUE_UNSIGNED,
	VALUE_SIGNED,
	VALUE_POINTER,
	VALUE_HEX, /* shown as a pointer is */
	VALUE_BOOLEAN,
	VALUE_TEXT,
	VALUE_ARRAY,
	VALUE_JSON, /* a real number, a structure, or an array of anything */
};

struct value {
	enum value_kind kind;
	uint64_t number;    /* with its sign extended */
	struct bytes bytes; /* the text, the array's elements, or what a number means */
	enum value_kind element_kind;
	uint16_t element_width;
	bool is_big_endian;
};

/* Appends what a number means, such as the names of its flags, or nothing. */
typedef void value_explainer(byte_vector *out, struct value value, const struct event *event,
			     const struct processor *processor);

/* The fields of a wait that come from its facts, and not from its payload. */
enum wait_field {
	WAIT_FIELD_NONE,
	WAIT_FIELD_WAKE,
	WAIT_FIELD_PID,
	WAIT_FIELD_TID,
	WAIT_FIELD_NAME,
	WAIT_FIELD_RUNNABLE
};

struct field {
	char *name;
	enum value_kind kind;	  /* of its values, unless they are null */
	value_explainer *explain; /* or NULL */
	bool is_result;		  /* of the call that the event enters, and so not in the payload */
	bool is_meta;		  /* its name starts with META_PREFIX */
	bool is_hidden;		  /* from lists of events */
	bool is_optional;	  /* text leaves it out where it is null */
	const char *counter_unit; /* set, if only to "", for a field whose values are a counter's */
	enum wait_field of_wait;
};

enum weight_kind { WEIGHT_NONE, WEIGHT_CPU_NS, WEIGHT_DELAY_NS, WEIGHT_COUNT, WEIGHT_BYTES };
/* Counts with fractions are kept as whole thousandths, millionths or billionths. */
enum { DECIMALS_STEP = 3, DECIMALS_MAX = 9 };

/* What an event means, whatever its source calls it. */
enum event_role {
	ROLE_PLAIN,
	ROLE_SAMPLE,
	ROLE_SWITCH,	    /* the scheduler gives a CPU to another thread: see scheduler.h */
	ROLE_SWITCH_RECORD, /* its thread leaves a CPU if the field `out` is true, and else comes onto one */
	ROLE_WAKEUP,
	ROLE_LOSS,	 /* records were lost here */
	ROLE_SLICE_MARK, /* the slices of its partner are derived from it */
	/* Those from here on have durations. */
	ROLE_CALL_ENTER,
	ROLE_CALL_EXIT,
	ROLE_OPERATION, /* a function's call or a disk request, as one record */
	ROLE_OFF_CPU,
	ROLE_SLICE, /* see slice.h */
	ROLE_SPAN,  /* from one event of a thread to another: see --span */
	ROLE_ROW,   /* of the table that is being made */
};

struct schema {
	char *name;
	enum weight_kind weight;
	uint64_t period;       /* the weight that a record is meant to have, or 0 */
	uint64_t record_count; /* known before the first event flows */
	/* Calls have their roles only where the source has both ends. */
	enum event_role role;
	uint32_t partner; /* the other end's schema */
	const char *call; /* its name, as the end of the event's; NULL for other events */

	/* It is not among the source's records, and a view must ask for it: what perf notes beside its samples, or what
	 * tracectl has derived. */
	bool is_extra, is_derived;
	bool counts_exits;   /* in a profile of system calls: it is one's exit */
	bool fills_profiles; /* though derived, since its source has little else to show */
	uint32_t carrier;    /* the schema, plus one, in whose payload its events came; or 0 */
	char *kernel_format; /* a tracefs format that is true of its payloads as they are; or NULL */

	uint32_t weight_name;	 /* the id of a string, where the source has a name for the weight; or 0 */
	uint8_t weight_decimals; /* for counts with fractions: with 3, a weight of 10500 stands for 10.5 */

	bool has_wakers;       /* it is of waits, whose facts say what ended them */
	bool lacks_some_waits; /* that a filter has left out, so that the sampled ones do not stand for all */

	bool has_walked_stacks; /* another tool has walked them, and they stay as they are */
	bool is_tracepoint;	/* kernel stacks start inside the tracer */
	bool has_callers;	/* user stacks are meant to be whole */
	bool has_stack_top;	/* some of its stacks are is_top_only */

	uint32_t stack_copy_size; /* that another tool was asked for; or 0 */

	VECTOR(struct field) fields;
	struct value (*read_field)(const struct schema *schema, const struct event *event, uint32_t field);
	void (*free_decoder)(void *decoder);
	void *decoder;

	/* These are set only in a stream's copy. */
	bool is_selected;
	bool is_uncounted;     /* it only adds weight to a view that has not asked for it */
	bool is_stored;	       /* though it is not selected, it goes into bundles */
	bool has_field_weight; /* it has the field that --weight names */
	bool is_cut_to_view;   /* its span is cut to the selected time */
};

typedef VECTOR(struct schema) schema_vector;

/* Gives a schema of waits the fields that tell of the wake. */
void schema_add_wakers(struct schema *schema);
struct value wait_facts_read(const struct wait_facts *wait, enum wait_field field);

static inline struct value schema_read(const struct schema *schema, const struct event *event, uint32_t field)
{
	if (schema->fields.items[field].of_wait)
		return wait_facts_read(event->wait, schema->fields.items[field].of_wait);
	if (schema->fields.items[field].is_result)
		return (struct value){event->span.has_result ? VALUE_SIGNED : VALUE_NULL, event->span.result};
	return schema->read_field(schema, event, field);
}

/* Null where the schema lacks that field. */
static inline struct value schema_read_named(const struct schema *schema, const struct event *event, const char *name)
{
	vector_for_each(field, &schema->fields)
		if (!strcmp(field->name, name))
			return schema_read(schema, event, field - schema->fields.items);
	return (struct value){VALUE_NULL};
}

static inline uint64_t decimals_divisor(unsigned decimals)
{
	uint64_t divisor = 1;

	while (decimals--)
		divisor *= 10;
	return divisor;
}

/* A view of counts takes the weight away, and its fractions with it. */
static inline uint8_t schema_decimals(const struct schema *schema)
{
	return schema->weight ? schema->weight_decimals : 0;
}

static inline bool weight_is_time(enum weight_kind weight)
{
	return weight == WEIGHT_CPU_NS || weight == WEIGHT_DELAY_NS;
}

/* A time range takes the event if it holds this moment. */
static inline int64_t event_selection_time(const struct schema *schema, const struct event *event)
{
	if (event->wait && event->wait->is_sampled)
		return event->wait->tick_ns;
	return schema->role == ROLE_SLICE || schema->role == ROLE_SPAN ? event->span.start_ns : event->time_ns;
}

/* Whether its weight is all of its span, so that a time range can take a part of it. A slice or a --span weighs only
 * what its children leave, and a sampled wait stands for a time that is longer than its own. */
static inline bool event_weighs_its_span(const struct schema *schema, const struct event *event)
{
	return schema->weight == WEIGHT_DELAY_NS && event->span.state && schema->role != ROLE_SLICE &&
	       schema->role != ROLE_SPAN && !(event->wait && event->wait->is_sampled);
}

static inline struct value value_if(bool is_known, enum value_kind kind, uint64_t number)
{
	return (struct value){is_known ? kind : VALUE_NULL, number};
}

/* Of a CPU, a process or a thread. */
static inline struct value value_of_id(int32_t id)
{
	return value_if(id >= 0, VALUE_UNSIGNED, id);
}

/* An integer or a pointer of 1 to 8 bytes; null where the bytes have ended. */
static inline struct value value_read(struct cursor *in, enum value_kind kind, uint32_t width)
{
	uint64_t number = cursor_integer(in, width), sign = 1ULL << (width * 8 - 1) % 64;

	return (struct value){in->overrun ? VALUE_NULL : kind, kind == VALUE_SIGNED ? (number ^ sign) - sign : number};
}

/* Says whether the event has this name, with or without a system in front, as in "sched_switch". */
static inline bool schema_is_called(const struct schema *schema, const char *name)
{
	const char *colon = strchr(schema->name, ':');

	return !strcmp(colon ? colon + 1 : schema->name, name);
}
