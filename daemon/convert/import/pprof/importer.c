#include "convert/import/pprof/importer.h"

#include "base/quantity.h"
#include "convert/import/pprof/locations.h"
#include "convert/model/measure.h"
#include "convert/model/profile.h"

#include <sys/param.h>

enum { NO_COLUMN = -1, FIELD_NUMBER_MAX = 15, WIRE_VARINT = 0, WIRE_BYTES = 2, LABEL_KEYS_MAX = 256 };

/* Where an event's numbers are in a sample. */
struct columns {
	int count, weight;
	uint64_t factor; /* to the weight's unit */
};

struct reader {
	struct profile *profile;
	struct trace *trace;
	const Pprof__Profile *message;
	struct pprof_locations locations;
	VECTOR(struct columns) events;
	struct intern_table label_keys;
	uint64_t skipped_count;
};

/* The format has no signature, but starts with one of its fields, and has an empty first string. */
static bool recognises(const struct input *input)
{
	struct bytes start = input->content;
	uint8_t first = start.size > 2 ? *start.data : 0;

	return first >> 3 && first >> 3 <= FIELD_NUMBER_MAX &&
	       ((first & 7) == WIRE_VARINT || (first & 7) == WIRE_BYTES) &&
	       (memmem(start.data, start.size, "\x32\x00", 2) || start.size >= 1 << 20);
}

static const char *text_at(const struct reader *reader, int64_t index)
{
	return pprof_text(reader->message, index);
}

static enum weight_kind weight_of(const struct reader *reader, const Pprof__ValueType *type, uint64_t *factor)
{
	static const char *const times[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
	const char *unit = text_at(reader, type->unit), *name = text_at(reader, type->type);

	*factor = 1;
	for (size_t index = 0; index < ARRAY_LENGTH(times); index++, *factor *= 1000)
		if (!strcmp(unit, times[index]))
			return string_ends_with(name, "cpu") ? WEIGHT_CPU_NS : WEIGHT_DELAY_NS;
	*factor = 1;
	return !strcmp(unit, "bytes") ? WEIGHT_BYTES : string_ends_with(name, "_total") ? WEIGHT_COUNT : WEIGHT_NONE;
}

static void add_event(struct reader *reader, struct columns columns)
{
	Pprof__ValueType *const *types = reader->message->sample_type;
	enum weight_kind weight =
		columns.weight == NO_COLUMN ? WEIGHT_NONE : weight_of(reader, types[columns.weight], &columns.factor);
	const char *name = text_at(reader, types[columns.count == NO_COLUMN ? columns.weight : columns.count]->type);

	profile_add_schema(
		reader->profile,
		STRING_IS_ONE_OF(name, "samples", "cpu", "") && weight <= WEIGHT_CPU_NS ? "cpu-sample" : name, weight);
	if (weight == WEIGHT_CPU_NS && reader->message->period > 0)
		reader->trace->schemas.items[reader->events.count].period = reader->message->period * columns.factor;
	vector_push(&reader->events, columns);
}

/* The default type's event comes first, since the first decides what a view shows. Without a default, that is the last.
 */
static void add_events(struct reader *reader, bool is_ours)
{
	const Pprof__Profile *message = reader->message;
	AUTO_VECTOR VECTOR(struct columns) found = {0};
	bool has_named_delay = false;
	size_t first = 0;
	uint64_t factor;

	for (int index = 0; index < (int)message->n_sample_type; index++) {
		struct columns *last = found.count ? &found.items[found.count - 1] : NULL;
		const char *name = text_at(reader, message->sample_type[index]->type);
		/* Our own files end with sums of other types. */
		if (is_ours && (!strcmp(name, "wall") || (!strcmp(name, "delay") && has_named_delay)))
			continue;
		has_named_delay |= string_ends_with(name, "_delay") && strcmp(name, "off-cpu_delay") != 0;
		if (!weight_of(reader, message->sample_type[index], &factor))
			vector_push(&found, {index, NO_COLUMN});
		else if (last && last->weight == NO_COLUMN)
			last->weight = index;
		else
			vector_push(&found, {NO_COLUMN, index});
		if (!message->default_sample_type || message->default_sample_type == message->sample_type[index]->type)
			first = found.count - 1;
	}
	for (size_t index = 0; index < found.count; index++)
		add_event(reader, found.items[(first + index) % found.count]);
}

static uint32_t read_labels(struct reader *reader, const Pprof__Sample *sample)
{
	AUTO_VECTOR VECTOR(struct group_label) labels = {0};

	for (size_t index = 0; index < sample->n_label; index++) {
		const Pprof__Label *label = sample->label[index];
		const char *name = text_at(reader, label->key);
		AUTO_FREE char *value = label->str ? string_copy(text_at(reader, label->str))
						   : string_format("%lld", (long long)label->num);
		uint32_t count = intern_count(&reader->label_keys);

		if (intern(&reader->label_keys, name, strlen(name)) == count && count < LABEL_KEYS_MAX)
			profile_add_label_field(reader->profile, name, label->str ? VALUE_TEXT : VALUE_SIGNED);
		vector_push(&labels, {trace_add_string(reader->trace, name), trace_add_string(reader->trace, value)});
	}
	return labels.count ? intern(&reader->trace->groups, labels.items, labels.count * sizeof(*labels.items)) : 0;
}

static uint32_t name_of(const struct trace *trace, uint32_t location)
{
	return frames_function(&trace->frames, frames_location(&trace->frames, location)->lines[0].function)->name;
}

static void read_sample(struct reader *reader, const Pprof__Sample *sample)
{
	struct trace *trace = reader->trace;
	struct profile_sample read = {.labels = read_labels(reader, sample)};
	uint32_t roots[2] = {0};

	for (size_t depth = 0; depth < sample->n_location_id; depth++) {
		uint32_t location = pprof_locations_find(&reader->locations,
							 sample->location_id[sample->n_location_id - 1 - depth]);

		if (!trace->has_no_tasks && depth < ARRAY_LENGTH(roots))
			roots[depth] = name_of(trace, location);
		else
			read.stack = frames_push(&trace->frames, read.stack, location);
	}
	read.task = profile_add_task(reader->profile, roots[0], roots[1]);
	for (read.schema = 0; read.schema < reader->events.count; read.schema++) {
		struct columns columns = reader->events.items[read.schema];
		int64_t weight = columns.weight == NO_COLUMN ? 0 : sample->value[columns.weight];
		int64_t count = columns.count == NO_COLUMN ? 0 : sample->value[columns.count];

		read.count = count ?: 1;
		read.weight = weight * columns.factor;
		if (count < 0 || weight < 0)
			reader->skipped_count++;
		else if (count || weight)
			vector_push(&reader->profile->samples, read);
	}
}

static bool read_comments(struct reader *reader)
{
	bool is_ours = false;

	for (size_t index = 0; index < reader->message->n_comment; index++) {
		const char *comment = text_at(reader, reader->message->comment[index]);

		is_ours |= string_starts_with(comment, "Losses: ");
		if (string_starts_with(comment, "Losses: ") && strcmp(comment, "Losses: none") != 0)
			profile_note_loss(reader->profile, comment + strlen("Losses: "));
		reader->trace->has_no_tasks &= strcmp(comment, PPROF_ROOTS_COMMENT) != 0;
		reader->trace->was_folded |= !strcmp(comment, PPROF_FOLDED_COMMENT);
	}
	return is_ours;
}

static struct error *read_message(struct reader *reader)
{
	const Pprof__Profile *message = reader->message;
	struct trace *trace = reader->trace;

