#include "convert/import/perfetto/packets.h"

#include "convert/source/recording.h"

enum {
	PACKET_FTRACE = 1,
	PACKET_PROCESS_TREE = 2,
	PACKET_CHROME_EVENTS = 5,
	PACKET_CLOCKS = 6,
	PACKET_SYSTEM = 7,
	PACKET_TIME = 8,
	PACKET_PROCESSES = 9,
	PACKET_SEQUENCE = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED = 12,
	PACKET_FLAGS = 13,
	PACKET_FTRACE_STATISTICS = 34,
	PACKET_TRACE_STATISTICS = 35,
	PACKET_LOG = 39,
	PACKET_IS_CLEARED = 41,
	PACKET_FOLLOWS_GAP = 42,
	PACKET_PROCESS = 43,
	PACKET_THREAD = 44,
	PACKET_SYSTEM_INFO = 45,
	PACKET_DEFLATED = 50,
	PACKET_GPU_COUNTERS = 52,
	PACKET_SAMPLE_STREAM = 54,
	PACKET_CLOCK = 58,
	PACKET_DEFAULTS = 59,
	PACKET_TRACK = 60,
	PACKET_SYMBOLS = 61,
	PACKET_SAMPLE = 66,
	PACKET_GPU_MEMORY = 71,
	PACKET_DESCRIPTORS = 72,
	PACKET_FRAME = 76,
	PACKET_PID = 79,
	PACKET_MACHINE = 98,
	PACKET_ZSTD = 133,
};
enum { TRACE_PACKET = 1, FLAG_IS_CLEARED = 1, FLAG_NEEDS_STATE = 2 };
enum { THREAD_TIME_US = 6, THREAD_OWN_TIME_US = 7, INFO_NAMES = 1, NAMES_RELEASE = 3, CHROME_EVENT = 1 };
enum { STATISTICS_BUFFER = 1, BUFFER_OVERWRITTEN = 3, BUFFER_DISCARDED = 18 };
enum { PACKETS_TO_RECOGNISE = 8, PACKET_SIZE_MAX = 256 << 20, REVISITED_SIZE = 1 << 20 };

struct packet {
	uint32_t kind; /* the number of the field that has its data */
	struct bytes data;
	struct bytes interned, defaults;
	uint64_t time;
	uint32_t sequence, clock, flags;
	int32_t pid;
	bool has_time, has_defaults, follows_gap, is_remote;
};

static bool parse(struct bytes message, struct packet *out)
{
	struct wire_field field = wire_begin(message);

	*out = (struct packet){.pid = ID_UNKNOWN};
	while (wire_next(&field)) {
		switch (field.number) {
		case PACKET_TIME:
			out->time = field.value;
			out->has_time = true;
			break;
		case PACKET_SEQUENCE:
			out->sequence = field.value;
			break;
		case PACKET_FLAGS:
			out->flags |= field.value;
			break;
		case PACKET_IS_CLEARED:
			out->flags |= field.value ? FLAG_IS_CLEARED : 0;
			break;
		case PACKET_FOLLOWS_GAP:
			out->follows_gap = field.value;
			break;
		case PACKET_MACHINE:
			out->is_remote = field.value;
			break;
		case PACKET_CLOCK:
			out->clock = field.value;
			break;
		case PACKET_PID:
			out->pid = MAX((int32_t)field.value, 0) ?: ID_UNKNOWN;
			break;
		case PACKET_INTERNED:
			out->interned = field.bytes;
			break;
		case PACKET_DEFAULTS:
			out->defaults = field.bytes;
			out->has_defaults = true;
			break;
		default:
			if (field.type == WIRE_BYTES) {
				out->kind = field.number;
				out->data = field.bytes;
			}
		}
	}
	return !field.in.overrun;
}

/* A pprof file starts with messages of the same number, but those hold nothing but numbers 1 and 2. */
bool packets_start(struct bytes content)
{
	struct wire_field field = wire_begin(content);
	struct packet packet;
	size_t count = 0;
	bool is_sure = false;

	for (; count < PACKETS_TO_RECOGNISE && wire_next(&field); count++) {
		if (field.number != TRACE_PACKET || field.type != WIRE_BYTES || !parse(field.bytes, &packet))
			return count > 1 && is_sure;
		is_sure |= packet.sequence || packet.has_time ||
			   (packet.kind && (packet.kind == PACKET_DEFLATED || packet.kind == PACKET_ZSTD ||
					    wire_is_whole(packet.data)));
	}
	if (count || content.size < INPUT_START_SIZE || *content.data != (TRACE_PACKET << 3 | WIRE_BYTES))
		return is_sure;
	struct cursor in = cursor_at(content, 1);

	return cursor_varint(&in) > in.left && cursor_varint(&in) % 8 <= WIRE_BYTES;
}

