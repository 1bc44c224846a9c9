#include "convert/import/perf/header.h"

#include "convert/import/perf/stream.h"
#include "convert/source/recording.h"

enum { SECTION_SIZE = 16, EVENT_TYPE_NAME_SIZE = 64, UPDATE_NAME = 2, FEATURE_WORDS = 4 };

/* A big-endian compiler gives the first bit field the highest bit. */
static uint64_t read_flags(struct cursor *in)
{
	uint64_t word = cursor_u64(in), flags = 0;

	if (!in->is_big_endian)
		return word;
	for (int bit = 0; bit < 64; bit++)
		flags |= (word >> (63 - bit) & 1) << bit;
	bool is_odd = __builtin_parityll(flags & ATTRIBUTE_PRECISION);

	return is_odd ? flags ^ ATTRIBUTE_PRECISION : flags;
}

/* What an older kernel's attributes lack reads as 0, and what a newer one's add is left unread. */
static struct error *add_event(struct perf_header *header, struct cursor in, struct cursor ids)
{
	struct perf_attributes event = {cursor_u32(&in)};

	cursor_u32(&in);
	event.config = cursor_u64(&in);
	event.period = cursor_u64(&in);
	event.sample_type = cursor_u64(&in);
	event.read_format = cursor_u64(&in);
	event.flags = read_flags(&in);
	if (in.overrun)
		return error_new("its description of an event is damaged");
	cursor_take(&in, offsetof(struct perf_event_attr, branch_sample_type) -
				 offsetof(struct perf_event_attr, wakeup_events));
	event.branch_type = cursor_u64(&in);
	event.user_registers = cursor_u64(&in);
	event.stack_copy_size = cursor_u32(&in);
	cursor_u32(&in);
	event.interrupt_registers = cursor_u64(&in);
	TRY(recording_check_schema(header->events.count));
	while (ids.left >= sizeof(uint64_t)) {
		uint64_t id = cursor_u64(&ids);

		*map_slot(&header->id_events, id) = header->events.count;
	}
	vector_push(&header->events, event);
	return NULL;
}

uint32_t perf_header_find_event(const struct perf_header *header, uint64_t id)
{
	const uint32_t *event = map_find(&header->id_events, id);

	return event ? *event : INTERN_MISSING;
}

static void read_formats(struct perf_header *header, struct cursor *in, struct bytes system)
{
	for (uint32_t count = cursor_u32(in); count && !in->overrun; count--) {
		uint32_t format = pool_add_bytes(header->pool, cursor_take(in, cursor_u64(in)));
		const char *text = pool_string(header->pool, format), *id = strstr(text, "\nID: ");

		if (!id || !string_starts_with(text, "name: "))
			continue;
		text += strlen("name: ");
		AUTO_FREE char *name = string_format("%.*s:%.*s", (int)MIN(system.size, NAME_MAX), system.data,
						     (int)strcspn(text, "\n"), text);
		uint64_t number = strtoull(id + strlen("\nID: "), NULL, 10);

		*map_slot(&header->tracepoints, number) =
			(struct perf_tracepoint){pool_add_string(header->pool, name), format};
	}
}

static void read_tracing_data(struct perf_header *header, struct cursor in)
{
	if (!bytes_equal(cursor_take(&in, strlen(PERF_TRACING_MAGIC)), PERF_TRACING_MAGIC))
		return;
	cursor_until(&in, '\0');
	in.is_big_endian = cursor_u8(&in);
	/* The sizes of a long and of a page, and the layouts of a page and of an event in ftrace's own buffer. */
	cursor_take(&in, sizeof(uint8_t) + sizeof(uint32_t));
	for (int layout = 0; layout < 2; layout++) {
		cursor_until(&in, '\0');
		cursor_take(&in, cursor_u64(&in));
	}
	read_formats(header, &in, bytes_of_string("ftrace"));
	for (uint32_t count = cursor_u32(&in); count && !in.overrun; count--)
		read_formats(header, &in, cursor_until(&in, '\0'));
}

