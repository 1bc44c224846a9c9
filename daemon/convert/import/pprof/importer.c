/* Reads a pprof file: one protobuf message with samples, each a stack and a value for every sample type. The message is
 * unpacked whole. Its sample types become schemas (events.c), and its locations frames (locations.c). */
#include "base/varint.h"
#include "convert/import/pprof/events.h"
#include "convert/import/pprof/locations.h"
#include "convert/model/measure.h"
#include "convert/source/text_input.h"

/* A pprof file has no signature, and its fields may come in any order. It is known by each of them having the layout
 * that the format gives a field of that number. */

enum { WIRE_VARINT = 0, WIRE_FIXED_64 = 1, WIRE_BYTES = 2, WIRE_FIXED_32 = 5 };
enum { FIELD_SAMPLE_TYPE = 1, FIELD_STRING = 6, FIELD_PERIOD_TYPE = 11 };
/* After this many messages, what does not fit is taken for damage, and not for another format. */
enum { MESSAGES_TO_BE_SURE = 3 };

/* A layout has a letter for each field number from 1 on: n is a number, b is bytes, and r is repeated numbers, which
 * may be packed into bytes. */
static const char profile_layout[] = "bbbbbbnnnnbnrnn";

/* Gives NULL for a field of the profile that is no message. */
static const char *message_layout(uint64_t number)
{
	/* Sample type, sample, mapping, location and function. */
	static const char *const layouts[] = {"nn", "rrb", "nnnnnnnnnn", "nnnbn", "nnnnn"};

	if (number == FIELD_PERIOD_TYPE)
		return layouts[0];
	return number <= ARRAY_LENGTH(layouts) ? layouts[number - 1] : NULL;
}

struct wire_field {
	uint64_t number;
	struct bytes bytes; /* as many of them as there are */
	bool is_cut;
};

/* Says whether the next field fits the layout. Numbers past its end may be those of a later version. */
static bool take_field(struct cursor *in, const char *layout, struct wire_field *out)
{
	uint64_t tag = cursor_varint(in), type = tag & 7, size = 0;

	if (type == WIRE_VARINT)
		cursor_varint(in);
	else if (type == WIRE_BYTES)
		size = cursor_varint(in);
	else if (type == WIRE_FIXED_64 || type == WIRE_FIXED_32)
		size = type == WIRE_FIXED_64 ? sizeof(uint64_t) : sizeof(uint32_t);
	else
		return false;
	*out = (struct wire_field){.number = tag >> 3, .is_cut = in->overrun || size > in->left};
	out->bytes = cursor_take(in, MIN(size, in->left));
	if (!out->number)
		return out->is_cut;
	if (out->number > strlen(layout))
		return true;
	char kind = layout[out->number - 1];

	return (type == WIRE_VARINT && kind != 'b') || (type == WIRE_BYTES && kind != 'n');
}

/* A Perfetto trace is a list of messages with the number of the sample types, so those may have no unknown field. */
static bool message_fits(const struct wire_field *message, const char *layout)
{
	struct wire_field field;

	for (struct cursor in = cursor_over(message->bytes); in.left;)
		if (!take_field(&in, layout, &field) || (field.is_cut && !message->is_cut) ||
		    (message->number == FIELD_SAMPLE_TYPE && field.number > strlen(layout)))
			return false;
	return true;
}

static bool recognises(const struct input *input)
{
	struct bytes start = input->content;
	size_t message_count = 0;
	bool has_strings = false, has_unknown_field = false;
	struct wire_field field;

	for (struct cursor in = cursor_over(start); in.left;) {
		if (!take_field(&in, profile_layout, &field))
			return message_count >= MESSAGES_TO_BE_SURE;
		if (!field.number)
			break;
		const char *layout = message_layout(field.number);
		bool is_first_string = field.number == FIELD_STRING && !has_strings;

		if ((layout && !message_fits(&field, layout)) || (is_first_string && field.bytes.size))
			return message_count >= MESSAGES_TO_BE_SURE;
		has_strings |= is_first_string;
		has_unknown_field |= field.number > strlen(profile_layout);
		/* Letters can be read as fields too, but the tags of a message's first two are no letters. */
		message_count += layout && !field.is_cut && text_count_control_bytes(field.bytes) > 0;
	}
	if (message_count && (has_strings || message_count >= MESSAGES_TO_BE_SURE))
		return true;
	/* All that there is room for may be strings, comments or one message. */
	return start.size >= INPUT_START_SIZE && !has_unknown_field && (has_strings || !text_is_plausible(start));
}

