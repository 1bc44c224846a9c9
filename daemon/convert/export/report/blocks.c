#include "convert/export/report/blocks.h"

#include <libdeflate.h>
#include <nettle/base64.h>

enum { BLOCK_SIZE = 1 << 20, COMPRESSION_LEVEL = 4 };

void blocks_flush_if_full(struct block_series *series, byte_vector *out)
{
	if (series->pending.count >= BLOCK_SIZE)
		blocks_flush(series, out);
}

void blocks_flush(struct block_series *series, byte_vector *out)
{
	byte_vector *plain = &series->pending;

	if (!plain->count)
		return;
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);

	if (!compressor)
		memory_exhausted();
	size_t capacity = libdeflate_zlib_compress_bound(compressor, plain->count);
	AUTO_FREE uint8_t *packed = memory_allocate(capacity, 1);
	size_t size = libdeflate_zlib_compress(compressor, plain->items, plain->count, packed, capacity);

	libdeflate_free_compressor(compressor);
	text_append_format(out, "<script type=\"application/octet-stream\" class=\"%s\">", series->name);
	base64_encode_raw((char *)vector_extend(out, BASE64_ENCODE_RAW_LENGTH(size)), size, packed);
	text_append_raw(out, "</script>\n");
	series->flushed_size += plain->count;
	plain->count = 0;
}

static int append_escaped(const char *json, size_t size, void *out)
{
	for (const char *next = json; next < json + size; next++) {
		if (*next == '<')
			text_append_raw(out, "\\u003c");
		else
			vector_push((byte_vector *)out, *next);
	}
	return 0;
}

void blocks_append_json(byte_vector *out, const char *id, json_t *object)
{
	text_append_format(out, "<script type=\"application/json\" id=\"%s\">", id);
	json_dump_callback(object, append_escaped, out, JSON_COMPACT);
	text_append_raw(out, "</script>\n");
	json_decref(object);
}

json_t *blocks_text(struct bytes text)
{
	AUTO_FREE char *clean = text_clean(text, TEXT_TERMINAL);

	return json_string(clean);
}
