#include "convert/import/spool/records.h"

#include "base/clock.h"
#include "base/python.h"
#include "convert/decode/tracefs.h"
#include "convert/import/spool/file_names.h"
#include "convert/source/recording.h"
#include "spool/repeats.h"
#include "spool/segment.h"

_Static_assert(EVENT_STRING_ABSENT == RECORD_STRING_UNREAD, "strings pass unchanged");

static struct value read_period(const struct schema *schema, const struct event *event, uint32_t field)
{
	return (struct value){VALUE_UNSIGNED, event->weight};
}

static struct error *read_schema(struct schema *schema, const json_t *opening, const json_t *event)
{
	const char *kind = json_get_string(event, "kind", "");
	int64_t frequency_hz = json_get_integer(opening, "frequency_hz");
	AUTO_STRINGS string_vector string_fields = {0};

	schema->name = string_copy(json_get_string(event, "name", ""));
	schema->is_tracepoint = strcmp(kind, "sampled") != 0;
	if (schema->is_tracepoint) {
		json_get_strings(event, "strings", &string_fields);
		TRY(tracefs_decoder_attach(schema, json_get_string(event, "format", ""), &string_fields));
	}
	if (STRING_IS_ONE_OF(kind, "probe", "operation"))
		tracefs_decoder_use_null_mask(schema);
	if (!strcmp(kind, "operation")) {
		schema->role = ROLE_OPERATION;
		schema->weight = WEIGHT_DELAY_NS;
	}
	if (!strcmp(kind, "off-cpu")) {
		schema->role = ROLE_OFF_CPU;
		schema->weight = WEIGHT_DELAY_NS;
	}
	if (schema->is_tracepoint)
		return NULL;
	schema->weight = strcmp(json_get_string(event, "unit", ""), "nanoseconds") != 0 ? WEIGHT_COUNT : WEIGHT_CPU_NS;
	if (schema->weight == WEIGHT_CPU_NS && frequency_hz > 0)
		schema->period = NS_PER_SECOND / frequency_hz;
	vector_push(&schema->fields, {string_copy("period"), VALUE_UNSIGNED});
	schema->read_field = read_period;
	return NULL;
}

struct stack_mode_facts records_read_stack_mode(const json_t *opening)
{
	const char *stacks = json_get_string(opening, "stacks", "");
	bool copies_tops = !json_object_get(opening, "version") && !strcmp(stacks, "auto");

	return (struct stack_mode_facts){
		.is_leaf_only = !strcmp(stacks, "none"),
		.has_tops_of_tracepoints = copies_tops,
		.has_tops_of_samples =
			copies_tops && json_get_integer(opening, "frequency_hz") > FULL_COPY_FREQUENCY_MAX_HZ,
	};
}

/* A tracepoint's number, which comes before its fields, may differ from boot to boot. */
static uint32_t identify(struct intern_table *keys, const json_t *event)
{
	const char *format = json_get_string(event, "format", "");
	AUTO_FREE char *key =
		string_format("%s\n%s", json_get_string(event, "name", ""), strstr(format, "format:") ?: format);

	return intern(keys, key, strlen(key));
}

struct error *records_read_opening(struct trace *trace, const json_t *opening, struct intern_table *keys,
				   id_vector *schemas)
{
	const char *processor = json_get_string(opening, "processor", "");
	const json_t *events = json_object_get(opening, "events");
	struct stack_mode_facts mode = records_read_stack_mode(opening);

	trace->processor = !strcmp(processor, processor_arm64.name) ? &processor_arm64 : &processor_x86_64;
	if (strcmp(processor, trace->processor->name) != 0)
		return error_new(
			"it was captured on a processor that this tracectl does not know, '%s'; use a newer one",
			processor);
	if (json_array_size(events) > SPOOL_EVENTS_MAX)
		return error_new("it lists more than %d events", SPOOL_EVENTS_MAX);
	trace->address_bits = json_get_integer(opening, "address_bits");
	for (size_t index = 0; index < json_array_size(events); index++) {
		uint32_t id = identify(keys, json_array_get(events, index));
		struct schema *schema = vector_slot(&trace->schemas, id);
		struct error *error = schema->name ? NULL : read_schema(schema, opening, json_array_get(events, index));

		if (error)
			return error_wrap(error, "%s", schema->name);
		if (schema->role == ROLE_OFF_CPU && json_object_get(opening, "version"))
			schema_add_wakers(schema);
		if (schema->call && schema->is_tracepoint)
			file_names_attach(schema,
					  json_array_size(json_object_get(json_array_get(events, index), "files")));
		schema->lacks_some_waits |= json_get_boolean(json_array_get(events, index), "filtered");
		schema->is_extra |=
			schema->role == ROLE_OFF_CPU && json_get_boolean(json_array_get(events, index), "on_request");
		schema->has_callers |= !mode.is_leaf_only;
		schema->has_stack_top |= stack_mode_is_top_only(mode, schema);
		vector_push(schemas, id);
	}
	return NULL;
}

