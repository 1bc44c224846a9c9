#include "convert/decode/call_spans.h"

#include "convert/model/recording.h"

struct entered_call {
	bool is_open;
	uint32_t schema;
	int64_t start_ns;
	uint64_t loss_count;
};

void call_spans_add(struct call_spans *spans, const struct trace *trace, struct event *event)
{
	const struct schema *schema = &trace->schemas.items[event->schema];

	spans->loss_count += schema_tells_of_loss(schema);
	if ((schema->role != ROLE_CALL_ENTER && schema->role != ROLE_CALL_EXIT) || event->tid == ID_UNKNOWN)
		return;
	struct entered_call *call = vector_slot(&spans->calls, intern(&spans->tids, &event->tid, sizeof(event->tid)));

	if (schema->role == ROLE_CALL_EXIT && call->is_open && call->schema == schema->partner &&
	    call->loss_count == spans->loss_count && call->start_ns <= event->time_ns)
		event->span = (struct span){SPAN_WHOLE, true, call->start_ns, event->time_ns - call->start_ns,
					    .result = (int64_t)schema_read(schema, event, 0).number};
	*call = (struct entered_call){schema->role == ROLE_CALL_ENTER, event->schema, event->time_ns,
				      spans->loss_count};
}

void call_spans_free(struct call_spans *spans)
{
	intern_table_free(&spans->tids);
	vector_free(&spans->calls);
}
