#include "convert/import/perfetto/system.h"

#include "convert/import/perfetto/kernel/ftrace_kinds.h"
#include "convert/model/value_list.h"
#include "convert/model/values.h"
#include "convert/source/recording.h"

enum {
	STATISTICS_MEMINFO = 1,
	STATISTICS_VMSTAT,
	STATISTICS_CPU,
	STATISTICS_END_TIME = 9,
	STATISTICS_DEVICE,
	STATISTICS_CPU_KHZ
};
enum { STATISTICS_PRESSURE = 14, STATISTICS_GPU_MHZ = 17 };
enum { PAIR_KEY = 1, PAIR_VALUE = 2, PROCESS_ENTRY = 1 };
enum {
	GPU_DESCRIPTOR = 1,
	GPU_COUNTER,
	GPU_ID,
	GPU_DESCRIPTOR_ID,
	GPU_SPECIFICATION = 1,
	GPU_COUNTER_ID = 1,
	GPU_INTEGER,
	GPU_REAL
};
enum { GPU_NAME = 2, GPU_NUMERATOR = 7, GPU_DENOMINATOR, INTERNED_GPU_DESCRIPTOR = 2 };
enum { LOG_EVENT = 1, LOG_STATISTICS = 2, LOG_FAILED = 2 };
enum { LOG_BUFFER = 1, LOG_PID, LOG_TID, LOG_TIME = 5, LOG_TAG, LOG_PRIORITY, LOG_MESSAGE, LOG_ARGUMENT };
enum { ARGUMENT_NAME = 1, ARGUMENT_INTEGER, ARGUMENT_REAL };

struct gpu_counter {
	uint32_t name, unit;
};

static const char meminfo[] =
	"kMemTotal kMemFree kMemAvailable kBuffers kCached kSwapCached kActive kInactive kActive_anon kInactive_anon "
	"kActive_file kInactive_file kUnevictable kMlocked kSwapTotal kSwapFree kDirty kWriteback kAnonPages kMapped "
	"kShmem kSlab kSReclaimable kSUnreclaim kKernelStack kPageTables kCommitLimit kCommitted_AS kVmallocTotal "
	"kVmallocUsed kVmallocChunk kCmaTotal kCmaFree kGpu kZram kMisc kION_heap kION_heap_pool k...";

static const char vmstat[] =
	"cnr_free_pages cnr_alloc_batch cnr_inactive_anon cnr_active_anon cnr_inactive_file cnr_active_file "
	"cnr_unevictable cnr_mlock cnr_anon_pages cnr_mapped cnr_file_pages cnr_dirty cnr_writeback "
	"cnr_slab_reclaimable cnr_slab_unreclaimable cnr_page_table_pages cnr_kernel_stack cnr_overhead cnr_unstable "
	"cnr_bounce cnr_vmscan_write cnr_vmscan_immediate_reclaim cnr_writeback_temp cnr_isolated_anon "
	"cnr_isolated_file cnr_shmem cnr_dirtied cnr_written cnr_pages_scanned cworkingset_refault "
	"cworkingset_activate cworkingset_nodereclaim cnr_anon_transparent_hugepages cnr_free_cma cnr_swapcache "
	"cnr_dirty_threshold cnr_dirty_background_threshold cpgpgin cpgpgout cpgpgoutclean cpswpin cpswpout "
	"cpgalloc_dma cpgalloc_normal cpgalloc_movable cpgfree cpgactivate cpgdeactivate cpgfault cpgmajfault c...";

/* Pairs of a key and a value become one message, with the keys as its fields' numbers. */
static void add_pairs(struct records *records, int64_t time_ns, struct bytes statistics, uint32_t number,
		      const char *name, const char *layout)
{
	byte_vector *out = records_begin(records);

	for (struct wire_field field = wire_begin(statistics); wire_next_of(&field, number);)
		wire_append_number(out, (uint16_t)wire_number(field.bytes, PAIR_KEY) ?: UINT16_MAX,
				   wire_number(field.bytes, PAIR_VALUE));
	if (out->count)
		records_add_message(records, record_at(time_ns, records_schema(records, name, layout)),
				    vector_bytes(&records->payload));
}

