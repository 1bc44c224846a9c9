#include "convert/source/input.h"

#include "base/file.h"
#include "base/quantity.h"

#include <sys/stat.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum { EXPANSION_FREE_SIZE = 256 << 20, EXPANSION_RATIO_MAX = 250, LAYERS_MAX = 2, RESIDENT_SIZE = 1 << 20 };
enum { GZIP_OR_ZLIB_WINDOW_BITS = 15 + 32 };

struct unpacker {
	ZSTD_DCtx *zstd; /* NULL for gzip */
	z_stream gzip;
	ZSTD_inBuffer in;
	bool is_between_frames, is_damaged;
};

static bool is_gzip(struct bytes content)
{
	return bytes_start_with(content, "\x1f\x8b");
}

static bool is_zstd(struct bytes content)
{
	struct cursor in = cursor_over(content);
	uint32_t magic = cursor_u32(&in);

	return magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static void step_gzip(struct unpacker *unpacker, ZSTD_outBuffer *out)
{
	z_stream *stream = &unpacker->gzip;
	ZSTD_inBuffer *in = &unpacker->in;

	stream->next_in = (const uint8_t *)in->src + in->pos;
	stream->avail_in = MIN(in->size - in->pos, INPUT_START_SIZE);
	stream->next_out = (uint8_t *)out->dst + out->pos;
	stream->avail_out = out->size - out->pos;
	int result = inflate(stream, Z_NO_FLUSH);

	in->pos = stream->next_in - (const uint8_t *)in->src;
	out->pos = out->size - stream->avail_out;
	unpacker->is_between_frames = result == Z_STREAM_END && inflateReset(stream) == Z_OK;
	unpacker->is_damaged = result < 0 && result != Z_BUF_ERROR;
}

static void step_zstd(struct unpacker *unpacker, ZSTD_outBuffer *out)
{
	size_t result = ZSTD_decompressStream(unpacker->zstd, out, &unpacker->in);

	unpacker->is_between_frames = !result;
	unpacker->is_damaged = ZSTD_isError(result);
}

/* Fills the block unless the data has ended. */
static void unpack_block(struct unpacker *unpacker, ZSTD_outBuffer *out)
{
	for (out->pos = 0; out->pos < out->size && !unpacker->is_damaged;) {
		size_t before = unpacker->in.pos + out->pos;

		if (unpacker->is_between_frames && unpacker->in.pos == unpacker->in.size)
			return;
		(unpacker->zstd ? step_zstd : step_gzip)(unpacker, out);
		if (unpacker->in.pos + out->pos == before)
			return;
	}
}

static void unpacker_init(struct unpacker *unpacker, struct bytes packed)
{
	*unpacker = (struct unpacker){.in = {packed.data, packed.size}};
	if (is_zstd(packed) ? !(unpacker->zstd = ZSTD_createDCtx())
			    : inflateInit2(&unpacker->gzip, GZIP_OR_ZLIB_WINDOW_BITS) != Z_OK)
		memory_exhausted();
}

static void unpacker_free(struct unpacker *unpacker)
{
	ZSTD_freeDCtx(unpacker->zstd);
	inflateEnd(&unpacker->gzip);
}

struct error *input_check_expansion(uint64_t packed_size, uint64_t unpacked_size)
{
	if (unpacked_size <= EXPANSION_FREE_SIZE ||
	    (unpacked_size - EXPANSION_FREE_SIZE) / EXPANSION_RATIO_MAX <= packed_size)
		return NULL;
	return error_of_kind(ERROR_LIMIT,
			     "it unpacks to more than %s plus %d times its size; if you trust it, unpack it first",
			     size_text(EXPANSION_FREE_SIZE).text, EXPANSION_RATIO_MAX);
}

static bool is_worth_unpacking(const struct input *input, struct bytes start)
{
	return is_gzip(start) || is_zstd(start) || input->find_importer(&(struct input){.content = start});
}

static struct error *unpack(struct input *input, int out)
{
	CLEANUP(unpacker_free) struct unpacker unpacker;
	AUTO_FREE uint8_t *block = memory_allocate(1, INPUT_START_SIZE);
	ZSTD_outBuffer filled = {block, INPUT_START_SIZE, INPUT_START_SIZE};

	unpacker_init(&unpacker, input->content);
	for (uint64_t size = 0; filled.pos == filled.size; size += filled.pos) {
		unpack_block(&unpacker, &filled);
		TRY(input_check_expansion(unpacker.in.pos, size));
		struct error *error = file_write_all(out, block, filled.pos);

		if (error)
			return error_advise(error_wrap(error, "unpacking it"), "set TMPDIR to a folder with more room");
		if (!size && filled.pos == filled.size && !is_worth_unpacking(input, (struct bytes){block, filled.pos}))
			return NULL;
	}
	if (!unpacker.is_between_frames && !input->damage)
		input->damage =
			string_format("its compressed data is %s at byte %s",
				      unpacker.is_damaged ? "damaged" : "cut short", count_text(unpacker.in.pos).text);
	return NULL;
}

bool input_unpack_part(struct bytes packed, size_t size_max, byte_vector *out)
{
	CLEANUP(unpacker_free) struct unpacker unpacker;
	ZSTD_outBuffer filled = {0};

	unpacker_init(&unpacker, packed);
	while (filled.pos == filled.size && out->count <= size_max) {
		vector_reserve(out, out->count + INPUT_START_SIZE);
		filled = (ZSTD_outBuffer){out->items + out->count, INPUT_START_SIZE};
		unpack_block(&unpacker, &filled);
		out->count += filled.pos;
	}
	return unpacker.is_between_frames && out->count <= size_max;
}

struct error *input_open(struct input *input, int fd)
{
	struct stat status;

	input->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (fstat(input->fd, &status))
		return error_errno("cannot inspect it");
	input->is_folder = S_ISDIR(status.st_mode);
	if (input->is_folder)
		return NULL;
	input->file_size = status.st_size;
	TRY(file_map(input->fd, &input->content));
	for (int layer = 0; layer < LAYERS_MAX && (is_gzip(input->content) || is_zstd(input->content)); layer++) {
		cleanup_close(&input->fd);
		TRY(input->host->create(input->host->context, NULL, &input->fd));
		TRY(unpack(input, input->fd));
		file_unmap(&input->content);
		TRY(file_map(input->fd, &input->content));
	}
	return NULL;
}

void input_release(struct bytes content, size_t start, size_t end)
{
	if (start < end)
		file_release((struct bytes){content.data + start, end - start});
}

void input_release_behind(struct bytes content, size_t *released, const uint8_t *place, size_t revisited_size)
{
	size_t offset = place - content.data;

	if (offset < *released + RESIDENT_SIZE)
		return;
	input_release(content, *released - MIN(*released, revisited_size), offset);
	*released = offset;
}

void input_close(struct input *input)
{
	file_unmap(&input->content);
	cleanup_close(&input->fd);
	vector_free(&input->continuations);
	vector_free(&input->parts);
	free(TAKE(input->damage));
}
