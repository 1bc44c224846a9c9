#include "spool/segment.h"

#include <stddef.h>
#include <xxhash.h>

#define SIGNATURE_TEXT "tracectl-seg"
#define CHUNK_MAGIC \
	"\xc4"      \
	"CHK"

enum { COMPRESSION_LEVEL = 1, CHECKED_FROM = offsetof(struct chunk_header, body_checksum) };

static const struct signature {
	char text[sizeof(SIGNATURE_TEXT) - 1];
	uint32_t version;
} current_signature = {SIGNATURE_TEXT, SPOOL_VERSION};

char *segment_name(uint32_t number)
{
	return string_format("%08u" SEGMENT_SUFFIX, number);
}

struct bytes segment_signature(void)
{
	return (struct bytes){(const uint8_t *)&current_signature, sizeof(current_signature)};
}

struct bytes chunk_encode(struct chunk_encoder *encoder, struct chunk_header header, const counter_vector *counters,
			  struct bytes raw)
{
	size_t counters_size = counters ? counters->count * sizeof(struct counter) : 0;
	size_t body_offset = sizeof(header) + counters_size, bound = ZSTD_compressBound(raw.size);

	if (!encoder->compressor)
		encoder->compressor = ZSTD_createCCtx();
	vector_reserve(&encoder->encoded, body_offset + bound);
	uint8_t *out = encoder->encoded.items;
	size_t size =
		ZSTD_compressCCtx(encoder->compressor, out + body_offset, bound, raw.data, raw.size, COMPRESSION_LEVEL);

	/* With room for the bound, only a lack of memory can fail it. */
	if (ZSTD_isError(size))
		abort();
	memcpy(header.magic, CHUNK_MAGIC, sizeof(header.magic));
	header.stored_size = size;
	header.raw_size = raw.size - header.times_size;
	header.counter_count = counters_size / sizeof(struct counter);
	header.body_checksum = XXH3_64bits(out + body_offset, size);
	memcpy(out, &header, sizeof(header));
	if (counters_size)
		memcpy(out + sizeof(header), counters->items, counters_size);
	header.header_checksum = XXH3_64bits_withSeed(out + CHECKED_FROM, body_offset - CHECKED_FROM, header.kind);
	memcpy(out, &header, sizeof(header));
	return (struct bytes){out, body_offset + size};
}

struct bytes chunk_encode_records(struct chunk_encoder *encoder, struct chunk_header header,
				  const counter_vector *counters, byte_vector *records)
{
	header.times_size = records_pack(records);
	return chunk_encode(encoder, header, counters, (struct bytes){records->items, records->count});
}

struct bytes chunk_encode_json(struct chunk_encoder *encoder, struct chunk_header header, const json_t *body)
{
	AUTO_FREE char *text = json_dumps(body, JSON_COMPACT);

	return chunk_encode(encoder, header, NULL, bytes_of_string(text));
}

void chunk_encoder_free(struct chunk_encoder *encoder)
{
	ZSTD_freeCCtx(TAKE(encoder->compressor));
	vector_free(&encoder->encoded);
}

struct segment_reader segment_reader_over(struct bytes segment)
{
	struct segment_reader reader = {.in = cursor_over(segment)};
	struct signature signature;

	if (!cursor_read(&reader.in, &signature, sizeof(signature)))
		reader.torn = true;
	else if (memcmp(signature.text, current_signature.text, sizeof(signature.text)) != 0 ||
		 signature.version > SPOOL_VERSION)
		reader.damaged_spans++;
	return reader;
}

static bool read_header(struct cursor *in, struct chunk *chunk)
{
	struct chunk_header *header = &chunk->header;
	const uint8_t *start = in->next;

	if (!cursor_read(in, header, sizeof(*header)) ||
	    memcmp(header->magic, CHUNK_MAGIC, sizeof(header->magic)) != 0 ||
	    header->counter_count > SPOOL_EVENTS_MAX * COUNTER_KINDS)
		return false;
	chunk->counters = cursor_take(in, header->counter_count * sizeof(struct counter));
	return !in->overrun &&
	       header->header_checksum ==
		       XXH3_64bits_withSeed(start + CHECKED_FROM, in->next - start - CHECKED_FROM, header->kind);
}