/* 0 is a CPU that is offline. */
static void add_frequencies(struct records *records, int64_t time_ns, struct bytes statistics)
{
	AUTO_VECTOR number_vector frequencies = {0};

	wire_list_numbers(&frequencies, statistics, STATISTICS_CPU_KHZ, WIRE_VARINT);
	for (size_t cpu = 0; cpu < frequencies.count; cpu++) {
		wire_append_number(records_begin(records), 1, frequencies.items[cpu]);
		wire_append_number(&records->payload, 2, cpu);
		records_add(records,
			    record_at(time_ns, records_schema(records, "polled:cpu_frequency", "ustate ucpu_id")),
			    vector_bytes(&records->payload));
	}
	wire_list_numbers(&frequencies, statistics, STATISTICS_GPU_MHZ, WIRE_VARINT);
	for (size_t gpu = 0; gpu < frequencies.count; gpu++)
		records_add_counter(records, record_at(time_ns, 0), bytes_of_string("gpu_frequency"),
				    &(struct wire_field){.value = frequencies.items[gpu]}, bytes_of_string("MHz"), gpu);
}

/* False unless the field is a key and a value of a kind that we have. */
static bool add_counter(struct records *records, int64_t time_ns, const struct wire_field *field)
{
	static const char *const pressures[] = {"pressure_cpu_some", "pressure_cpu_full",    "pressure_io_some",
						"pressure_io_full",  "pressure_memory_some", "pressure_memory_full"};
	struct wire_field key = wire_find(field->bytes, PAIR_KEY), value = wire_find(field->bytes, PAIR_VALUE);
	const char *unit = NULL;

	if (field->number == STATISTICS_DEVICE) {
		unit = "kHz";
	} else if (field->number == STATISTICS_PRESSURE && key.value - 1 < ARRAY_LENGTH(pressures)) {
		key.bytes = bytes_of_string(pressures[key.value - 1]);
		unit = "ns";
	}
	if (unit && value.number)
		records_add_counter(records, record_at(time_ns, 0), key.bytes, &value, bytes_of_string(unit), 0);
	return unit && value.number;
}

void system_read_statistics(struct system *system, int64_t time_ns, struct bytes statistics)
{
	struct records *records = system->records;
	AUTO_VECTOR byte_vector others = {0};

	add_pairs(records, time_ns, statistics, STATISTICS_MEMINFO, "meminfo", meminfo);
	add_pairs(records, time_ns, statistics, STATISTICS_VMSTAT, "vmstat", vmstat);
	add_frequencies(records, time_ns, statistics);
	for (struct wire_field field = wire_begin(statistics); wire_next(&field);) {
		struct record record = record_at(time_ns, 0);

		if (field.number == STATISTICS_CPU) {
			record.head.cpu = MAX(wire_id(field.bytes, 1), 0);
			record.head.schema = records_schema(
				records, "cpu-stat",
				"- uuser_ns unice_ns usystem_ns uidle_ns uiowait_ns uirq_ns usoftirq_ns usteal_ns");
			records_add_message(records, record, field.bytes);
		} else if (field.type == WIRE_VARINT && field.number < STATISTICS_END_TIME) {
			wire_append_field(&others, field.number, &field);
		} else if (field.type == WIRE_BYTES && field.number > STATISTICS_CPU &&
			   field.number != STATISTICS_CPU_KHZ && field.number != STATISTICS_GPU_MHZ) {
			system->unread_count += !add_counter(records, time_ns, &field);
		}
	}
	if (others.count)
		records_add_message(
			records,
			record_at(time_ns, records_schema(records, "stat", "- - - cforks cinterrupts - csoftirqs")),
			vector_bytes(&others));
}

void system_read_processes(struct system *system, int64_t time_ns, struct bytes statistics)
{
	for (struct wire_field field = wire_begin(statistics); wire_next_of(&field, PROCESS_ENTRY);) {
		struct record record = record_at(
			time_ns,
			records_schema(system->records, "process-stats",
				       "- kvm_size krss krss_anon krss_file krss_shmem kswap "
				       "klocked krss_peak coom_score_adj - - kprivate_footprint kpeak_resident_set - "
				       "ksmaps_rss kpss kpss_anon kpss_file kpss_shmem cuser_ns csystem_ns kswap_pss "
				       "kdmabuf_rss"));

		record.head.pid = wire_id(field.bytes, 1);
		records_add_message(system->records, record, field.bytes);
	}
}

