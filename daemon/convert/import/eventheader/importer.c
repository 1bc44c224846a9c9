/* Bare EventHeader payloads, as the tests of microsoft/LinuxTracepoints save them. Each record is its 32-bit size, its
 * tracepoint's name with a NUL byte, and the payload. */
#include "convert/decode/eventheader/eventheader.h"
#include "convert/decode/tracefs.h"
#include "convert/source/recording.h"

enum { RECORD_SIZE_MAX = 1 << 17 };

static const char format[] = "field:u8 eventheader_flags; offset:8; size:1;\n"
			     "field:u8 version; offset:9; size:1;\n"
			     "field:u16 id; offset:10; size:2;\n"
			     "field:u16 tag; offset:12; size:2;\n"
			     "field:u8 opcode; offset:14; size:1;\n"
			     "field:u8 level; offset:15; size:1;\n";

struct payloads {
	struct source *source;
	struct bytes content; /* its whole records */
	MAP(uint32_t) schemas;
	struct eventheaders headers;
};

static bool next_record(struct cursor *in, struct bytes *name, struct event *out)
{
	uint32_t size = cursor_u32(in);
	struct cursor record = cursor_split(in, size - sizeof(size));

	*name = cursor_until(&record, '\0');
	*out = (struct event){
		.cpu = ID_UNKNOWN, .pid = ID_UNKNOWN, .tid = ID_UNKNOWN, .count = 1, .payload = cursor_rest(&record)};
	return size <= RECORD_SIZE_MAX && record.left;
}

static bool recognises(const struct input *input)
{
	struct cursor in = cursor_over(input->content);
	struct bytes name;

	return next_record(&in, &name, &(struct event){0}) && eventheader_names_tracepoint(name);
}

static struct error *find_schema(struct payloads *payloads, struct bytes name, uint32_t *out)
{
	struct trace *trace = &payloads->source->trace;
	uint32_t id = intern(&payloads->schemas.keys, name.data, name.size);

	TRY(recording_check_schema(id));
	if (id == payloads->schemas.count) {
		AUTO_FREE char *full = string_format("user_events:%.*s", (int)name.size, name.data);
		uint32_t schema = recording_add_schema(trace, full);

		vector_push(&payloads->schemas, schema);
		TRY(tracefs_decoder_attach_whole(&trace->schemas.items[schema], format, false));
		free(TAKE(trace->schemas.items[schema].kernel_format));
	}
	*out = payloads->schemas.items[id];
	return NULL;
}

static struct error *open_payloads(const struct input *input, struct source *source, void **out)
{
	struct payloads *payloads = *out = NEW(struct payloads);
	struct cursor in = cursor_over(input->content);
	uint64_t malformed = 0;
	struct event event;

	payloads->source = source;
	recording_begin(source, "eventheader");
	for (struct bytes name; next_record(&in, &name, &event);) {
		TRY(find_schema(payloads, name, &event.schema));
		source_schema(&source->trace, event.schema)->record_count++;
		malformed += !eventheader_survey(&payloads->headers, &source->trace, &event);
		payloads->content = (struct bytes){input->content.data, input->content.size - in.left};
	}
	eventheader_add_gap(&source->diagnostics, malformed);
	if (payloads->content.size < input->content.size)
		diagnostics_gap(&source->diagnostics,
				"the record at byte %s is cut short or damaged; those before it were read",
				count_text(payloads->content.size).text);
	return NULL;
}

static struct error *run(void *state, struct stage *sink)
{
	struct payloads *payloads = state;
	struct cursor in = cursor_over(payloads->content);
	struct event event;

	for (struct bytes name; next_record(&in, &name, &event);) {
		TRY(find_schema(payloads, name, &event.schema));
		eventheader_decode(&payloads->headers, &payloads->source->trace, &event);
		TRY(stage_add(sink, &event));
	}
	return NULL;
}

static void free_payloads(void *state)
{
	struct payloads *payloads = state;

	map_free(&payloads->schemas);
	eventheaders_free(&payloads->headers);
	free(payloads);
}

const struct importer eventheader_importer = {.name = "bare EventHeader payloads",
					      .recognises = recognises,
					      .open = open_payloads,
					      .run = run,
					      .free = free_payloads};