bool chunk_parse(struct bytes encoded, struct chunk *out)
{
	struct cursor in = cursor_over(encoded);

	if (!read_header(&in, out) || in.left != out->header.stored_size)
		return false;
	out->body = cursor_take(&in, in.left);
	return true;
}

struct bytes chunk_bytes(const struct chunk *chunk)
{
	size_t before = sizeof(chunk->header) + chunk->counters.size;

	return (struct bytes){chunk->body.data - before, before + chunk->body.size};
}

bool segment_last_chunk(struct bytes segment, size_t size_max, struct chunk *out)
{
	size_t first = segment.size > size_max ? segment.size - size_max : 0;

	for (size_t offset = segment.size; offset-- > first;)
		if (segment.data[offset] == (uint8_t)*CHUNK_MAGIC &&
		    chunk_parse((struct bytes){segment.data + offset, segment.size - offset}, out))
			return true;
	return false;
}

bool segment_next_chunk(struct segment_reader *reader, struct chunk *out)
{
	bool damaged = false, may_be_torn = false;

	while (reader->in.left) {
		struct cursor in = reader->in;

		if (read_header(&in, out)) {
			out->body = cursor_take(&in, out->header.stored_size);
			reader->in = in;
			reader->damaged_spans += damaged;
			reader->torn = in.overrun;
			return !in.overrun;
		}
		/* It is a tear only if no chunk follows: a damaged count can make a header seem to run past the end. */
		may_be_torn = damaged ? may_be_torn : in.overrun;
		damaged = true;
		cursor_take(&reader->in, 1);
		const uint8_t *next = memmem(reader->in.next, reader->in.left, CHUNK_MAGIC, strlen(CHUNK_MAGIC));

		cursor_take(&reader->in, next ? (size_t)(next - reader->in.next) : reader->in.left);
	}
	reader->torn |= may_be_torn;
	reader->damaged_spans += damaged && !may_be_torn;
	return false;
}

struct error *chunk_decode(const struct chunk *chunk, ZSTD_DCtx *decompressor, uint8_t **out)
{
	size_t times_size = chunk->header.times_size, size = chunk->header.raw_size + times_size;

	if (size > CHUNK_RAW_SIZE_MAX || XXH3_64bits(chunk->body.data, chunk->body.size) != chunk->header.body_checksum)
		return error_new("the chunk is damaged");
	AUTO_FREE uint8_t *raw = memory_resize(NULL, size, 1);
	size_t decoded = decompressor ? ZSTD_decompressDCtx(decompressor, raw, size, chunk->body.data, chunk->body.size)
				      : ZSTD_decompress(raw, size, chunk->body.data, chunk->body.size);

	if (decoded != size)
		return error_new("the chunk does not decompress to its stated size");
	if (chunk->header.kind == CHUNK_EVENTS && !records_unpack(raw, chunk->header.raw_size, times_size))
		return error_new("the chunk has fewer times than records");
	*out = TAKE(raw);
	return NULL;
}

struct error *chunk_decode_json(const struct chunk *chunk, json_t **out)
{
	AUTO_FREE uint8_t *raw = NULL;
	json_error_t problem;

	TRY(chunk_decode(chunk, NULL, &raw));
	*out = json_loadb((const char *)raw, chunk->header.raw_size, 0, &problem);
	return *out ? NULL : error_new("the chunk is not JSON: %s", problem.text);
}

bool chunk_next_counter(struct cursor *counters, struct counter *out)
{
	while (cursor_read(counters, out, sizeof(*out)))
		if (out->kind < COUNTER_KINDS && out->event < SPOOL_EVENTS_MAX)
			return true;
	return false;
}
