#include "spool/writer.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "spool/expiry.h"
#include "spool/outage_file.h"
#include "spool/repeats.h"

#include <errno.h>
#include <pthread.h>
#include <sys/param.h>

enum { CHUNK_TARGET_SIZE = 1 << 20 };

/* A reader of any moment goes through the changes since its segment's start. */
#define SEGMENT_SPAN_NS (600 * NS_PER_SECOND)

struct batch {
	byte_vector records;
	uint64_t first_ns, last_ns;
	uint64_t count;
};

struct open_segment {
	int fd;
	uint32_t number;
	uint64_t size, opening_size;
	uint64_t start_ns;
	bool is_incomplete; /* it lacks changes that its events need */
	bool has_failed;    /* to take a chunk */
	bool is_torn;	    /* a reader may have mapped it, so it is neither cut back nor appended to */
};

struct spool_writer {
	struct spool_destination destination;
	json_t *opening, *earlier_counts;
	string_vector event_names;
	struct open_segment segment;
	struct summary_draft draft;
	struct chunk_encoder encoder;

	struct batch events, changes, late_strings;
	struct repeats repeats;
	uint64_t newest_ns;
	uint64_t watermark_ns, written_watermark_ns;
	int64_t wall_offset_ns; /* as of the last flush, since it dates the records from there on */
	bool tells_time, is_failing, has_untold_failure;
	struct tally pending;	  /* for the next chunk of events */
	counter_vector unwritten; /* losses that are in `total`, but in no chunk yet */
	struct outage_file outage_file;
	bool has_reported_unfinished, has_failed_to_report;

	pthread_mutex_t lock; /* guards the members below */
	struct tally total;
	uint64_t bytes;
	char *problem;
	struct outages outages;
};

struct spool_position spool_first_position(void)
{
	struct spool_position position = {.segment = 1};
	AUTO_VECTOR byte_vector boot_id = {0};

	error_free(file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &boot_id));
	snprintf(position.boot_id, sizeof(position.boot_id), "%s", text_terminate(&boot_id));
	position.origin_ns = (int64_t)clock_now_ns();
	return position;
}

struct spool_writer *spool_writer_new(const struct spool_destination *destination, json_t *opening)
{
	const struct spool_position *position = &destination->position;
	struct spool_writer *writer = NEW(struct spool_writer);
	json_t *event;
	size_t index;

	writer->destination = *destination;
	writer->destination.segment_size = MIN(destination->segment_size ?: UINT64_MAX, SEGMENT_TARGET_SIZE);
	writer->destination.segment_span_ns = MIN(destination->segment_span_ns ?: UINT64_MAX, SEGMENT_SPAN_NS);
	writer->segment = (struct open_segment){.fd = -1, .number = position->segment - 1};
	writer->opening = json_incref(opening);
	writer->earlier_counts = expiry_read_kept(position->earlier_counts);
	writer->destination.position.earlier_counts = NULL;
	writer->outage_file.fd = -1;
	writer->wall_offset_ns = clock_wall_offset_ns();
	json_set_integer(opening, "run", position->segment);
	json_set_string(opening, "boot_id", position->boot_id);
	json_set_integer(opening, "origin_ns", position->origin_ns);
	json_array_foreach(json_object_get(opening, "events"), index, event)
		vector_push(&writer->event_names, string_copy(json_get_string(event, "name", "")));
	pthread_mutex_init(&writer->lock, NULL);
	return writer;
}

int64_t spool_writer_unix_ns(const struct spool_writer *writer, int64_t time_ns)
{
	return time_ns + writer->wall_offset_ns;
}

static void note_problem(struct spool_writer *writer, struct error *error)
{
	if (!writer->is_failing) {
		log_about(LOG_LEVEL_ERROR, "write-failed", NULL,
			  "the spool cannot be written: %s; records are counted as lost until it can", error->message);
		pthread_mutex_lock(&writer->lock);
		free(writer->problem);
		writer->problem = string_format("the spool could not be written: %s", error->message);
		pthread_mutex_unlock(&writer->lock);
	}
	writer->is_failing = writer->has_untold_failure = writer->segment.has_failed = true;
	error_free(error);
}

static void end_outage(struct spool_writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	writer->is_failing = writer->outages.goes_on = false;
	pthread_mutex_unlock(&writer->lock);
}

/* Returns the counts of all that this run and the earlier ones have not kept. */
static json_t *count_totals(const struct spool_writer *writer, const struct tally *tally)
{
	AUTO_JSON json_t *counts = json_object();

	tally_describe(tally, &writer->event_names, counts);
	counts_add(counts, writer->earlier_counts, 1);
	return expiry_read_kept(counts);
}

