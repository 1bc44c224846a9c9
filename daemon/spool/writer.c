#include "spool/writer.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "spool/segment.h"

#include <pthread.h>
#include <sys/param.h>

enum { CHUNK_TARGET_SIZE = 1 << 20, SEGMENT_TARGET_SIZE = 16 << 20 };

struct batch {
	byte_vector records;
	uint64_t first_ns, last_ns;
	uint64_t count;
};

struct spool_writer {
	int folder, segment;
	uint32_t segment_count;
	off_t segment_size;
	bool segment_incomplete;
	char *opening;
	string_vector event_names;
	struct chunk_encoder encoder;

	struct batch events, changes, late_strings;
	uint64_t previous_event_ns, newest_ns;
	uint64_t watermark_ns, written_watermark_ns;
	struct tally pending;	  /* for the next chunk of events */
	counter_vector unwritten; /* losses that are in `total`, but in no chunk yet */

	pthread_mutex_t lock; /* guards the members below */
	struct tally total;
	uint64_t bytes;
	char *problem;
};

struct spool_writer *spool_writer_new(int folder, const json_t *opening)
{
	struct spool_writer *writer = NEW(struct spool_writer);
	json_t *event;
	size_t index;

	writer->folder = folder;
	writer->segment = -1;
	writer->opening = json_dumps(opening, JSON_COMPACT);
	json_array_foreach(json_object_get(opening, "events"), index, event)
		vector_push(&writer->event_names, string_copy(json_get_string(event, "name", "")));
	pthread_mutex_init(&writer->lock, NULL);
	return writer;
}

static void note_problem(struct spool_writer *writer, struct error *error)
{
	pthread_mutex_lock(&writer->lock);
	if (!writer->problem) {
		writer->problem = string_format("the spool could not be written: %s", error->message);
		log_message("%s; records are counted as lost until it can", writer->problem);
	}
	pthread_mutex_unlock(&writer->lock);
	error_free(error);
}

static void add_bytes(struct spool_writer *writer, uint64_t size)
{
	pthread_mutex_lock(&writer->lock);
	writer->bytes += size;
	pthread_mutex_unlock(&writer->lock);
}

static bool write_batch(struct spool_writer *writer, enum chunk_kind kind, struct batch *batch,
			const counter_vector *counters)
{
	struct chunk_header header = {
		.kind = kind,
		.first_ns = batch->first_ns,
		.last_ns = batch->last_ns,
		.watermark_ns = kind == CHUNK_EVENTS ? writer->watermark_ns : writer->written_watermark_ns,
		.wall_offset_ns = clock_wall_offset_ns(),
	};
	struct bytes chunk = chunk_encode(&writer->encoder, header, counters,
					  (struct bytes){batch->records.items, batch->records.count});
	struct error *error = file_write_all(writer->segment, chunk.data, chunk.size);

	batch->records.count = batch->count = batch->first_ns = batch->last_ns = 0;
	if (error) {
		note_problem(writer, error);
		if (ftruncate(writer->segment, writer->segment_size))
			writer->segment_incomplete = true;
		return false;
	}
	writer->written_watermark_ns = header.watermark_ns;
	writer->segment_size += (off_t)chunk.size;
	add_bytes(writer, chunk.size);
	return true;
}

/* Takes back the records of a chunk that was not written, and keeps their number for the next chunk that is. */
static void turn_into_losses(struct spool_writer *writer, counter_vector *counters, size_t first_new)
{
	struct tally merged = {0};

	for (size_t index = first_new; index < counters->count; index++)
		if (counters->items[index].kind == COUNTER_RECORDS)
			counters->items[index].kind = COUNTER_LOST;
	vector_for_each(counter, counters)
		tally_add(&merged, counter->kind, counter->event, counter->value);
	tally_drain(&merged, &writer->unwritten);
	tally_free(&merged);
}

static void flush_events(struct spool_writer *writer)
{
	AUTO_VECTOR counter_vector counters = writer->unwritten;
	size_t first_new = counters.count;

	writer->unwritten = (counter_vector){0};
	tally_drain(&writer->pending, &counters);
	writer->newest_ns = MAX(writer->newest_ns, writer->events.last_ns);
	/* Even an empty chunk is written if its watermark lets a reader that follows show the last records. */
	if ((counters.count || writer->newest_ns > writer->written_watermark_ns) &&
	    !write_batch(writer, CHUNK_EVENTS, &writer->events, &counters))
		turn_into_losses(writer, &counters, first_new);
	writer->previous_event_ns = 0;
	pthread_mutex_lock(&writer->lock);
	for (struct counter *counter = counters.items; counter && first_new < counters.count; first_new++)
		tally_add(&writer->total, counter[first_new].kind, counter[first_new].event, counter[first_new].value);
	pthread_mutex_unlock(&writer->lock);
}

void spool_writer_flush(struct spool_writer *writer)
{
	uint64_t changes = writer->changes.count;

	if (changes && !write_batch(writer, CHUNK_CHANGES, &writer->changes, NULL)) {
		spool_writer_count(writer, COUNTER_CHANGES_LOST, 0, changes);
		writer->segment_incomplete = true;
	}
	if (writer->late_strings.count)
		write_batch(writer, CHUNK_LATE_STRINGS, &writer->late_strings, NULL);
	flush_events(writer);
}