static struct bytes take_padded(struct cursor *in, size_t size)
{
	struct bytes taken = cursor_take(in, size);

	cursor_take(in, ALIGN_8(size) - size);
	return taken;
}

static void read_runtime_frames(struct cursor *in, struct raw_stack *stack)
{
	struct runtime_frames head = {0};

	cursor_read(in, &head, sizeof(head));
	struct bytes frames = cursor_take_array(in, head.count, sizeof(uint64_t));

	if (head.runtime == RUNTIME_PYTHON && head.count <= PYTHON_FRAMES_MAX) {
		stack->python_frames = frames;
		stack->is_python_cut = head.is_cut;
	}
}

bool records_read_event(const uint8_t *chunk, struct bytes record, struct event_record *header, struct event *out)
{
	struct cursor in = cursor_over(record);
	struct raw_stack *stack = &out->raw_stack;
	struct bytes user_stack;

	cursor_read(&in, header, sizeof(*header));
	*out = (struct event){
		.schema = header->event, .count = 1, .cpu = header->cpu, .pid = header->pid, .tid = header->tid};
	out->is_foreign = header->flags & RECORD_FOREIGN;
	out->wake = (header->flags >> RECORD_WAKE_KIND_SHIFT) % WAKE_KINDS;
	out->payload = take_padded(&in, header->payload_size);
	out->strings = take_padded(&in, header->strings_size);
	if (header->flags & RECORD_HAS_COMM)
		out->comm = bytes_until_nul(cursor_take(&in, RECORD_COMM_SIZE));
	stack->kernel_frames = cursor_take(&in, header->kernel_frame_count * sizeof(uint64_t));
	if (header->flags & RECORD_HAS_RUNTIME_FRAMES)
		read_runtime_frames(&in, stack);
	if (in.overrun || !repeats_find_stack(chunk, record, &user_stack))
		return false;
	in = cursor_over(user_stack);
	stack->user_frames = cursor_take(&in, header->user_frame_count * sizeof(uint64_t));
	stack->is_cut = header->flags & RECORD_STACK_CUT;
	stack->is_shed = header->flags & RECORD_STACK_SHED;
	if (header->flags & RECORD_HAS_REGISTERS) {
		stack->register_mask = cursor_u64(&in);
		stack->registers = cursor_take(&in, __builtin_popcountll(stack->register_mask) * sizeof(uint64_t));
		stack->memory = cursor_take(&in, in.left);
		stack->is_sparse = header->flags & RECORD_STACK_REDUCED;
	}
	return !in.overrun;
}

static void read_operation(struct event *event)
{
	struct cursor start = cursor_over(event->payload);
	struct cursor end = cursor_at(event->payload, event->payload.size - sizeof(uint64_t));
	uint64_t flags = cursor_u64(&start), duration_ns = cursor_u64(&end);

	if (end.overrun || flags & OPERATION_IS_UNTIMED)
		return;
	event->weight = duration_ns;
	event->span = (struct span){.state = flags & OPERATION_IS_CLIPPED ? SPAN_CLIPPED : SPAN_WHOLE,
				    .start_ns = event->time_ns,
				    .duration_ns = duration_ns};
}

void records_read_weight(const struct schema *schema, struct event *event)
{
	struct cursor in = cursor_over(event->payload);
	struct exit_payload exit;

	if (schema->role == ROLE_OPERATION) {
		read_operation(event);
		return;
	}
	if (!schema->is_tracepoint)
		event->weight = cursor_u64(&in);
	else if (schema->role == ROLE_CALL_EXIT && cursor_read(&in, &exit, sizeof(exit)))
		event->span = (struct span){.state = SPAN_WHOLE,
					    .has_result = true,
					    .duration_ns = exit.duration_ns,
					    .blocked_ns = exit.blocked_ns,
					    .result = exit.result};
	event->span.start_ns = (int64_t)(event->time_ns - event->span.duration_ns);
}