	if (!message || !message->n_sample_type || !message->n_string_table || *message->string_table[0])
		return error_new("its format is not known, or it is a pprof file that is damaged; " KNOWN_FORMATS);
	for (size_t index = 0; index < message->n_sample; index++)
		if (message->sample[index]->n_value != message->n_sample_type)
			return error_new("sample %zu has %zu values for %zu sample types", index + 1,
					 message->sample[index]->n_value, message->n_sample_type);
	trace->start_unix_ns = message->time_nanos;
	trace->duration_ns = MAX(0, message->duration_nanos);
	if (message->time_nanos > 0)
		json_set_string(trace->description, "start_time", date_text(message->time_nanos).text);
	json_set_integer(trace->description, "duration_ns", trace->duration_ns);
	add_events(reader, read_comments(reader));
	pprof_locations_read(&reader->locations, trace, message);
	for (size_t index = 0; index < message->n_sample; index++)
		read_sample(reader, message->sample[index]);
	if (reader->skipped_count)
		vector_push(&trace->gaps,
			    string_format("skipped %s negative value%s, as a difference of profiles has",
					  count_text(reader->skipped_count).text, plural(reader->skipped_count)));
	profile_finish(reader->profile);
	return NULL;
}

static struct error *open_pprof(const struct input *input, struct trace *trace, void **out)
{
	struct reader reader = { *out = profile_new(trace, "pprof", input), trace};

	/* Its strings may come last, so a part is of no use. */
	if (input->damage)
		return error_new("%s", input->damage);
	TRY(profile_check_size(input));
	Pprof__Profile *message = pprof__profile__unpack(NULL, input->content.size, input->content.data);

	reader.message = message;
	struct error *error = read_message(&reader);

	pprof__profile__free_unpacked(message, NULL);
	pprof_locations_free(&reader.locations);
	intern_table_free(&reader.label_keys);
	vector_free(&reader.events);
	return error;
}

const struct importer pprof_importer = {recognises, open_pprof, profile_run, profile_free};
