#include "convert/import/etl/survey.h"

#include "convert/import/etl/file/buffers.h"
#include "convert/source/recording.h"

enum { STACK_PART_HEADER_SIZE = 16, METHOD_IDENTITY_SIZE = 32 };

struct survey {
	struct etl *etl;
	byte_vector unpacked, expanded;
	struct intern_table listed_methods;
	uint64_t unpacked_size;
	int64_t first_ticks, last_ticks;
	uint64_t buffer_count, undecoded_records;
	uint64_t damaged_buffers, damaged_size;
	size_t first_damage;
	uint64_t first_sequence; /* the lowest that a buffer has, or 0 */
	/* The row of blank buffers that has just been passed. */
	uint64_t blank_count;
	size_t blank_offset;
	bool has_losses;
};

/* Each rundown lists all methods again. */
static bool is_listed_again(struct survey *survey, const struct etl_kind *kind, const struct etl_record *record)
{
	struct cursor in = cursor_over(record->payload);
	struct {
		int32_t pid;
		uint32_t size;
		uint8_t identity[METHOD_IDENTITY_SIZE];
	} key = {record->pid, record->payload.size};

	return kind->clr_provider == CLR_RUNDOWN && kind->clr_role == CLR_METHOD &&
	       cursor_read(&in, key.identity, sizeof(key.identity)) &&
	       !intern_insert(&survey->listed_methods, &key, sizeof(key));
}

/* Says whether the record has what its role needs. */
static bool note_record(struct survey *survey, const struct etl_kind *kind, const struct etl_record *record,
			uint16_t cpu)
{
	struct etl *etl = survey->etl;
	size_t stack_size_max = (size_t)ETL_FRAMES_MAX * record->key.pointer_size;

	if (etl_role_is_of_task(kind->role))
		return etl_tasks_survey(&etl->tasks, kind->role, etl_fields_read(&etl->kinds, kind, record->payload),
					record->ticks);
	if (etl_role_is_of_image(kind->role))
		return etl_images_survey(&etl->images, kind->role, etl_fields_read(&etl->kinds, kind, record->payload),
					 record);
	switch (kind->role) {
	case ETL_SAMPLE:
	case ETL_SWITCH:
		return record->payload.size >= kind->tid_offset + sizeof(uint32_t);
	case ETL_STACK:
	case ETL_STACK_BY_KEY:
		return record->payload.size >= STACK_PART_HEADER_SIZE &&
		       record->payload.size - STACK_PART_HEADER_SIZE <= stack_size_max;
	case ETL_INTERVAL:
	case ETL_INTERVAL_CHANGE:
		etl_samples_survey(&etl->samples, kind->role, record);
		break;
	case ETL_SWITCH_BATCH:
		etl_switches_survey(&etl->switches, cpu, record);
		etl_switches_expand(&(struct etl_switches){0}, etl->header.windows_build, cpu, record,
				    &survey->expanded);
		break;
	case ETL_KEY_START:
	case ETL_KEY_END:
		etl_stack_keys_note(&etl->stacks.keys, record, kind->role == ETL_KEY_START);
		return record->payload.size <= record->key.pointer_size + stack_size_max;
	case ETL_DESCRIPTION:
		etl_kinds_note_description(&etl->kinds, record->payload);
		break;
	default:
		if (kind->clr_role && !is_listed_again(survey, kind, record))
			clr_code_note(&etl->images.managed, &etl->source->pool, kind->clr_role, &kind->layout,
				      record->pid, etl_header_time_ns(&etl->header, record->ticks), record->payload);
	}
	if (kind->clr_role == CLR_STACK)
		return record->payload.size <= ETL_CLR_STACK_HEADER_SIZE + stack_size_max;
	return record->stack.size <= (size_t)ETL_FRAMES_MAX * record->stack_pointer_size;
}

static struct error *survey_records(struct survey *survey, struct cursor *in, uint16_t cpu,
				    struct etl_buffer_place *place)
{
	struct etl_kinds *kinds = &survey->etl->kinds;
	int64_t last_ticks = place->first_ticks;

	for (struct etl_record record; etl_record_next(in, &record);) {
		struct etl_kind *kind = etl_kinds_find(kinds, &record);

		if (!kind->count++)
			TRY(recording_check_schema(kinds->kinds.count + 1));
		last_ticks = record.ticks = record.ticks ?: last_ticks;
		survey->first_ticks = MIN(survey->first_ticks, last_ticks);
		survey->last_ticks = MAX(survey->last_ticks, last_ticks);
		place->oldest_ticks = MIN(place->oldest_ticks, last_ticks);
		if (kind->role == ETL_STACK || kind->role == ETL_STACK_BY_KEY)
			place->oldest_ticks = MIN(place->oldest_ticks, etl_stack_part_ticks(&record));
		survey->undecoded_records += !note_record(survey, kind, &record, cpu);
	}
	return NULL;
}