/* Those that are still unwritten will be in a later chunk, and must not count twice. */
static json_t *count_written(const struct spool_writer *writer)
{
	CLEANUP(tally_free) struct tally written = {0};

	memcpy(written.totals, writer->total.totals, sizeof(written.totals));
	vector_for_each(event, &writer->total.events)
		vector_push(&written.events, *event);
	vector_for_each(counter, &writer->unwritten)
		tally_add(&written, counter->kind, counter->event, -counter->value);
	return count_totals(writer, &written);
}

/* Only the writing thread changes what the lock guards, so it reads that without the lock. */
static void report_outage(struct spool_writer *writer)
{
	AUTO_JSON json_t *totals = count_totals(writer, &writer->total);
	struct outage_report report = {
		.time_ns = summary_time(&writer->draft.summary, clock_now_ns()),
		.totals = totals,
		.outages = &writer->outages,
		.event_names = &writer->event_names,
		.problem = writer->problem,
	};
	struct error *error = outage_file_write(&writer->outage_file, &writer->encoder, report);

	if (error && !writer->has_failed_to_report)
		log_about(LOG_LEVEL_ERROR, "write-failed", NULL,
			  "the count of lost records cannot be saved either, and a crash may lose it: %s",
			  error->message);
	writer->has_failed_to_report = error;
	writer->has_reported_unfinished = writer->outages.goes_on;
	error_free(error);
}

static void add_bytes(struct spool_writer *writer, uint64_t size)
{
	pthread_mutex_lock(&writer->lock);
	writer->bytes += size;
	pthread_mutex_unlock(&writer->lock);
}

static struct error *append(struct spool_writer *writer, struct bytes chunk)
{
	struct open_segment *segment = &writer->segment;

	if (segment->is_torn)
		return error_new("no new segment can be started");
	struct error *error = file_write_all(segment->fd, chunk.data, chunk.size);
	uint64_t written = error ? (uint64_t)lseek(segment->fd, 0, SEEK_END) - segment->size : chunk.size;

	segment->is_torn = error && written;
	segment->size += written;
	add_bytes(writer, written);
	return error;
}

static bool write_batch(struct spool_writer *writer, enum chunk_kind kind, struct batch *batch,
			const counter_vector *counters)
{
	struct chunk_header header = {
		.kind = kind,
		.first_ns = batch->first_ns,
		.last_ns = batch->last_ns,
		.watermark_ns = kind == CHUNK_EVENTS ? writer->watermark_ns : writer->written_watermark_ns,
		.wall_offset_ns = writer->wall_offset_ns,
	};
	struct bytes encoded = kind == CHUNK_EVENTS
				       ? chunk_encode_records(&writer->encoder, header, counters, &batch->records)
				       : chunk_encode(&writer->encoder, header, counters,
						      (struct bytes){batch->records.items, batch->records.count});
	struct error *error = allowance_take(writer->destination.allowance, encoded.size) ?: append(writer, encoded);
	struct chunk chunk;

	if (!error && writer->is_failing && kind == CHUNK_EVENTS && batch->count) {
		log_about(LOG_LEVEL_NOTICE, "write-resumed", NULL, "the spool is being written again");
		end_outage(writer);
	}
	batch->records.count = batch->count = batch->first_ns = batch->last_ns = 0;
	if (error) {
		note_problem(writer, error);
		return false;
	}
	writer->written_watermark_ns = header.watermark_ns;
	if (chunk_parse(encoded, &chunk))
		summary_draft_add(&writer->draft, &chunk);
	return true;
}

/* Takes back the records of a chunk that was not written, and keeps their number for the next chunk that is. */
static void turn_into_losses(struct spool_writer *writer, counter_vector *counters, size_t first_new,
			     struct window time)
{
	struct tally merged = {0};

	pthread_mutex_lock(&writer->lock);
	for (size_t index = first_new; index < counters->count; index++) {
		struct counter *counter = &counters->items[index];

		if (counter->kind != COUNTER_RECORDS)
			continue;
		counter->kind = COUNTER_LOST;
		outages_note(&writer->outages, time, counter->event, counter->value);
	}
	pthread_mutex_unlock(&writer->lock);
	vector_for_each(counter, counters)
		tally_add(&merged, counter->kind, counter->event, counter->value);
	tally_drain(&merged, &writer->unwritten);
	tally_free(&merged);
}

