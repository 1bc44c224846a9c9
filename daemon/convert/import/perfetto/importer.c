/* Reads Perfetto's traces, as Android, Chrome and its SDK write them. A trace is a row of protobuf packets, out of
 * order of time, and a packet needs the state that earlier ones of its writer left. So the packets are read once, in
 * the file's order, into records that stand alone. Those are sorted, on disk if need be, and become events. */
#include "convert/import/perfetto/kernel/atrace.h"
#include "convert/import/perfetto/packets.h"
#include "convert/source/recording.h"
#include "convert/source/text_input.h"

struct perfetto {
	struct stage identifier; /* gets the slices, and passes them on with their tasks */
	struct source *source;
	struct packets packets;
	struct track_decoder decoder;
	struct slices slices;
};

/* A packet's tag is a line feed, so text that starts with a blank line can pass for one. */
static bool recognises(const struct input *input)
{
	return text_count_control_bytes(input->content) && packets_start(input->content);
}

static struct error *open_perfetto(const struct input *input, struct source *source, void **out)
{
	struct perfetto *perfetto = *out = NEW(struct perfetto);
	struct packets *packets = &perfetto->packets;

	recording_begin(source, "perfetto");
	source->trace.advice.on_missing_pids = " of those; the data source linux.process_stats says it";
	perfetto->source = source;
	packets_init(packets, source);
	perfetto->decoder = (struct track_decoder){&source->pool, &packets->tracks, &packets->descriptors};
	track_decoder_attach(&perfetto->decoder, source_schema(&source->trace, SCHEMA_TRACK_EVENT));
	slices_init(&perfetto->slices, source, &packets->descriptors);
	return packets_read(packets, input->content);
}

static struct error *identify_task(void *context, struct event *event)
{
	struct perfetto *perfetto = context;

	tasks_identify(&perfetto->packets.tasks, event);
	return stage_pass(perfetto, event);
}

static struct error *deliver(void *context, int64_t clock_ns, struct bytes bytes)
{
	struct perfetto *perfetto = context;
	struct packets *packets = &perfetto->packets;
	struct source *source = perfetto->source;
	int64_t time_ns = MIN(MAX(clock_ns - source->trace.clock_origin_ns, 0), source->trace.duration_ns);
	bool wants_slices = source->wanted && source->wanted->items[SCHEMA_SLICE].is_selected, is_mark;
	struct cursor in = cursor_over(bytes);
	struct record_head head;
	struct track_record record;
	struct slice_mark mark;

	cursor_read(&in, &head, sizeof(head));
	if (head.schema == RECORD_OF_TASK) {
		tasks_apply(&packets->tasks, time_ns, cursor_rest(&in));
		return NULL;
	}
	struct event event = {.time_ns = time_ns,
			      .schema = head.schema,
			      .cpu = head.cpu,
			      .pid = head.pid,
			      .tid = head.tid,
			      .count = 1,
			      .payload = cursor_rest(&in),
			      .wake = head.wake};

	if (head.schema == SCHEMA_TRACK_EVENT) {
		is_mark = track_record_read(&perfetto->decoder, &event, &record, &mark);
		event.raw_stack.frames = call_stacks_frames(&packets->stacks, record.stack);
	} else {
		ftrace_follow_tasks(&packets->ftrace, &event);
		samples_complete(&packets->samples, &event);
		struct bytes text = wants_slices ? ftrace_marker_text(&packets->ftrace, &event) : (struct bytes){0};

		is_mark = text.size && atrace_read_mark(&source->pool, event.tid, text, &mark);
	}
	event.is_slice_mark = is_mark && wants_slices;
	TRY(identify_task(perfetto, &event));
	return event.is_slice_mark ? slices_take(&perfetto->slices, time_ns, &mark) : NULL;
}

static struct error *run(void *state, struct stage *sink)
{
	static const struct stage_methods methods = {.add = identify_task};
	struct perfetto *perfetto = state;

	perfetto->identifier = (struct stage){&methods, sink};
	perfetto->slices.sink = &perfetto->identifier;
	tasks_start(&perfetto->packets.tasks, sink);
	TRY(spill_replay(&perfetto->packets.records.spill, (struct spill_receiver){deliver, perfetto}));
	return slices_finish(&perfetto->slices);
}

static void free_perfetto(void *state)
{
	struct perfetto *perfetto = state;

	slices_free(&perfetto->slices);
	vector_free(&perfetto->decoder.text);
	packets_free(&perfetto->packets);
	free(perfetto);
}

const struct importer perfetto_importer = {
	.name = "Perfetto", .recognises = recognises, .open = open_perfetto, .run = run, .free = free_perfetto};