static void append_units(byte_vector *out, struct bytes specification, uint32_t number)
{
	static const char *const units[] = {
		"",   "bit", "kbit", "Mbit",	 "Gbit",   "Tbit",	 "Pbit",      "bytes",	     "KB", "MB", "GB",
		"TB", "PB",  "Hz",   "kHz",	 "MHz",	   "GHz",	 "THz",	      "PHz",	     "ns", "us", "ms",
		"s",  "min", "h",    "vertices", "pixels", "triangles",	 "mW",	      "W",	     "kW", "J",	 "V",
		"A",  "C",   "F",    "K",	 "%",	   "primitives", "fragments", "instructions"};
	AUTO_VECTOR number_vector list = {0};

	wire_list_numbers(&list, specification, number, WIRE_VARINT);
	vector_for_each(unit, &list) {
		const char *separator = number == GPU_DENOMINATOR ? "/" : " ";

		if (*unit && *unit < ARRAY_LENGTH(units))
			text_append_format(out, "%s%s", out->count || *separator == '/' ? separator : "", units[*unit]);
	}
}

static struct gpu_counter *gpu_counter_of(struct system *system, uint32_t scope, struct bytes message)
{
	uint32_t id = wire_number(message, GPU_COUNTER_ID), key[] = {scope, id};
	struct gpu_counter *counter = map_slot(&system->gpu_counters, key);

	if (!counter->name) {
		AUTO_FREE char *name = string_format("GPU counter %u", id);

		counter->name = pool_add_string(system->tasks->pool, name);
	}
	return counter;
}

static void read_gpu_descriptor(struct system *system, uint32_t scope, struct bytes descriptor)
{
	struct pool *pool = system->tasks->pool;

	for (struct wire_field field = wire_begin(descriptor); wire_next_of(&field, GPU_SPECIFICATION);) {
		byte_vector *unit = records_begin(system->records);

		append_units(unit, field.bytes, GPU_NUMERATOR);
		append_units(unit, field.bytes, GPU_DENOMINATOR);
		*gpu_counter_of(system, scope, field.bytes) =
			(struct gpu_counter){pool_add_bytes(pool, wire_bytes(field.bytes, GPU_NAME)),
					     pool_add_bytes(pool, vector_bytes(&system->records->payload))};
	}
}

/* A writer that interns its descriptor has counters of its own, and names it in its first event at least. */
static uint32_t find_gpu_scope(struct system *system, struct sequence *sequence, struct bytes event)
{
	uint64_t id = wire_number(event, GPU_DESCRIPTOR_ID);
	struct bytes interned = id ? sequence_message(sequence, INTERNED_GPU_COUNTERS, id) : (struct bytes){0};

	if (!interned.size)
		return sequence->gpu_scope;
	uint32_t count = intern_count(&system->gpu_descriptors);

	sequence->gpu_scope = intern(&system->gpu_descriptors, interned.data, interned.size) + 1;
	if (sequence->gpu_scope > count)
		read_gpu_descriptor(system, sequence->gpu_scope, wire_bytes(interned, INTERNED_GPU_DESCRIPTOR));
	return sequence->gpu_scope;
}

void system_read_gpu_counters(struct system *system, struct sequence *sequence, int64_t time_ns, struct bytes event)
{
	struct pool *pool = system->tasks->pool;
	uint64_t scope = find_gpu_scope(system, sequence, event),
		 track = scope << 32 | (uint32_t)wire_number(event, GPU_ID);

	read_gpu_descriptor(system, scope, wire_bytes(event, GPU_DESCRIPTOR));
	for (struct wire_field field = wire_begin(event); wire_next_of(&field, GPU_COUNTER);) {
		struct wire_field real = wire_find(field.bytes, GPU_REAL),
				  integer = wire_find(field.bytes, GPU_INTEGER);
		const struct gpu_counter *counter = gpu_counter_of(system, scope, field.bytes);

		records_add_counter(system->records, record_at(time_ns, 0), pool_bytes(pool, counter->name),
				    real.number ? &real : &integer, pool_bytes(pool, counter->unit), track);
	}
}