void packets_init(struct packets *packets, struct source *source)
{
	static const char *const names[FIXED_SCHEMA_COUNT] = {"cpu-sample", "slice", "track-event"};
	struct records *records = &packets->records;
	struct clocks *clocks = &packets->clocks;

	*packets = (struct packets){
		.records = {source, {source}},
		.tasks = {records, &source->pool},
		.tracks = {&packets->tasks},
		.stacks = {&source->pool},
		.ftrace = {records, clocks, &packets->tasks},
		.track_events = {records, clocks, &packets->tracks, &packets->stacks},
		.samples = {records, clocks, &packets->tasks, &packets->stacks},
		.system = {records, clocks, &packets->tasks},
	};
	for (size_t index = 0; index < FIXED_SCHEMA_COUNT; index++)
		records_schema(records, names[index], NULL);
	samples_describe(source_schema(&source->trace, SCHEMA_SAMPLE));
	descriptors_init(&packets->descriptors);
}

/* Those with a name describe the trace, and hold no events. */
static void add_other(struct packets *packets, int64_t time_ns, const struct packet *packet)
{
	static const char *const names[] = {
		[5] = "chrome_metadata",    [33] = "trace_config",    [36] = "synchronization_marker",
		[45] = "system_info",	    [46] = "trigger",	      [47] = "packages_list",
		[48] = "chrome_metadata",   [51] = "chrome_metadata", [67] = "cpu_info",
		[69] = "service_event",	    [78] = "ui_state",	      [83] = "game_interventions",
		[86] = "system_properties", [89] = "trace_uuid",      [90] = "range_of_interest",
		[109] = "trigger",	    [113] = "trigger",	      [124] = "trace_provenance",
		[126] = "trace_attributes", [128] = "gpu_info"};
	struct records *records = &packets->records;
	bool is_known = packet->kind < ARRAY_LENGTH(names) && names[packet->kind] &&
			(packet->kind != PACKET_CHROME_EVENTS || !wire_find(packet->data, CHROME_EVENT).number);
	AUTO_FREE char *by_number = is_known ? NULL : string_format("packet-%u", packet->kind);
	uint32_t schema = records_schema(records, by_number ?: names[packet->kind], "usize");

	packets->unknown_count += !is_known;
	source_schema(&records->source->trace, schema)->is_extra = true;
	wire_append_number(records_begin(records), 1, packet->data.size);
	records_add(records, record_at(time_ns, schema), vector_bytes(&records->payload));
}

static void read_thread(struct packets *packets, struct sequence *sequence, int64_t time_ns, struct bytes descriptor)
{
	struct track thread = tracks_read_thread(&packets->tracks, time_ns, descriptor);

	sequence->has_thread = true;
	sequence->pid = thread.pid;
	sequence->tid = thread.tid;
	sequence->time_us = wire_number(descriptor, THREAD_TIME_US);
	sequence->thread_time_us = wire_number(descriptor, THREAD_OWN_TIME_US);
}

/* Each counts from the trace's start. */
static void read_statistics(struct packets *packets, struct bytes statistics)
{
	uint64_t count = 0;

	for (struct wire_field field = wire_begin(statistics); wire_next_of(&field, STATISTICS_BUFFER);)
		count += wire_number(field.bytes, BUFFER_OVERWRITTEN) + wire_number(field.bytes, BUFFER_DISCARDED);
	packets->lost_chunk_count = MAX(packets->lost_chunk_count, count);
}

static void read_system_info(struct source *source, struct bytes info)
{
	AUTO_FREE char *release = text_clean(wire_bytes(wire_bytes(info, INFO_NAMES), NAMES_RELEASE), TEXT_TERMINAL);

	if (*release)
		json_set_string(source->description, "kernel", release);
}