static int64_t find_first_ticks(struct cursor in, int64_t fallback)
{
	for (struct etl_record record; etl_record_next(&in, &record);)
		if (record.ticks)
			return record.ticks;
	return fallback;
}

static void note_damage(struct survey *survey, size_t offset, size_t size)
{
	survey->first_damage = survey->damaged_buffers++ ? survey->first_damage : offset;
	survey->damaged_size += size;
}

/* Buffers are written one after the other. So blank ones that had been written have been zeroed since. */
static void note_blanks_as_damage(struct survey *survey, uint64_t count)
{
	size_t size = survey->etl->header.buffer_size;

	for (uint64_t index = 0; index < count; index++)
		note_damage(survey, survey->blank_offset + index * size, size);
	survey->blank_count = 0;
}

static struct error *survey_buffer(struct survey *survey, const struct etl_buffer *buffer)
{
	struct etl *etl = survey->etl;

	note_blanks_as_damage(survey, survey->blank_count);
	if (buffer->sequence)
		survey->first_sequence = MIN(survey->first_sequence ?: UINT64_MAX, buffer->sequence);
	survey->unpacked_size += buffer->records_size;
	TRY(input_check_expansion(buffer->offset + buffer->stored.size, survey->unpacked_size));
	struct bytes records = etl_buffer_records(buffer, &survey->unpacked);
	struct cursor in = cursor_over(records);
	struct etl_buffer_place place = {INT64_MAX, find_first_ticks(in, etl->header.start_ticks), buffer->offset};

	survey->expanded.count = 0;
	TRY(survey_records(survey, &in, buffer->cpu, &place));
	struct cursor expanded = cursor_over(vector_bytes(&survey->expanded));
	size_t unread_size = in.left + buffer->records_size - records.size;

	survey->unpacked_size += expanded.left;
	TRY(survey_records(survey, &expanded, buffer->cpu, &place));
	if (unread_size && !buffer->is_cut)
		note_damage(survey, buffer->offset, unread_size);
	if (place.oldest_ticks != INT64_MAX)
		vector_push(&etl->buffers, place);
	survey->buffer_count++;
	survey->has_losses |= buffer->follows_loss;
	return NULL;
}

/* A file may have been made larger than its session came to need. */
static bool is_unused(struct bytes bytes)
{
	struct cursor in = cursor_over(bytes);
	uint8_t filler = cursor_u8(&in);

	return (!filler || filler == UINT8_MAX) && !memcmp(bytes.data, in.next, in.left);
}

/* Gives the offset at which to go on. Only where buffers are of one size is there any. */
static size_t pass_over(struct survey *survey, size_t offset, bool has_one_size)
{
	struct etl *etl = survey->etl;
	struct cursor in = cursor_at(etl->content, offset);
	struct bytes passed = cursor_take(&in, has_one_size ? MIN(etl->header.buffer_size, in.left) : in.left);

	if (passed.size >= ETL_BUFFER_HEADER_SIZE && !is_unused(passed)) {
		note_blanks_as_damage(survey, survey->blank_count);
		note_damage(survey, offset, passed.size);
	} else if (has_one_size && passed.size == etl->header.buffer_size && !survey->blank_count++) {
		survey->blank_offset = offset;
	}
	etl_buffer_release(etl->content, offset, passed.size);
	return offset + MAX(passed.size, ETL_BUFFER_HEADER_SIZE);
}

/* How many buffers the file must have at least, by its header. */
static uint64_t count_expected_buffers(const struct survey *survey)
{
	const struct etl_header *header = &survey->etl->header;
	uint64_t count = header->written_count;

	/* The header may count the buffers of the files before this one too. */
	if (header->is_in_series && survey->first_sequence > 1 && survey->first_sequence <= count)
		count -= survey->first_sequence;
	if ((header->is_circular || header->is_in_series) && header->size_max && header->buffer_size)
		count = MIN(count, header->size_max / header->buffer_size);
	return count;
}