static void set_futex(struct wait_facts *facts, struct futex_arguments futex)
{
	facts->futex_address = futex.address;
	facts->futex_operation = futex.operation;
	facts->futex_value = futex.value;
}

void records_read_wait(uint16_t flags, struct event *event, struct wait_facts *facts)
{
	struct cursor in = cursor_over(event->payload);
	struct wake_payload wake = {0};
	struct wait_payload wait = {0};

	event->count = !(flags & RECORD_AUXILIARY);
	if (flags & RECORD_WAKE) {
		cursor_read(&in, &wake, sizeof(wake));
		*facts = (struct wait_facts){.part = WAIT_WAKE,
					     .waker_pid = ID_UNKNOWN,
					     .waker_tid = ID_UNKNOWN,
					     .woken_tid = (int32_t)wake.woken_tid};
		set_futex(facts, wake.futex);
		event->wait = facts;
		return;
	}
	bool is_whole = in.left >= sizeof(wait);

	if (!cursor_read(&in, &wait, is_whole ? sizeof(wait) : offsetof(struct wait_payload, runnable_ns)))
		return;
	event->weight = wait.weight_ns ?: wait.duration_ns;
	event->span = span_of_wait(wait.is_clipped ? SPAN_CLIPPED : SPAN_WHOLE,
				   (int64_t)(event->time_ns - wait.duration_ns), wait.duration_ns);
	if (!is_whole)
		return;
	*facts = (struct wait_facts){
		.part = flags & RECORD_WAIT_NOTE ? WAIT_NOTE : WAIT_RECORD,
		.wake = wait.wake.kind < WAKE_KINDS ? wait.wake.kind : WAKE_UNKNOWN,
		.waker_pid = wait.wake.pid,
		.waker_tid = wait.wake.tid,
		.waker_name = bytes_until_nul((struct bytes){
			event->payload.data + offsetof(struct wait_payload, wake.comm), RECORD_COMM_SIZE}),
		.runnable_ns = MIN(wait.runnable_ns, wait.duration_ns),
		.preceding_ns = wait.preceding_ns,
		.omitted_ns = MIN(wait.omitted_ns, wait.preceding_ns),
		.is_sampled = wait.weight_ns,
		.tick_ns = (int64_t)(event->span.start_ns + wait.tick_ns),
		.period_ns = wait.period_us * (uint64_t)1000,
		.is_uninterruptible = wait.state == TASK_UNINTERRUPTIBLE,
	};
	set_futex(facts, wait.futex);
	event->wait = facts;
	/* The rest is for the facts alone, and no part of the event's format. */
	event->payload.size = offsetof(struct wait_payload, runnable_ns);
}

bool records_read_change(struct bytes record, struct change_record *header, struct process_change *out)
{
	static const enum process_change_kind kinds[] = {
		[CHANGE_FOUND] = PROCESS_FOUND,
		[CHANGE_FORK] = PROCESS_FORK,
		[CHANGE_EXEC] = PROCESS_EXEC,
		[CHANGE_NAME] = PROCESS_THREAD_NAME,
		[CHANGE_EXIT] = PROCESS_THREAD_EXIT,
		[CHANGE_MAP] = PROCESS_MAP,
		[CHANGE_EXECUTABLE] = PROCESS_EXECUTABLE,
		[CHANGE_COMMAND_LINE] = PROCESS_COMMAND_LINE,
		[CHANGE_KERNEL_CODE] = PROCESS_KERNEL_CODE,
		[CHANGE_CGROUP] = PROCESS_CGROUP,
		[CHANGE_REPORTS_LOST] = PROCESS_REPORTS_LOST,
		[CHANGE_RUNTIME_NOTE] = PROCESS_RUNTIME_NOTE,
	};
	struct cursor in = cursor_over(record);

	if (!cursor_read(&in, header, sizeof(*header)) || !header->kind || header->kind >= ARRAY_LENGTH(kinds))
		return false;
	in = cursor_at(record, header->text_offset);
	*out = (struct process_change){
		.kind = kinds[header->kind],
		.pid = header->pid,
		.tid = header->tid,
		.parent_pid = header->parent_pid,
		.parent_tid = header->parent_tid,
		.start = header->start,
		.end = header->end,
		.file_offset = header->file_offset,
		.text = cursor_take(&in, header->text_size),
	};
	return !in.overrun;
}