static void read_data(struct packets *packets, struct sequence *sequence, const struct packet *packet)
{
	static void (*const polled[])(struct system *, int64_t,
				      struct bytes) = {[PACKET_SYSTEM] = system_read_statistics,
						       [PACKET_PROCESSES] = system_read_processes,
						       [PACKET_LOG] = system_read_log,
						       [PACKET_GPU_MEMORY] = system_read_gpu_memory,
						       [PACKET_FRAME] = system_read_frame};
	struct bytes data = packet->data;
	int64_t time_ns = packets->last_time_ns;

	switch (packet->kind) {
	case 0:
	case PACKET_CLOCKS:
		break;
	case PACKET_TRACK_EVENT:
		track_events_read(
			&packets->track_events, sequence,
			(struct record){packet->has_time ? time_ns : -1, {0, ID_UNKNOWN, packet->pid, ID_UNKNOWN}},
			data);
		break;
	case PACKET_FTRACE:
		ftrace_read_bundle(&packets->ftrace, sequence, data);
		break;
	case PACKET_FTRACE_STATISTICS:
		ftrace_read_statistics(&packets->ftrace, data);
		break;
	case PACKET_TRACE_STATISTICS:
		read_statistics(packets, data);
		break;
	case PACKET_TRACK:
		tracks_read_descriptor(&packets->tracks, time_ns, data);
		break;
	case PACKET_THREAD:
		read_thread(packets, sequence, time_ns, data);
		break;
	case PACKET_PROCESS:
		tasks_read_process(&packets->tasks, time_ns, data);
		break;
	case PACKET_PROCESS_TREE:
		tasks_read_tree(&packets->tasks, time_ns, data);
		break;
	case PACKET_SAMPLE:
		samples_read_perf(&packets->samples, sequence, time_ns, data);
		break;
	case PACKET_SAMPLE_STREAM:
		samples_read_stream(&packets->samples, sequence, data);
		break;
	case PACKET_GPU_COUNTERS:
		system_read_gpu_counters(&packets->system, sequence, time_ns, data);
		break;
	case PACKET_SYMBOLS:
		call_stacks_read_symbols(&packets->stacks, data);
		break;
	case PACKET_DESCRIPTORS:
		descriptors_read(&packets->descriptors, data);
		break;
	default:
		if (packet->kind == PACKET_SYSTEM_INFO)
			read_system_info(packets->records.source, data);
		if (packet->kind < ARRAY_LENGTH(polled) && polled[packet->kind])
			polled[packet->kind](&packets->system, time_ns, data);
		else
			add_other(packets, time_ns, packet);
	}
}

static void read_packet(struct packets *packets, const struct packet *packet)
{
	struct sequence *sequence = map_slot(&packets->sequences, packet->sequence);

	/* A sequence's first packet is marked too. */
	packets->gap_count += packet->follows_gap && sequence->is_begun;
	packets->remote_count += packet->is_remote;
	if (packet->follows_gap && sequence->has_kernel_events)
		map_free(&packets->ftrace.compact.running);
	sequence->has_kernel_events |= packet->kind == PACKET_FTRACE;
	sequence->is_begun = true;
	sequence->is_broken |= packet->follows_gap;
	if (packet->flags & FLAG_IS_CLEARED)
		sequence_clear(sequence);
	if (sequence->is_broken && (packet->flags & FLAG_NEEDS_STATE || sequence->clock)) {
		packets->stateless_count++;
		return;
	}
	if (packet->has_defaults)
		sequence_read_defaults(sequence, packet->defaults);
	if (packet->interned.size)
		sequence_read_interned(sequence, packet->interned);
	if (packet->kind == PACKET_CLOCKS)
		clocks_read_snapshot(&packets->clocks, packet->sequence, packet->data);
	else if (packet->has_time)
		packets->last_time_ns = clocks_convert(&packets->clocks, packet->sequence,
						       packet->clock ?: sequence->clock, packet->time);
	sequence->fetched_size = 0;
	read_data(packets, sequence, packet);
	records_grow(&packets->records, sequence->fetched_size);
	packets->records.malformed_count += sequence->fetched_size > SEQUENCE_FETCHED_MAX;
}

static size_t read_run(struct packets *packets, struct bytes content, bool is_unpacked);

static void read_compressed(struct packets *packets, struct bytes packed)
{
	AUTO_VECTOR byte_vector content = {0};
	bool is_whole = input_unpack_part(packed, PACKET_SIZE_MAX, &content);

	packets->packed_size += packed.size;
	packets->unpacked_size += content.count;
	packets->records.input_size += content.count;
	packets->records.error = input_check_expansion(packets->packed_size, packets->unpacked_size);
	is_whole &= read_run(packets, vector_bytes(&content), true) == content.count;
	packets->damaged_count += !is_whole;
}