struct error *spool_writer_begin_segment(struct spool_writer *writer, struct bytes snapshot)
{
	AUTO_FREE char *name = segment_name(writer->segment_count + 1);
	AUTO_VECTOR byte_vector start = {0};
	struct chunk_header header = {.kind = CHUNK_OPENING, .wall_offset_ns = clock_wall_offset_ns()};
	struct bytes part = segment_signature();

	if (writer->segment >= 0)
		spool_writer_flush(writer);
	byte_vector_append(&start, part.data, part.size);
	part = chunk_encode(&writer->encoder, header, NULL, bytes_of_string(writer->opening));
	byte_vector_append(&start, part.data, part.size);
	header.kind = CHUNK_SNAPSHOT;
	part = chunk_encode(&writer->encoder, header, NULL, snapshot);
	byte_vector_append(&start, part.data, part.size);

	int fd = openat(writer->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
	struct error *error = fd < 0 ? error_errno("cannot create") : file_write_all(fd, start.items, start.count);

	if (error) {
		if (fd >= 0)
			unlinkat(writer->folder, name, 0);
		cleanup_close(&fd);
		return error_wrap(error, "%s", name);
	}
	cleanup_close(&writer->segment);
	writer->segment = fd;
	writer->segment_count++;
	writer->segment_size = (off_t)start.count;
	writer->segment_incomplete = false;
	add_bytes(writer, start.count);
	return NULL;
}

bool spool_writer_wants_segment(const struct spool_writer *writer)
{
	return writer->segment_incomplete || writer->segment_size >= SEGMENT_TARGET_SIZE;
}

static void *batch_add(struct batch *batch, const void *record, size_t size, uint64_t time_ns)
{
	batch->first_ns = batch->count++ ? MIN(batch->first_ns, time_ns) : time_ns;
	batch->last_ns = MAX(batch->last_ns, time_ns);
	return memcpy(vector_extend(&batch->records, size), record, size);
}

void spool_writer_add_event(struct spool_writer *writer, const struct event_record *record)
{
	if (record->flags & RECORD_LATE_STRINGS) {
		batch_add(&writer->late_strings, record, record->size, record->time_ns);
		return;
	}
	struct event_record *stored = batch_add(&writer->events, record, record->size, record->time_ns);

	stored->time_ns -= writer->previous_event_ns;
	writer->previous_event_ns = record->time_ns;
	tally_add(&writer->pending, COUNTER_RECORDS, record->event, 1);
	if (writer->events.records.count >= CHUNK_TARGET_SIZE)
		spool_writer_flush(writer);
}

void spool_writer_add_change(struct spool_writer *writer, struct bytes record)
{
	batch_add(&writer->changes, record.data, record.size, chunk_record_time(record));
	if (writer->changes.records.count >= CHUNK_TARGET_SIZE)
		spool_writer_flush(writer);
}

void spool_writer_write_marks(struct spool_writer *writer, const json_t *marks)
{
	AUTO_FREE char *text = json_dumps(marks, JSON_COMPACT);

	write_batch(writer, CHUNK_MARKS, &(struct batch){{(uint8_t *)text, strlen(text)}}, NULL);
}

void spool_writer_count(struct spool_writer *writer, enum counter_kind kind, uint32_t event, uint64_t value)
{
	tally_add(&writer->pending, kind, event, value);
}

void spool_writer_advance(struct spool_writer *writer, uint64_t watermark_ns)
{
	writer->watermark_ns = MAX(writer->watermark_ns, watermark_ns);
}

struct error *spool_writer_finish(struct spool_writer *writer)
{
	spool_writer_flush(writer);
	/* Not done as each segment ends, since waiting for the disk then would cost records. */
	for (uint32_t number = 1; number <= writer->segment_count; number++) {
		AUTO_FREE char *name = segment_name(number);
		AUTO_CLOSE int fd = openat(writer->folder, name, O_RDONLY | O_CLOEXEC);

		if (fd < 0 || fdatasync(fd))
			return error_errno("cannot save %s", name);
	}
	return NULL;
}

void spool_writer_describe(struct spool_writer *writer, json_t *description)
{
	pthread_mutex_lock(&writer->lock);
	tally_describe(&writer->total, &writer->event_names, description);
	json_set_integer(description, "bytes", (int64_t)writer->bytes);
	if (writer->problem)
		json_set_string(description, "problem", writer->problem);
	pthread_mutex_unlock(&writer->lock);
}

void spool_writer_free(struct spool_writer *writer)
{
	if (!writer)
		return;
	cleanup_close(&writer->segment);
	free(writer->opening);
	free(writer->problem);
	string_vector_free(&writer->event_names);
	chunk_encoder_free(&writer->encoder);
	vector_free(&writer->events.records);
	vector_free(&writer->changes.records);
	vector_free(&writer->late_strings.records);
	vector_free(&writer->unwritten);
	tally_free(&writer->pending);
	tally_free(&writer->total);
	pthread_mutex_destroy(&writer->lock);
	free(writer);
}

void change_record_append(byte_vector *out, struct change_record record, struct bytes text)
{
	record.text_offset = sizeof(record);
	record.text_size = MIN(text.size, UINT16_MAX);
	record.size = ALIGN_8(sizeof(record) + record.text_size);
	uint8_t *place = memset(vector_extend(out, record.size), 0, record.size);

	memcpy(place, &record, sizeof(record));
	if (text.size)
		memcpy(place + sizeof(record), text.data, record.text_size);
}