enum { LABEL_KEYS_MAX = 256 };

struct reader {
	struct profile *profile;
	struct source *source;
	struct pool *pool;
	const Pprof__Profile *message;
	struct pprof_locations locations;
	pprof_columns_vector events;	 /* for each schema */
	size_t typed_count;		 /* of the schemas; the rest share the sample types of one of these */
	struct intern_table pooled_keys; /* for each of that rest, that schema and its own name */
	struct intern_table label_keys;
	uint64_t negative_count, huge_count;
};

static bool has_values(const Pprof__Sample *sample, struct pprof_columns columns)
{
	return (columns.count != PPROF_NO_COLUMN && sample->value[columns.count]) ||
	       (columns.weight != PPROF_NO_COLUMN && sample->value[columns.weight]);
}

/* The event's name, in a sample of one that tracectl wrote without types of its own; else NULL. */
static const char *find_pooled_name(const struct reader *reader, const Pprof__Sample *sample)
{
	for (size_t index = 0; index < sample->n_label; index++)
		if (!strcmp(pprof_text(reader->message, sample->label[index]->key), PPROF_POOL_LABEL))
			return pprof_text(reader->message, sample->label[index]->str);
	return NULL;
}

/* Adds the schema when it is first met. */
static uint32_t find_pooled_schema(struct reader *reader, uint32_t typed, const char *name)
{
	AUTO_FREE char *key = string_format("%u %s", typed, name);
	uint32_t id = reader->typed_count + intern(&reader->pooled_keys, key, strlen(key));

	if (id == reader->source->trace.schemas.count)
		profile_add_schema(reader->profile, name, source_schema(&reader->source->trace, typed)->weight, 0);
	return id;
}

/* All schemas must be there before the first label becomes their field. */
static void add_pooled_events(struct reader *reader)
{
	for (size_t index = 0; index < reader->message->n_sample; index++) {
		const Pprof__Sample *sample = reader->message->sample[index];
		const char *name = find_pooled_name(reader, sample);

		for (uint32_t typed = 0; name && typed < reader->typed_count; typed++)
			if (has_values(sample, reader->events.items[typed]))
				find_pooled_schema(reader, typed, name);
	}
	/* The file's types no longer say what its events are. */
	if (intern_count(&reader->pooled_keys))
		vector_free(&reader->source->trace.sample_types.list);
}

static uint32_t read_labels(struct reader *reader, const Pprof__Sample *sample)
{
	AUTO_VECTOR VECTOR(struct group_label) labels = {0};

	for (size_t index = 0; index < sample->n_label; index++) {
		const Pprof__Label *label = sample->label[index];
		const char *name = pprof_text(reader->message, label->key);

		if (!strcmp(name, PPROF_POOL_LABEL))
			continue;
		AUTO_FREE char *value = label->str ? string_copy(pprof_text(reader->message, label->str))
						   : string_format("%lld", (long long)label->num);
		uint32_t count = intern_count(&reader->label_keys);

		if (intern(&reader->label_keys, name, strlen(name)) == count && count < LABEL_KEYS_MAX)
			profile_add_label_field(reader->profile, name, label->str ? VALUE_TEXT : VALUE_SIGNED);
		vector_push(&labels, {pool_add_string(reader->pool, name), pool_add_string(reader->pool, value)});
	}
	return labels.count ? intern(&reader->pool->groups, labels.items, labels.count * sizeof(*labels.items)) : 0;
}

static uint32_t name_of(const struct pool *pool, uint32_t location)
{
	return frames_function(&pool->frames, frames_location(&pool->frames, location)->lines[0].function)->name;
}

/* An event without a type that counts has one record for each sample. */
static void add_values(struct reader *reader, const Pprof__Sample *sample, struct pprof_columns columns,
		       struct profile_sample read)
{
	int64_t count = columns.count == PPROF_NO_COLUMN ? 1 : sample->value[columns.count];
	int64_t weight = columns.weight == PPROF_NO_COLUMN ? 0 : sample->value[columns.weight];

	read.count = count;
	if (count < 0 || weight < 0)
		reader->negative_count++;
	else if (__builtin_mul_overflow(weight, columns.factor, &read.weight))
		reader->huge_count++;
	else
		vector_push(&reader->profile->samples, read);
}