static void read_build_id(struct perf_header *header, struct perf_record record)
{
	uint16_t mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	cursor_u32(&record.body);
	struct bytes id = cursor_take(&record.body, PERF_BUILD_ID_SIZE);
	uint8_t size = cursor_u8(&record.body);

	cursor_take(&record.body, 3);
	if (record.misc & PERF_MISC_HAS_BUILD_ID_SIZE)
		id.size = MIN(id.size, size);
	if (record.body.overrun || mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	AUTO_FREE char *hex = hex_encode(id);
	uint32_t path = pool_add_bytes(header->pool, cursor_until(&record.body, '\0'));
	const char *name = pool_string(header->pool, path);

	*vector_slot(&header->build_ids, path) = pool_add_string(header->pool, hex);
	if (mode == PERF_RECORD_MISC_KERNEL &&
	    (string_starts_with(name, PERF_KERNEL_NAME) || strstr(basename(name), "vmlinux")))
		header->source->trace.kernel.build_id = header->build_ids.items[path];
}

static uint32_t read_string(struct perf_header *header, struct cursor *in)
{
	return pool_add_bytes(header->pool, bytes_until_nul(cursor_take(in, cursor_u32(in))));
}

static void note_damage(struct perf_header *header, const uint8_t *place)
{
	if (!header->problem)
		header->problem = string_format("its list of names and build ids is damaged at byte %s, so some of "
						"those may be missing",
						count_text(place - header->content.data).text);
}

static void read_names(struct perf_header *header, struct cursor in)
{
	const uint8_t *start = in.next;
	uint32_t count = cursor_u32(&in), attributes_size = cursor_u32(&in);

	for (uint32_t index = 0; index < count && !in.overrun; index++) {
		cursor_take(&in, attributes_size);
		uint32_t id_count = cursor_u32(&in), name = read_string(header, &in);
		struct cursor ids = cursor_split(&in, id_count * sizeof(uint64_t));
		uint32_t event = id_count ? perf_header_find_event(header, cursor_u64(&ids)) : index;

		if (event < header->events.count && !in.overrun)
			header->events.items[event].name = name;
	}
	/* Less than a word may be padding. */
	if (in.left >= sizeof(uint64_t) || in.overrun)
		note_damage(header, start);
}

static uint32_t read_command(struct perf_header *header, struct cursor in)
{
	AUTO_VECTOR byte_vector arguments = {0};

	for (uint32_t count = cursor_u32(&in); count && in.left; count--) {
		text_append_raw(&arguments, pool_string(header->pool, read_string(header, &in)));
		vector_push(&arguments, '\0');
	}
	return pool_add_bytes(header->pool, vector_bytes(&arguments));
}

static void read_feature(struct perf_header *header, uint64_t feature, struct cursor in)
{
	struct source *source = header->source;

	switch (feature) {
	case PERF_FEATURE_TRACING_DATA:
		read_tracing_data(header, in);
		break;
	case PERF_FEATURE_BUILD_IDS:
		for (struct perf_record record; perf_record_next(&in, &record);)
			read_build_id(header, record);
		if (in.left >= sizeof(uint64_t))
			note_damage(header, in.next);
		break;
	case PERF_FEATURE_HOST_NAME:
		source->trace.host_name = read_string(header, &in);
		break;
	case PERF_FEATURE_RELEASE:
		source->trace.kernel.release = read_string(header, &in);
		json_set_string(source->description, "kernel",
				pool_string(&source->pool, source->trace.kernel.release));
		break;
	case PERF_FEATURE_PROCESSOR:
		header->processor = read_string(header, &in);
		break;
	case PERF_FEATURE_COMMAND:
		source->trace.recorder_command = read_command(header, in);
		break;
	case PERF_FEATURE_EVENTS:
		read_names(header, in);
		break;
	case PERF_FEATURE_FOLDER:
		header->is_folder = true;
		break;
	case PERF_FEATURE_CLOCK:
		/* Its version and the clock's id. */
		cursor_u64(&in);
		source->recording.wall_offset_ns = recording_clamp_time(cursor_u64(&in));
		source->recording.wall_offset_ns -= recording_clamp_time(cursor_u64(&in));
		break;
	default:
		break;
	}
}

static void read_event_type(struct perf_header *header, struct cursor *in)
{
	uint64_t id = cursor_u64(in);
	struct perf_tracepoint *tracepoint = map_slot(&header->tracepoints, id);
	struct bytes name = bytes_until_nul(cursor_take(in, MIN(in->left, EVENT_TYPE_NAME_SIZE)));

	tracepoint->name = tracepoint->name ?: pool_add_bytes(header->pool, name);
}

static struct error *read_record(struct perf_header *header, struct perf_record record, struct bytes payload)
{
	struct cursor *in = &record.body, ahead = *in;

	if (record.type == PERF_TOOL_ATTRIBUTES) {
		cursor_u32(&ahead);
		struct cursor attributes = cursor_split(in, cursor_u32(&ahead) ?: PERF_ATTR_SIZE_VER0);

		return add_event(header, attributes, *in);
	}
	if (record.type == PERF_TOOL_EVENT_TYPE)
		read_event_type(header, in);
	if (record.type == PERF_TOOL_TRACING_DATA)
		read_tracing_data(header, cursor_over(payload));
	if (record.type == PERF_TOOL_BUILD_ID)
		read_build_id(header, record);
	if (record.type == PERF_TOOL_FEATURE) {
		uint64_t feature = cursor_u64(in);

		read_feature(header, feature, *in);
	}
	if (record.type == PERF_TOOL_EVENT_UPDATE && cursor_u64(in) == UPDATE_NAME) {
		uint32_t event = perf_header_find_event(header, cursor_u64(in));

		if (event != INTERN_MISSING)
			header->events.items[event].name = pool_add_bytes(header->pool, cursor_until(in, '\0'));
	}
	return NULL;
}

static struct error *read_pipe(struct perf_header *header)
{
	CLEANUP(perf_stream_free)
	struct perf_stream stream =
		perf_stream_over(header->content, PERF_PIPE_HEADER_SIZE, header->content.size, header->is_big_endian);

	stream.skips_compressed = true;
	header->is_pipe = true;
	header->data_start = PERF_PIPE_HEADER_SIZE;
	header->data_end = header->content.size;
	for (struct perf_batch batch; perf_stream_next(&stream, &batch);)
		for (struct perf_record record; perf_record_next(&batch.records, &record);)
			if (record.type >= PERF_TOOL_FIRST)
				TRY(read_record(header, record, batch.payload));
	return NULL;
}

/* Reads a section's offset and size. The result is overrun if the file ends before the section does. */
static struct cursor read_section(const struct perf_header *header, struct cursor *in)
{
	struct cursor file = cursor_at(header->content, cursor_u64(in));
	uint64_t size = cursor_u64(in);
	struct cursor section = cursor_in_order(cursor_take(&file, MIN(size, file.left)), header->is_big_endian);

	section.overrun = section.left < size || in->overrun;
	return section;
}

static void read_features(struct perf_header *header, struct cursor bitmap)
{
	struct cursor table = cursor_at(header->content, header->data_end), first = bitmap;
	/* It is an array of longs, and every perf that has features at all notes the host's name. */
	size_t word_size = header->is_big_endian && !(cursor_u64(&first) >> PERF_FEATURE_HOST_NAME & 1) ? 4 : 8;

	const uint8_t *end = table.next;

	table.is_big_endian = header->is_big_endian;
	for (size_t feature = 0; bitmap.left; feature += word_size * 8) {
		for (uint64_t word = cursor_integer(&bitmap, word_size); word; word &= word - 1) {
			const uint8_t *entry = table.next;
			struct cursor section = read_section(header, &table);

			if (section.overrun && !header->problem)
				header->problem = string_format("it ends at byte %s, inside the part after its "
								"records, so some names may be missing",
								count_text(header->content.size).text);
			if (section.next == header->content.data)
				note_damage(header, entry);
			if (section.left)
				end = MAX(end, section.next + section.left);
			if (!table.overrun && section.left)
				read_feature(header, feature + __builtin_ctzll(word),
					     cursor_split(&section, section.left));
		}
	}
	if (!header->problem &&
	    memmem(end, header->content.data + header->content.size - end, PERF_MAGIC, strlen(PERF_MAGIC)))
		header->problem = string_format("another recording follows byte %s, and was not read",
						count_text(end - header->content.data).text);
}

static struct error *read_file(struct perf_header *header, struct cursor *in, uint64_t header_size)
{
	uint64_t entry_size = cursor_u64(in), id_count = 0;
	struct cursor entries = read_section(header, in);
	uint64_t data_start = cursor_u64(in), data_size = cursor_u64(in);
	struct cursor types = read_section(header, in);
	struct cursor bitmap =
		cursor_split(in, header_size < PERF_FILE_HEADER_SIZE ? 0 : FEATURE_WORDS * sizeof(uint64_t));

	if (in->overrun || entries.overrun || data_start > header->content.size)
		return error_new("it ends at byte %s, before its first record", count_text(header->content.size).text);
	while (entries.left) {
		struct cursor attributes = cursor_split(&entries, entry_size - SECTION_SIZE),
			      ids = read_section(header, &entries);

		/* All events could name one long list. */
		id_count += ids.left / sizeof(uint64_t);
		if (id_count > header->content.size / sizeof(uint64_t))
			return error_new("its lists of event ids overlap");
		TRY(add_event(header, attributes, ids));
	}
	while (types.left)
		read_event_type(header, &types);
	header->data_start = data_start;
	header->data_end = data_start + MIN(data_size ?: UINT64_MAX, header->content.size - data_start);
	if (header->data_end - data_start == data_size)
		read_features(header, bitmap);
	else
		header->problem = string_format("%s at byte %s, without the names and build ids that perf writes last",
						data_size ? "it is cut short" : "perf did not finish it, and it ends",
						count_text(header->content.size).text);
	return NULL;
}

/* perf too knows this event by its name, to which it may have added a modifier. */
static bool is_off_cpu(const struct perf_header *header, const struct perf_attributes *event)
{
	struct cursor name = cursor_over(pool_bytes(header->pool, event->name));

	return event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_BPF_OUTPUT &&
	       bytes_equal(cursor_until(&name, ':'), "offcpu-time");
}

struct error *perf_header_read(struct perf_header *header, struct source *source, struct bytes content)
{
	*header = (struct perf_header){source, &source->pool, !bytes_start_with(content, "PERF"), .content = content};
	struct cursor in = cursor_in_order(content, header->is_big_endian);

	cursor_take(&in, strlen(PERF_MAGIC));
	uint64_t size = cursor_u64(&in);

	TRY(size == PERF_PIPE_HEADER_SIZE ? read_pipe(header) : read_file(header, &in, size));
	vector_for_each(event, &header->events)
		event->is_off_cpu = is_off_cpu(header, event);
	return header->events.count ? NULL
				    : error_new("it ends at byte %s without saying which events it holds",
						count_text(content.size).text);
}

void perf_header_free(struct perf_header *header)
{
	vector_free(&header->events);
	map_free(&header->id_events);
	map_free(&header->tracepoints);
	vector_free(&header->build_ids);
	free(header->problem);
}