/* For a file that ends where a buffer does. */
static void check_buffer_count(struct survey *survey)
{
	struct etl *etl = survey->etl;
	uint64_t expected = count_expected_buffers(survey), found = survey->buffer_count + survey->damaged_buffers;

	if (found >= expected)
		return;
	if (found + survey->blank_count < expected)
		diagnostics_gap(&etl->source->diagnostics, "it ends at byte %s, after %s of its %s buffers",
				count_text(etl->content.size).text, count_text(survey->buffer_count).text,
				count_text(expected).text);
	/* Unless its size is known, a circular file may have overwritten the missing ones. */
	else if (!etl->header.is_circular || etl->header.size_max)
		note_blanks_as_damage(survey, expected - found);
}

static struct error *survey_buffers(struct survey *survey)
{
	struct etl *etl = survey->etl;
	bool has_one_size = etl->header.buffer_size >= ETL_BUFFER_HEADER_SIZE;
	struct etl_buffer buffer;
	size_t offset = 0;

	while (offset < etl->content.size) {
		if (!etl_buffer_at(etl->content, offset, &buffer)) {
			offset = pass_over(survey, offset, has_one_size);
			continue;
		}
		TRY(survey_buffer(survey, &buffer));
		etl_buffer_release(etl->content, offset, buffer.size);
		has_one_size &= buffer.size == etl->header.buffer_size;
		offset += buffer.size;
	}
	if (offset > etl->content.size)
		diagnostics_gap(&etl->source->diagnostics,
				"it ends inside a buffer at byte %s; the whole records before that were read",
				count_text(etl->content.size).text);
	else
		check_buffer_count(survey);
	return NULL;
}

static void describe_losses(const struct survey *survey)
{
	const struct etl_header *header = &survey->etl->header;
	struct source *source = survey->etl->source;
	struct diagnostics *diagnostics = &source->diagnostics;

	recording_count_lost(source, NULL, header->lost_events);
	recording_count(source, "lost_buffers", header->lost_buffers);
	if (header->is_circular)
		recording_count(source, "overwritten_buffers", header->written_count - count_expected_buffers(survey));
	recording_count(source, "damaged_buffers", survey->damaged_buffers);
	recording_count(source, "undecoded_records", survey->undecoded_records);
	diagnostics_count_gap(diagnostics, "the recorder lost", header->lost_buffers, "buffer", "of records");
	if (survey->has_losses && !header->lost_events && !header->lost_buffers)
		diagnostics_gap(diagnostics, "the recorder lost records, and does not say how many");
	diagnostics_count_gap(diagnostics, "skipped the rest of", survey->damaged_buffers, "damaged buffer",
			      "(%s in all), the first at byte %s", size_text(survey->damaged_size).text,
			      count_text(survey->first_damage).text);
	diagnostics_count_gap(diagnostics, "kept", survey->undecoded_records, "record",
			      "that could not be decoded in full");
}

static void add_schemas(struct etl *etl)
{
	struct source *source = etl->source;
	bool has_interval = etl_samples_add_schema(&etl->samples, &source->trace);
	uint32_t switch_schema = 0;

	vector_for_each(kind, &etl->kinds.kinds)
		if (kind->role == ETL_SWITCH)
			kind->schema = switch_schema = switch_schema ?: etl_switches_add_schema(&source->trace);
	etl_kinds_add_schemas(&etl->kinds, &source->trace);
	if (!has_interval && source_schema(&source->trace, 0)->record_count)
		diagnostics_warn(
			&source->diagnostics,
			"it does not say how often it sampled, so each sample counts as Windows' default of 1 ms");
}

static int compare_places(const void *left, const void *right)
{
	const struct etl_buffer_place *a = left, *b = right;

	return COMPARE(a->oldest_ticks, b->oldest_ticks) ?: COMPARE(a->offset, b->offset);
}

static void survey_free(struct survey *survey)
{
	vector_free(&survey->unpacked);
	vector_free(&survey->expanded);
	intern_table_free(&survey->listed_methods);
}

struct error *etl_survey(struct etl *etl)
{
	CLEANUP(survey_free) struct survey survey = {etl, .first_ticks = INT64_MAX};

	TRY(survey_buffers(&survey));
	if (etl->buffers.count) {
		recording_note_time(etl->source, etl_header_time_ns(&etl->header, survey.first_ticks));
		recording_note_time(etl->source, etl_header_time_ns(&etl->header, survey.last_ticks));
	}
	vector_sort(&etl->buffers, compare_places);
	etl_switches_finish(&etl->switches);
	etl_stack_keys_finish(&etl->stacks.keys);
	etl_images_finish(&etl->images);
	etl->stacks.kernel_start = etl->images.kernel_start;
	add_schemas(etl);
	describe_losses(&survey);
	return NULL;
}