static void flush_events(struct spool_writer *writer)
{
	AUTO_VECTOR counter_vector counters = writer->unwritten;
	size_t first_new = counters.count;
	struct window time = {summary_time(&writer->draft.summary, writer->events.first_ns),
			      summary_time(&writer->draft.summary, writer->events.last_ns)};

	writer->unwritten = (counter_vector){0};
	tally_drain(&writer->pending, &counters);
	writer->newest_ns = MAX(writer->newest_ns, writer->events.last_ns);
	/* Even an empty chunk is written if its watermark lets a reader that follows show the last records. */
	if ((counters.count || writer->events.count || writer->tells_time ||
	     writer->newest_ns > writer->written_watermark_ns) &&
	    !write_batch(writer, CHUNK_EVENTS, &writer->events, &counters))
		turn_into_losses(writer, &counters, first_new, time);
	writer->tells_time = false;
	pthread_mutex_lock(&writer->lock);
	for (struct counter *counter = counters.items; counter && first_new < counters.count; first_new++)
		tally_add(&writer->total, counter[first_new].kind, counter[first_new].event, counter[first_new].value);
	pthread_mutex_unlock(&writer->lock);
	if (writer->unwritten.count || writer->has_reported_unfinished != writer->outages.goes_on)
		report_outage(writer);
}

void spool_writer_flush(struct spool_writer *writer)
{
	uint64_t changes = writer->changes.count, late_strings = writer->late_strings.count;

	if (changes && !write_batch(writer, CHUNK_CHANGES, &writer->changes, NULL)) {
		spool_writer_count(writer, COUNTER_CHANGES_LOST, 0, changes);
		writer->segment.is_incomplete = true;
	}
	if (late_strings && !write_batch(writer, CHUNK_LATE_STRINGS, &writer->late_strings, NULL))
		spool_writer_count(writer, COUNTER_STRINGS_UNREAD, 0, late_strings);
	flush_events(writer);
	writer->wall_offset_ns = clock_wall_offset_ns();
}

bool spool_writer_take_failure(struct spool_writer *writer)
{
	bool has_failed = writer->has_untold_failure;

	writer->has_untold_failure = false;
	return has_failed;
}

void spool_writer_tell_time(struct spool_writer *writer)
{
	writer->tells_time = true;
}

/* A segment without its closing is only slower to sum up. */
static void close_segment(struct spool_writer *writer)
{
	if (writer->segment.fd >= 0)
		error_free(append(writer, summary_draft_close(&writer->draft, &writer->encoder)));
	cleanup_close(&writer->segment.fd);
}

static void append_bytes(byte_vector *out, struct bytes bytes)
{
	byte_vector_append(out, bytes.data, bytes.size);
}

/* A session's newest segment is never dropped, so one that is out of space gets more only by starting another. */
static bool must_rotate(const struct spool_writer *writer)
{
	const struct open_segment *segment = &writer->segment;
	bool is_of_earlier_run = segment->fd < 0 && segment->number;

	return writer->destination.is_rolling &&
	       (is_of_earlier_run || (segment->has_failed && segment->size > segment->opening_size));
}

static struct error *create_segment(const struct spool_writer *writer, uint32_t number, struct bytes start, int *out)
{
	AUTO_FREE char *name = segment_name(number);
	int folder = writer->destination.folder;
	struct error *refusal = allowance_take(writer->destination.allowance, start.size);

	if (refusal && !must_rotate(writer))
		return refusal;
	error_free(refusal);
	AUTO_CLOSE int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
	struct error *error = fd < 0 ? error_errno("cannot create") : file_write_all(fd, start.data, start.size);

	if (error && fd >= 0)
		unlinkat(folder, name, 0);
	if (error)
		return error_wrap(error, "%s", name);
	*out = take_fd(&fd);
	return NULL;
}

struct error *spool_writer_begin_segment(struct spool_writer *writer, struct bytes snapshot, uint32_t *number)
{
	AUTO_VECTOR byte_vector start = {0};
	int fd = -1;

	if (writer->segment.fd >= 0) {
		spool_writer_tell_time(writer);
		spool_writer_flush(writer);
	}
	if (writer->outage_file.fd < 0)
		TRY(outage_file_open(&writer->outage_file, writer->destination.folder, &writer->event_names));
	struct chunk_header header = {
		.kind = CHUNK_OPENING, .watermark_ns = writer->watermark_ns, .wall_offset_ns = writer->wall_offset_ns};

	json_set_integer(writer->opening, "earlier_records",
			 writer->destination.position.earlier_records + (int64_t)writer->total.totals[COUNTER_RECORDS]);
	json_object_set_new(writer->opening, "earlier_counts", count_written(writer));
	append_bytes(&start, segment_signature());
	append_bytes(&start, chunk_encode_json(&writer->encoder, header, writer->opening));
	append_bytes(&start,
		     chunk_encode(&writer->encoder,
				  (struct chunk_header){.kind = CHUNK_SNAPSHOT, .watermark_ns = header.watermark_ns},
				  NULL, snapshot));
	/* Nothing can be read without it, so one damaged place must not take it. */
	append_bytes(&start, chunk_encode_json(&writer->encoder, header, writer->opening));
	*number = writer->segment.number + 1;
	TRY(create_segment(writer, *number, (struct bytes){start.items, start.count}, &fd));
	close_segment(writer);
	writer->segment = (struct open_segment){.fd = fd,
						.number = *number,
						.size = start.count,
						.opening_size = start.count,
						.start_ns = writer->watermark_ns};
	writer->written_watermark_ns = writer->watermark_ns;
	summary_draft_begin(&writer->draft, writer->opening, &header);
	add_bytes(writer, start.count);
	return NULL;
}

