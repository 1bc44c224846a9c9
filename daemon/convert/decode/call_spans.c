#include "convert/decode/call_spans.h"

struct entered_call {
	bool is_open;
	uint32_t schema;
	int64_t start_ns;
	uint64_t loss_count;
};

struct call_spans {
	struct stage stage;
	const struct trace *trace;
	MAP(struct entered_call) calls; /* by tid */
	uint64_t loss_count;
};

static struct error *add(void *self, struct event *event)
{
	struct call_spans *spans = self;
	const struct schema *schema = &spans->trace->schemas.items[event->schema];

	spans->loss_count += schema->role == ROLE_LOSS;
	if ((schema->role != ROLE_CALL_ENTER && schema->role != ROLE_CALL_EXIT) || event->tid == ID_UNKNOWN)
		return stage_pass(self, event);
	struct entered_call *call = map_slot(&spans->calls, event->tid);

	if (schema->role == ROLE_CALL_EXIT && call->is_open && call->schema == schema->partner &&
	    call->loss_count == spans->loss_count && call->start_ns <= event->time_ns)
		event->span = (struct span){SPAN_WHOLE, true, call->start_ns, event->time_ns - call->start_ns,
					    .result = (int64_t)schema_read(schema, event, 0).number};
	*call = (struct entered_call){schema->role == ROLE_CALL_ENTER, event->schema, event->time_ns,
				      spans->loss_count};
	return stage_pass(self, event);
}

static void free_spans(void *self)
{
	map_free(&((struct call_spans *)self)->calls);
}

void call_spans_append(struct stage **chain, const struct trace *trace)
{
	static const struct stage_methods methods = {.add = add, .free = free_spans};
	struct call_spans *spans = stages_append(chain, &methods, sizeof(*spans));

	spans->trace = trace;
}
