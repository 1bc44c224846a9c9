#include "convert/import/nettrace/reader.h"

#include "convert/decode/windows_values.h"
#include "convert/source/recording.h"

enum {
	BATCH_COUNT_MAX = 4096,
	STACK_FRAMES_MAX = 65536,
	/* The sorter comes back to what threads wrote long before their turn, and that is to be released again. */
	REVISITED_SIZE = 64 << 20,
};

static inline __attribute__((always_inline)) uint32_t *id_table_slot(struct id_table *table, uint32_t id)
{
	return vector_slot(&table->values, numbering_find(&table->numbering, id));
}

static void id_table_clear(struct id_table *table)
{
	numbering_clear(&table->numbering);
	vector_free(&table->values);
}

struct nettrace_reader *nettrace_reader_new(struct nettrace_kinds *kinds, struct nettrace_stacks *stacks,
					    struct intern_table *thread_names)
{
	struct nettrace_reader *reader = NEW(struct nettrace_reader);

	reader->kinds = kinds;
	reader->stacks = stacks;
	reader->blocks =
		(struct nettrace_blocks){kinds->header, cursor_at(kinds->header->content, kinds->header->size)};
	reader->threads.names = thread_names;
	reader->threads.header = kinds->header;
	return reader;
}

/* A block has ended at this place, and not where it should. */
static void note_short_block(struct nettrace_reader *reader, const uint8_t *place)
{
	size_t offset = place - reader->blocks.header->content.data;

	if (reader->block.is_cut)
		reader->blocks.end_offset = offset;
	else if (!reader->damaged_blocks++)
		reader->first_damage = offset;
}

/* Leaves the cursor overrun if it stands at a part of the file that has been zeroed. */
static void refuse_zeroes(const struct nettrace_reader *reader, struct cursor *in)
{
	if (in->left && nettrace_is_zeroed(reader->blocks.header, in->next))
		cursor_take(in, SIZE_MAX);
}

static struct error *add_metadata(struct nettrace_reader *reader, uint32_t id, const struct cursor *description)
{
	uint32_t kind;

	TRY(nettrace_kinds_add(reader->kinds, cursor_rest(description), &kind));
	*id_table_slot(&reader->kind_ids, id) = reader->kinds->items.items[kind].metadata.provider ? kind + 1 : 0;
	return NULL;
}

static struct error *read_metadata(struct nettrace_reader *reader, struct cursor *in)
{
	if (reader->blocks.header->version < NETTRACE_PLAIN_VERSION) {
		struct nettrace_rows rows = nettrace_rows_start(reader->blocks.header, cursor_rest(in));

		while (nettrace_rows_next(&rows)) {
			struct cursor row = cursor_over(rows.row.payload);

			TRY(add_metadata(reader, cursor_u32(&row), &row));
		}
		*in = rows.in;
		return NULL;
	}
	for (cursor_take(in, cursor_u16(in)); in->left;) {
		refuse_zeroes(reader, in);
		struct cursor row = cursor_split(in, cursor_u16(in));

		TRY(add_metadata(reader, cursor_varint(&row), &row));
	}
	return NULL;
}

static struct error *read_stacks(struct nettrace_reader *reader, struct cursor *in)
{
	refuse_zeroes(reader, in);
	uint32_t id = cursor_u32(in), pointer_size = reader->stacks->pointer_size;

	for (uint32_t count = cursor_u32(in); count; count--) {
		refuse_zeroes(reader, in);
		struct bytes addresses = cursor_take(in, cursor_u32(in));

		cursor_take(in, addresses.size % pointer_size ? SIZE_MAX : 0);
		if (in->overrun)
			break;
		if (addresses.size / pointer_size > STACK_FRAMES_MAX)
			return error_of_kind(ERROR_LIMIT, "one of its stacks has more than %d frames",
					     STACK_FRAMES_MAX);
		*id_table_slot(&reader->stack_ids, id++) = nettrace_stacks_add(reader->stacks, addresses) + 1;
	}
	return NULL;
}

static void read_labels(struct nettrace_reader *reader, struct cursor *in)
{
	uint32_t id = cursor_u32(in);

	for (uint32_t count = cursor_u32(in); count; count--) {
		struct nettrace_labels labels = nettrace_labels_read(in);

		if (in->overrun)
			break;
		vector_push(&reader->labels, labels);
		*id_table_slot(&reader->label_ids, id++) = reader->labels.count;
	}
}

static void read_sequence_point(struct nettrace_reader *reader, struct cursor *in)
{
	if (nettrace_threads_read_sequence_point(&reader->threads, in))
		id_table_clear(&reader->kind_ids);
	id_table_clear(&reader->stack_ids);
	id_table_clear(&reader->label_ids);
	reader->labels.count = 0;
}

static struct error *open_block(struct nettrace_reader *reader)
{
	struct cursor in = cursor_over(reader->block.data);

	switch (reader->block.kind) {
	case BLOCK_END:
		break;
	case BLOCK_EVENTS:
		reader->rows = nettrace_rows_start(reader->blocks.header, reader->block.data);
		break;
	case BLOCK_METADATA:
		TRY(read_metadata(reader, &in));
		break;
	case BLOCK_STACKS:
		TRY(read_stacks(reader, &in));
		break;
	case BLOCK_SEQUENCE_POINT:
		read_sequence_point(reader, &in);
		break;
	case BLOCK_THREADS:
		nettrace_threads_read_new(&reader->threads, &in);
		break;
	case BLOCK_ENDED_THREADS:
		nettrace_threads_read_ended(&reader->threads, &in);
		break;
	case BLOCK_LABELS:
		read_labels(reader, &in);
		break;
	default:
		reader->unknown_blocks++;
	}
	if (in.overrun && !reader->block.is_cut)
		note_short_block(reader, reader->block.data.data);
	return NULL;
}

