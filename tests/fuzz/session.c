/* Checksums and compression would keep every change from a segment's records, so they are added afterwards. */
#include "tests/fuzz/session.h"

#include "base/file.h"
#include "spool/manifest.h"
#include "spool/segment.h"

#define SEPARATOR "\n--\n"

static struct bytes next_piece(struct cursor *in)
{
	const uint8_t *end = in->left ? memmem(in->next, in->left, SEPARATOR, strlen(SEPARATOR)) : NULL;
	struct bytes piece = cursor_take(in, end ? (size_t)(end - in->next) : in->left);

	cursor_take(in, end ? strlen(SEPARATOR) : 0);
	return piece;
}

static void write_file(int folder, const char *name, struct bytes content)
{
	AUTO_CLOSE int fd = openat(folder, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	error_free(file_write_all(fd, content.data, content.size));
}

static void append_chunk(byte_vector *segment, struct chunk_encoder *encoder, struct cursor in)
{
	AUTO_VECTOR counter_vector counters = {0};
	struct chunk_header header;

	cursor_read(&in, &header, sizeof(header));
	while (counters.count < header.counter_count && in.left)
		cursor_read(&in, vector_extend(&counters, 1), sizeof(struct counter));
	struct bytes chunk = chunk_encode(encoder, header, &counters, cursor_rest(&in));

	byte_vector_append(segment, chunk.data, chunk.size);
}

int session_from_pieces(struct bytes pieces)
{
	CLEANUP(chunk_encoder_free) struct chunk_encoder encoder = {0};
	AUTO_VECTOR byte_vector segment = {0};
	struct cursor in = cursor_over(pieces);
	int folder = -1;

	error_free(folder_ensure(AT_FDCWD, "session", &folder));
	write_file(folder, MANIFEST_NAME, next_piece(&in));
	write_file(folder, "00000001.files", next_piece(&in));
	byte_vector_append(&segment, segment_signature().data, segment_signature().size);
	while (in.left)
		append_chunk(&segment, &encoder, cursor_over(next_piece(&in)));
	write_file(folder, "00000001" SEGMENT_SUFFIX, (struct bytes){segment.items, segment.count});
	return folder;
}
