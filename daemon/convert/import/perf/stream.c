#include "convert/import/perf/stream.h"

#include "base/quantity.h"
#include "convert/source/input.h"

enum { BATCH_SIZE = 256 << 10, RESIDENT_SIZE = 8 << 20 };

struct perf_stream perf_stream_over(struct bytes content, size_t start, size_t end, bool is_big_endian)
{
	return (struct perf_stream){content,
				    cursor_in_order((struct bytes){content.data + start, end - start}, is_big_endian)};
}

static bool stop(struct perf_stream *stream, const char *problem, const uint8_t *place)
{
	stream->problem = string_format("%s at byte %s; the records before it were read", problem,
					count_text(place - stream->content.data).text);
	return false;
}

/* Whether there is a header, whose size cannot be a record's. */
static bool is_damaged(struct cursor in)
{
	cursor_take(&in, offsetof(struct perf_event_header, size));
	return cursor_u16(&in) < sizeof(struct perf_event_header) && !in.overrun;
}

static bool unpack(struct perf_stream *stream, struct perf_batch *out)
{
	byte_vector *unpacked = &stream->unpacked;
	struct perf_record record;

	vector_reserve(unpacked, BATCH_SIZE);
	unpacked->count -= stream->consumed_size;
	memmove(unpacked->items, unpacked->items + stream->consumed_size, unpacked->count);
	ZSTD_outBuffer output = {unpacked->items, BATCH_SIZE, unpacked->count};
	size_t result = ZSTD_decompressStream(stream->decompressor, &output, &stream->packed);
	struct cursor in = cursor_in_order((struct bytes){unpacked->items, output.pos}, stream->in.is_big_endian),
		      all = in;

	while (perf_record_next(&in, &record))
		continue;
	unpacked->count = output.pos;
	stream->consumed_size = output.pos - in.left;
	stream->has_more_unpacked = output.pos == output.size || stream->packed.pos < stream->packed.size;
	*out = (struct perf_batch){cursor_split(&all, stream->consumed_size)};
	if (ZSTD_isError(result) || is_damaged(in))
		stop(stream, "a compressed record is damaged", stream->packed.src);
	return true;
}

static bool is_compressed(const struct perf_record *record)
{
	return record->type == PERF_TOOL_COMPRESSED || record->type == PERF_TOOL_COMPRESSED_2;
}

static bool begin_unpacking(struct perf_stream *stream, struct perf_record *record, struct perf_batch *out)
{
	const uint8_t *place = record->body.next;
	struct bytes packed = cursor_take(
		&record->body, record->type == PERF_TOOL_COMPRESSED ? record->body.left : cursor_u64(&record->body));

	if (stream->skips_compressed)
		return true;
	if (record->body.overrun)
		return stop(stream, "a compressed record is damaged", place);
	stream->decompressor = stream->decompressor ?: ZSTD_createDCtx();
	stream->packed = (ZSTD_inBuffer){packed.data, packed.size};
	return unpack(stream, out);
}

static uint64_t payload_size(struct perf_record record)
{
	if (record.type == PERF_TOOL_TRACING_DATA)
		return ALIGN_8((size_t)cursor_u32(&record.body));
	return record.type == PERF_TOOL_AUXTRACE ? cursor_u64(&record.body) : 0;
}

/* The workers may still be at the last few batches. */
static void release_behind(struct perf_stream *stream)
{
	size_t offset = stream->in.next - stream->content.data;

	if (offset < stream->released_size + 2 * RESIDENT_SIZE)
		return;
	input_release(stream->content, stream->released_size, offset - RESIDENT_SIZE);
	stream->released_size = offset - RESIDENT_SIZE;
}

bool perf_stream_next(struct perf_stream *stream, struct perf_batch *out)
{
	struct cursor start = stream->in, ahead = start;
	struct perf_record record;

	*out = (struct perf_batch){.is_in_file = true};
	if (stream->problem)
		return false;
	if (stream->has_more_unpacked)
		return unpack(stream, out);
	release_behind(stream);
	if (!start.left)
		return stream->unpacked.count > stream->consumed_size &&
		       stop(stream, "it ends inside a compressed record", start.next);
	while (!out->payload.size && start.left - ahead.left < BATCH_SIZE && perf_record_next(&ahead, &record)) {
		perf_record_prefetch(&ahead, record.size);
		if (is_compressed(&record) && stream->in.left == start.left) {
			stream->in = ahead;
			return begin_unpacking(stream, &record, out);
		}
		out->payload = cursor_take(&ahead, payload_size(record));
		if (is_compressed(&record) || ahead.overrun)
			break;
		stream->in = ahead;
	}
	if (stream->in.left == start.left)
		return stop(stream, is_damaged(start) ? "a record has an impossible size" : "it ends inside a record",
			    start.next);
	out->records = cursor_split(&start, start.left - stream->in.left - out->payload.size);
	return true;
}

void perf_stream_free(struct perf_stream *stream)
{
	ZSTD_freeDCtx(stream->decompressor);
	vector_free(&stream->unpacked);
	free(stream->problem);
}