/* Gives the size of the whole packets. */
static size_t read_run(struct packets *packets, struct bytes content, bool is_unpacked)
{
	struct wire_field field = wire_begin(content);
	size_t size = 0, released = 0;
	struct packet packet;

	for (; !packets->records.error && wire_next(&field) && field.number == TRACE_PACKET && field.type == WIRE_BYTES;
	     size = content.size - field.in.left) {
		if (field.bytes.size > PACKET_SIZE_MAX || !parse(field.bytes, &packet))
			packets->damaged_count++;
		else if ((packet.kind == PACKET_DEFLATED || packet.kind == PACKET_ZSTD) && !is_unpacked)
			read_compressed(packets, packet.data);
		else
			read_packet(packets, &packet);
		if (!is_unpacked)
			input_release_behind(content, &released, content.data + size, REVISITED_SIZE);
	}
	return size;
}

static void describe_losses(struct packets *packets)
{
	struct source *source = packets->records.source;
	struct diagnostics *diagnostics = &source->diagnostics;
	uint64_t missing_count = 0;

	vector_for_each(sequence, &packets->sequences)
		missing_count += sequence->missing_count;
	ftrace_describe_losses(&packets->ftrace);
	recording_count_lost(source, "log", packets->system.lost_log_count);
	recording_count(source, "unknown_records",
			packets->unknown_count + packets->damaged_count + packets->stateless_count +
				packets->system.unread_count + packets->track_events.untimed_count +
				packets->samples.skipped_count + packets->samples.untimed_count);
	recording_count(source, "undecoded_records", packets->records.malformed_count);
	diagnostics_count_gap(diagnostics, "it lacks", packets->lost_chunk_count, "chunk",
			      "that the recorder's buffer had no room for");
	diagnostics_count_gap(diagnostics, "it has", packets->gap_count, "gap", "where a writer's packets were lost");
	diagnostics_count_gap(diagnostics, "skipped", packets->stateless_count, "packet",
			      "that cannot be read without lost ones");
	diagnostics_count_gap(diagnostics, "skipped", packets->damaged_count, "packet", "for being damaged");
	diagnostics_count_gap(
		diagnostics, "skipped", packets->unknown_count, "packet",
		"of kinds that tracectl lacks; 'tracectl events --all' lists them by number, as packet-N");
	diagnostics_count_gap(diagnostics, "skipped", packets->system.unread_count, "system statistic",
			      "of kinds that tracectl lacks");
	diagnostics_count_gap(diagnostics, "skipped", packets->track_events.untimed_count, "track event",
			      "without a time");
	diagnostics_count_gap(diagnostics, "skipped", packets->samples.untimed_count, "sample", "without a time");
	diagnostics_count_gap(diagnostics, "left out", packets->samples.skipped_count, "sample",
			      "that the recorder did not unwind");
	diagnostics_count_gap(diagnostics, "could not decode all of", packets->records.malformed_count, "record",
			      "that are malformed");
	diagnostics_count_gap(diagnostics, "it lacks", missing_count, "name", "that packets refer to and none defines");
	if (packets->samples.is_stopped)
		diagnostics_warn(diagnostics,
				 "its samples end early, since the profiler stopped itself at one of its limits");
	if (packets->remote_count)
		diagnostics_warn(
			diagnostics,
			"it has %s packet%s of other machines, whose clocks, CPUs and pids are taken for this one's",
			count_text(packets->remote_count).text, plural(packets->remote_count));
	if (packets->clocks.unrelated_count)
		diagnostics_warn(
			diagnostics,
			"%s times are by a clock that no snapshot relates to the trace's, and are taken as they are",
			count_text(packets->clocks.unrelated_count).text);
}

struct error *packets_read(struct packets *packets, struct bytes content)
{
	struct source *source = packets->records.source;

	packets->records.input_size = content.size;
	size_t size = read_run(packets, content, false);

	if (packets->records.error)
		return TAKE(packets->records.error);
	if (size < content.size)
		diagnostics_gap(&source->diagnostics,
				"the packet at byte %s is cut short or damaged; those before it were read",
				count_text(size).text);
	describe_losses(packets);
	vector_for_each(sequence, &packets->sequences)
		sequence_clear(sequence);
	source->recording.wall_offset_ns = clocks_wall_offset_ns(&packets->clocks);
	return NULL;
}

void packets_free(struct packets *packets)
{
	vector_for_each(sequence, &packets->sequences)
		sequence_clear(sequence);
	map_free(&packets->sequences);
	system_free(&packets->system);
	track_events_free(&packets->track_events);
	ftrace_free(&packets->ftrace);
	descriptors_free(&packets->descriptors);
	call_stacks_free(&packets->stacks);
	tracks_free(&packets->tracks);
	tasks_free(&packets->tasks);
	clocks_free(&packets->clocks);
	records_free(&packets->records);
}