static const uint8_t *guid_unless_zero(const uint8_t *guid)
{
	return guid && memcmp(guid, (const uint8_t[GUID_SIZE]){0}, GUID_SIZE) != 0 ? guid : NULL;
}

static struct error *apply_labels(struct nettrace_reader *reader, uint32_t id, struct nettrace_record *record)
{
	uint32_t place = *id_table_slot(&reader->label_ids, id);
	struct nettrace_labels labels = place ? reader->labels.items[place - 1] : (struct nettrace_labels){0};

	reader->records_without_labels += !place;
	record->activity = guid_unless_zero(labels.activity);
	record->related_activity = guid_unless_zero(labels.related_activity);
	record->labels = labels.list;
	return labels.version_plus_one
		       ? nettrace_kinds_set_version(reader->kinds, labels.version_plus_one - 1, &record->kind)
		       : NULL;
}

static struct error *add_record(struct nettrace_reader *reader, const struct nettrace_row *row, nettrace_records *out)
{
	uint32_t kind = *id_table_slot(&reader->kind_ids, row->metadata);
	uint32_t stack = row->stack ? *id_table_slot(&reader->stack_ids, row->stack) : 1;
	const struct nettrace_task *task = nettrace_threads_take_row(&reader->threads, row);

	reader->records_without_metadata += !kind;
	if (!kind)
		return NULL;
	struct nettrace_record *record = vector_extend(out, 1);
	/* The processor is the writer's, and one thread writes the runtime's samples of all. */
	bool has_own_cpu = row->thread == row->capture_thread || !row->capture_thread;

	reader->records_without_stack += !stack;
	record->ticks = row->ticks;
	record->payload = row->payload;
	record->labels = (struct bytes){0};
	record->activity = guid_unless_zero(row->activity);
	record->related_activity = guid_unless_zero(row->related_activity);
	record->task = *task;
	record->cpu = has_own_cpu && row->cpu <= INT32_MAX ? (int32_t)row->cpu : ID_UNKNOWN;
	record->kind = kind - 1;
	record->stack = stack ? stack - 1 : 0;
	return row->labels ? apply_labels(reader, row->labels, record) : NULL;
}

struct error *nettrace_reader_next(struct nettrace_reader *reader, nettrace_records *out)
{
	struct nettrace_rows *rows = &reader->rows;
	struct bytes content = reader->blocks.header->content;

	vector_reserve(out, BATCH_COUNT_MAX);
	if (rows->in.left)
		input_release_behind(content, &reader->released_size, rows->in.next, REVISITED_SIZE);
	while (out->count < BATCH_COUNT_MAX) {
		if (nettrace_rows_next(rows)) {
			TRY(add_record(reader, &rows->row, out));
			continue;
		}
		if (reader->block.kind == BLOCK_EVENTS && (rows->in.overrun || reader->block.is_cut))
			note_short_block(reader, rows->end);
		TRY(nettrace_blocks_next(&reader->blocks, &reader->block));
		if (!reader->block.kind)
			break;
		input_release_behind(content, &reader->released_size, reader->block.data.data, REVISITED_SIZE);
		TRY(open_block(reader));
	}
	return NULL;
}

static void describe_ending(struct diagnostics *diagnostics, const struct nettrace_blocks *blocks)
{
	size_t rest = blocks->header->content.size - blocks->end_offset;
	struct short_text place = count_text(blocks->end_offset);

	if (blocks->ending == NETTRACE_CUT)
		diagnostics_gap(diagnostics, "it ends %s at byte %s; the records before it were read",
				rest ? "inside a record" : "without its end mark", place.text);
	else if (rest)
		diagnostics_gap(diagnostics, "%s at byte %s; the records before it were read, and %s after it skipped",
				blocks->ending == NETTRACE_WHOLE ? "its trace ends" : "it is damaged", place.text,
				size_text(rest).text);
}

void nettrace_reader_describe(const struct nettrace_reader *reader)
{
	struct source *source = reader->kinds->source;
	struct diagnostics *diagnostics = &source->diagnostics;

	recording_count_lost(source, NULL, reader->threads.lost_count);
	recording_count(source, "unknown_records", reader->records_without_metadata + reader->unknown_blocks);
	describe_ending(diagnostics, &reader->blocks);
	diagnostics_count_gap(diagnostics, "skipped the rest of", reader->damaged_blocks, "damaged block",
			      "(first at byte %s)", count_text(reader->first_damage).text);
	diagnostics_count_gap(diagnostics, "skipped", reader->unknown_blocks, "block", "of an unknown type");
	diagnostics_count_gap(diagnostics, "skipped", reader->records_without_metadata, "record",
			      "whose metadata is missing");
	diagnostics_count_gap(diagnostics, "kept", reader->records_without_stack, "record", "whose stack is missing");
	diagnostics_count_gap(diagnostics, "kept", reader->records_without_labels, "record",
			      "whose labels are missing");
}

void nettrace_reader_free(struct nettrace_reader *reader)
{
	if (!reader)
		return;
	nettrace_threads_free(&reader->threads);
	id_table_clear(&reader->kind_ids);
	id_table_clear(&reader->stack_ids);
	id_table_clear(&reader->label_ids);
	vector_free(&reader->labels);
	free(reader);
}
