/* Reads a pprof file. */
#include "base/quantity.h"
#include "convert/import/pprof/events.h"
#include "convert/import/pprof/locations.h"
#include "convert/import/pprof/recognition.h"
#include "convert/model/measure.h"
#include "convert/source/profile.h"
#include "convert/source/recording.h"

#include <sys/param.h>

enum { LABEL_KEYS_MAX = 256 };

struct reader {
	struct profile *profile;
	struct source *source;
	const Pprof__Profile *message;
	struct pprof_locations locations;
	pprof_columns_vector events;	 /* for each schema */
	size_t typed_count;		 /* of the schemas; the rest share the sample types of a pool */
	struct intern_table pooled_keys; /* for each of that rest, its pool and its name */
	struct intern_table label_keys;
	uint64_t negative_count, huge_count;
};

static bool recognises(const struct input *input)
{
	return pprof_is_recognised(input->content);
}

static const char *text_at(const struct reader *reader, int64_t index)
{
	return pprof_text(reader->message, index);
}

static bool has_values(const Pprof__Sample *sample, struct pprof_columns columns)
{
	return (columns.count != PPROF_NO_COLUMN && sample->value[columns.count]) ||
	       (columns.weight != PPROF_NO_COLUMN && sample->value[columns.weight]);
}

/* The event's name, in a sample of one that tracectl wrote without types of its own; else NULL. */
static const char *find_pooled_name(const struct reader *reader, const Pprof__Sample *sample)
{
	for (size_t index = 0; index < sample->n_label; index++)
		if (!strcmp(text_at(reader, sample->label[index]->key), PPROF_POOL_LABEL))
			return text_at(reader, sample->label[index]->str);
	return NULL;
}

/* Adds the schema when it is first met. */
static uint32_t find_pooled_schema(struct reader *reader, uint32_t pool, const char *name)
{
	AUTO_FREE char *key = string_format("%u %s", pool, name);
	uint32_t id = reader->typed_count + intern(&reader->pooled_keys, key, strlen(key));

	if (id == reader->source->trace.schemas.count)
		profile_add_schema(reader->profile, name, reader->source->trace.schemas.items[pool].weight, 0);
	return id;
}

/* All schemas must be there before the first label becomes their field. */
static void add_pooled_events(struct reader *reader)
{
	for (size_t index = 0; index < reader->message->n_sample; index++) {
		const Pprof__Sample *sample = reader->message->sample[index];
		const char *name = find_pooled_name(reader, sample);

		for (uint32_t pool = 0; name && pool < reader->typed_count; pool++)
			if (has_values(sample, reader->events.items[pool]))
				find_pooled_schema(reader, pool, name);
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
		const char *name = text_at(reader, label->key);

		if (!strcmp(name, PPROF_POOL_LABEL))
			continue;
		AUTO_FREE char *value = label->str ? string_copy(text_at(reader, label->str))
						   : string_format("%lld", (long long)label->num);
		uint32_t count = intern_count(&reader->label_keys);

		if (intern(&reader->label_keys, name, strlen(name)) == count && count < LABEL_KEYS_MAX)
			profile_add_label_field(reader->profile, name, label->str ? VALUE_TEXT : VALUE_SIGNED);
		vector_push(&labels, {pool_add_string(&reader->source->pool, name),
				      pool_add_string(&reader->source->pool, value)});
	}
	return labels.count ? intern(&reader->source->pool.groups, labels.items, labels.count * sizeof(*labels.items))
			    : 0;
}

static uint32_t name_of(const struct source *source, uint32_t location)
{
	return frames_function(&source->pool.frames, frames_location(&source->pool.frames, location)->lines[0].function)
		->name;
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
			roots[depth] = name_of(source, location);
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
		const char *comment = text_at(reader, reader->message->comment[index]);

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
	pprof_locations_read(&reader->locations, source, message);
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
	struct reader reader = { *out = profile_new(source, "pprof", input), source};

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
	intern_table_free(&reader.pooled_keys);
	vector_free(&reader.events);
	return error;
}

const struct importer pprof_importer = {
	.recognises = recognises, .open = open_pprof, .run = profile_run, .free = profile_free};