bool spool_writer_wants_segment(const struct spool_writer *writer)
{
	const struct open_segment *segment = &writer->segment;
	uint64_t content_size = segment->size - segment->opening_size;

	return segment->is_incomplete || segment->is_torn || must_rotate(writer) ||
	       content_size >= writer->destination.segment_size ||
	       (writer->destination.is_rolling &&
		content_size >= allowance_segment_size(writer->destination.allowance)) ||
	       (content_size && writer->watermark_ns - segment->start_ns >= writer->destination.segment_span_ns);
}

static void batch_count(struct batch *batch, uint64_t time_ns)
{
	batch->first_ns = batch->count++ ? MIN(batch->first_ns, time_ns) : time_ns;
	batch->last_ns = MAX(batch->last_ns, time_ns);
}

static void batch_add(struct batch *batch, const void *record, size_t size, uint64_t time_ns)
{
	batch_count(batch, time_ns);
	byte_vector_append(&batch->records, record, size);
}

void spool_writer_add_event(struct spool_writer *writer, const struct event_record *record)
{
	if (record->flags & RECORD_LATE_STRINGS) {
		batch_add(&writer->late_strings, record, record->size, record->time_ns);
		return;
	}
	size_t head_size = event_record_head_size(record);

	batch_count(&writer->events, record->time_ns);
	repeats_append(&writer->repeats, &writer->events.records, record,
		       (struct bytes){(const uint8_t *)record + head_size, record->size - head_size});
	tally_add(&writer->pending, COUNTER_SHED_STACKS, 0, (record->flags & RECORD_STACK_SHED) != 0);
	tally_add(&writer->pending, COUNTER_RECORDS, record->event, !(record->flags & RECORD_AUXILIARY));
	if (writer->events.records.count >= CHUNK_TARGET_SIZE)
		spool_writer_flush(writer);
}

void spool_writer_add_change(struct spool_writer *writer, struct bytes record)
{
	batch_add(&writer->changes, record.data, record.size, chunk_record_time(record));
	if (writer->changes.records.count >= CHUNK_TARGET_SIZE)
		spool_writer_flush(writer);
}

bool spool_writer_write_marks(struct spool_writer *writer, const json_t *marks)
{
	AUTO_FREE char *text = json_dumps(marks, JSON_COMPACT);

	return write_batch(writer, CHUNK_MARKS, &(struct batch){{(uint8_t *)text, strlen(text)}}, NULL);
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
	spool_writer_tell_time(writer);
	spool_writer_flush(writer);
	/* Nothing more will be lost, so the count is exact. */
	end_outage(writer);
	if (writer->has_reported_unfinished)
		report_outage(writer);
	close_segment(writer);
	/* Not done as each segment ends, since waiting for the disk then would cost records. */
	for (uint32_t number = writer->segment.number; number >= writer->destination.position.segment; number--) {
		AUTO_FREE char *name = segment_name(number);
		AUTO_CLOSE int fd = openat(writer->destination.folder, name, O_RDONLY | O_CLOEXEC);

		/* It has rolled off, and so have those before it. */
		if (fd < 0 && errno == ENOENT)
			break;
		if (fd < 0 || fdatasync(fd))
			return error_errno("cannot save %s", name);
	}
	return NULL;
}

void spool_writer_describe(struct spool_writer *writer, json_t *description)
{
	AUTO_JSON json_t *counts = json_object();

	pthread_mutex_lock(&writer->lock);
	tally_describe(&writer->total, &writer->event_names, counts);
	json_set_integer(counts, "bytes", (int64_t)writer->bytes);
	outages_describe(&writer->outages, &writer->event_names, description);
	if (writer->problem)
		json_set_string(description, "problem", writer->problem);
	pthread_mutex_unlock(&writer->lock);
	counts_add(description, counts, 1);
}

void spool_writer_free(struct spool_writer *writer)
{
	if (!writer)
		return;
	cleanup_close(&writer->segment.fd);
	summary_draft_free(&writer->draft);
	json_decref(writer->opening);
	json_decref(writer->earlier_counts);
	cleanup_close(&writer->outage_file.fd);
	free(writer->problem);
	outages_free(&writer->outages);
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