/* Its message is that of the kernel's event. */
void system_read_gpu_memory(struct system *system, int64_t time_ns, struct bytes event)
{
	const struct ftrace_kind *kind = ftrace_kind_find(FTRACE_GPU_MEMORY);

	records_add_message(system->records,
			    record_at(time_ns, records_schema(system->records, kind->name, kind->layout)), event);
}

/* The buffer of events has named values in the place of a message. */
static void append_arguments(byte_vector *out, struct bytes event)
{
	for (struct wire_field field = wire_begin(event); wire_next_of(&field, LOG_ARGUMENT);) {
		byte_vector_append(out, " ", out->count > 0);
		for (struct wire_field part = wire_begin(field.bytes); wire_next(&part);) {
			if (part.number == ARGUMENT_INTEGER)
				value_append_signed(out, (int64_t)part.value);
			else if (part.number == ARGUMENT_REAL)
				json_append_real(out, wire_real(&part), true);
			byte_vector_append(out, part.bytes.data, part.bytes.size);
			byte_vector_append(out, "=", part.number == ARGUMENT_NAME);
		}
	}
}

static int64_t time_of_line(struct clocks *clocks, int64_t packet_ns, uint64_t wall_ns)
{
	if (wall_ns && clocks_wall_offset_ns(clocks))
		return clocks_convert(clocks, 0, CLOCK_ID_REALTIME, wall_ns);
	return packet_ns ?: recording_clamp_time(wall_ns);
}

void system_read_log(struct system *system, int64_t time_ns, struct bytes packet)
{
	static const char *const buffers[] = {"main",  "radio", "events",   "system",
					      "crash", "stats", "security", "kernel"};
	AUTO_VECTOR byte_vector text = {0};

	for (struct wire_field field = wire_begin(packet); wire_next(&field);) {
		if (field.number == LOG_STATISTICS)
			system->lost_log_count = MAX(system->lost_log_count, wire_number(field.bytes, LOG_FAILED));
		if (field.number != LOG_EVENT)
			continue;
		struct bytes event = field.bytes, message = wire_bytes(event, LOG_MESSAGE);
		uint64_t buffer = wire_number(event, LOG_BUFFER);
		struct record record = {time_of_line(system->clocks, time_ns, wire_number(event, LOG_TIME)),
					{0, ID_UNKNOWN, wire_id(event, LOG_PID), wire_id(event, LOG_TID)}};

		text.count = 0;
		byte_vector_append(&text, message.data, message.size);
		append_arguments(&text, event);
		tasks_note_thread(system->tasks, record.time_ns, record.head.pid, record.head.tid);
		records_add_log(system->records, record, wire_number(event, LOG_PRIORITY), wire_bytes(event, LOG_TAG),
				vector_bytes(&text), buffer < ARRAY_LENGTH(buffers) ? buffers[buffer] : NULL);
	}
}

#define FRAME_OUTCOME " upresent_type bon_time_finish bgpu_composition xjank_type uprediction_type"

void system_read_frame(struct system *system, int64_t time_ns, struct bytes event)
{
	static const struct {
		const char *name, *layout;
		uint32_t pid;
	} kinds[] = {
		{"frame:expected_display", "icookie itoken -", 3},
		{"frame:actual_display", "icookie itoken -" FRAME_OUTCOME, 3},
		{"frame:expected_surface", "icookie itoken idisplay_frame_token - slayer_name", 4},
		{"frame:actual_surface",
		 "icookie itoken idisplay_frame_token - slayer_name" FRAME_OUTCOME " bis_buffer", 4},
		{"frame:end", "icookie"},
	};
	struct wire_field field = wire_begin(event);

	if (!wire_next(&field) || field.number > ARRAY_LENGTH(kinds)) {
		system->records->malformed_count++;
		return;
	}
	struct record record = record_at(
		time_ns, records_schema(system->records, kinds[field.number - 1].name, kinds[field.number - 1].layout));

	record.head.pid = wire_id(field.bytes, kinds[field.number - 1].pid);
	records_add_message(system->records, record, field.bytes);
}

void system_free(struct system *system)
{
	intern_table_free(&system->gpu_descriptors);
	map_free(&system->gpu_counters);
}