static void read_sample(struct reader *reader, const Pprof__Sample *sample)
{
	struct source *source = reader->source;
	struct profile_sample read = {.labels = read_labels(reader, sample)};
	const char *pooled_name = find_pooled_name(reader, sample);
	uint32_t roots[2] = {0};

	for (size_t depth = 0; depth < sample->n_location_id; depth++) {
		uint32_t location = pprof_locations_find(&reader->locations,
							 sample->location_id[sample->n_location_id - 1 - depth]);

		if (!source->trace.has_no_tasks && depth < ARRAY_LENGTH(roots))
			roots[depth] = name_of(&source->pool, location);
		else
			read.stack = frames_push(&source->pool.frames, read.stack, location);
	}
	read.task = profile_add_task(reader->profile, roots[0], roots[1]);
	for (uint32_t id = 0; id < reader->typed_count; id++) {
		if (!has_values(sample, reader->events.items[id]))
			continue;
		read.schema = pooled_name ? find_pooled_schema(reader, id, pooled_name) : id;
		add_values(reader, sample, reader->events.items[id], read);
	}
}

/* The types of a file that tracectl made of events add up as those events do. */
static void read_comments(struct reader *reader)
{
	bool is_ours = false, was_read = false;

	for (size_t index = 0; index < reader->message->n_comment; index++) {
		const char *comment = pprof_text(reader->message, reader->message->comment[index]);

		is_ours |= string_starts_with(comment, "Losses: ");
		if (string_starts_with(comment, "Losses: ") && strcmp(comment, "Losses: none") != 0)
			profile_note_loss(reader->profile, comment + strlen("Losses: "));
		reader->source->trace.has_no_tasks &= strcmp(comment, PPROF_ROOTS_COMMENT) != 0;
		was_read |= !strcmp(comment, PPROF_SEPARATE_COMMENT);
		reader->source->trace.was_folded |= !strcmp(comment, PPROF_FOLDED_COMMENT);
	}
	reader->source->trace.has_separate_measures = !is_ours || was_read;
}

static struct error *read_message(struct reader *reader)
{
	const Pprof__Profile *message = reader->message;
	struct source *source = reader->source;

	if (!message || !message->n_sample_type || !message->n_string_table || *message->string_table[0])
		return error_new("it starts as a pprof file does, but is damaged or cut short");
	for (size_t index = 0; index < message->n_sample; index++)
		if (message->sample[index]->n_value != message->n_sample_type)
			return error_new("sample %zu has %zu values for %zu sample types", index + 1,
					 message->sample[index]->n_value, message->n_sample_type);
	source->trace.start_unix_ns = message->time_nanos;
	source->trace.duration_ns = MAX(0, message->duration_nanos);
	if (message->time_nanos > 0)
		json_set_string(source->description, "start_time", date_text(message->time_nanos).text);
	json_set_integer(source->description, "duration_ns", source->trace.duration_ns);
	read_comments(reader);
	pprof_events_add(reader->profile, message, &reader->events);
	reader->typed_count = reader->events.count;
	add_pooled_events(reader);
	pprof_locations_read(&reader->locations, &source->pool, message);
	for (size_t index = 0; index < message->n_sample; index++)
		read_sample(reader, message->sample[index]);
	if (reader->negative_count)
		diagnostics_gap(&source->diagnostics, "skipped %s negative value%s, as a difference of profiles has",
				count_text(reader->negative_count).text, plural(reader->negative_count));
	diagnostics_count_gap(&source->diagnostics, "skipped", reader->huge_count, "value",
			      "too large for 64 bits of nanoseconds or bytes");
	profile_finish(reader->profile);
	return NULL;
}

static struct error *open_pprof(const struct input *input, struct source *source, void **out)
{
	struct reader reader = { *out = profile_new(source, "pprof", input), source, &source->pool};

	/* Its strings may come last, so a part is of no use. */
	if (input->damage)
		return error_new("%s", input->damage);
	TRY(profile_check_size(input));
	Pprof__Profile *message = pprof__profile__unpack(NULL, input->content.size, input->content.data);

	reader.message = message;
	struct error *error = read_message(&reader);

	pprof__profile__free_unpacked(message, NULL);
	map_free(&reader.locations.locations);
	intern_table_free(&reader.label_keys);
	intern_table_free(&reader.pooled_keys);
	vector_free(&reader.events);
	return error;
}

const struct importer pprof_importer = {
	.name = "pprof", .recognises = recognises, .open = open_pprof, .run = profile_run, .free = profile_free};
