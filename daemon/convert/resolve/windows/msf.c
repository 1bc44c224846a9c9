#include "convert/resolve/windows/msf.h"

#include "base/quantity.h"

#include <sys/param.h>

#define MSF_MAGIC "Microsoft C/C++ MSF 7.00\r\n"
#define STREAM_ABSENT UINT32_MAX

enum { MAGIC_SIZE = 32, BLOCK_SIZE_MIN = 512, BLOCK_SIZE_MAX = 65536 };

struct msf_stream {
	uint32_t size;
	struct bytes blocks; /* their numbers, in the directory */
};

static uint64_t block_count(const struct msf *msf, uint64_t size)
{
	return (size + msf->block_size - 1) / msf->block_size;
}

static bool gather(const struct msf *msf, struct cursor blocks, uint64_t size, byte_vector *out)
{
	for (out->count = 0; out->count < size;) {
		struct cursor block = cursor_at(msf->content, (size_t)cursor_u32(&blocks) * msf->block_size);
		struct bytes part = cursor_take(&block, MIN(size - out->count, msf->block_size));

		if (blocks.overrun || block.overrun)
			return false;
		byte_vector_append(out, part.data, part.size);
	}
	return true;
}

static bool list_streams(struct msf *msf)
{
	struct cursor in = cursor_over((struct bytes){msf->directory.items, msf->directory.count});
	struct cursor sizes = cursor_over(cursor_take_array(&in, cursor_u32(&in), sizeof(uint32_t)));
	uint64_t total_size = 0;

	while (sizes.left) {
		uint32_t size = cursor_u32(&sizes);

		size = size == STREAM_ABSENT ? 0 : size;
		total_size += size;
		vector_push(&msf->streams, {size, cursor_take_array(&in, block_count(msf, size), sizeof(uint32_t))});
	}
	return !in.overrun && total_size <= msf->content.size;
}

struct error *msf_open(struct msf *msf, struct bytes content)
{
	struct cursor in = cursor_at(content, MAGIC_SIZE);
	AUTO_VECTOR byte_vector blocks = {0};
	struct {
		uint32_t block_size, free_map, block_count, directory_size, reserved;
	} header;

	*msf = (struct msf){content};
	if (!bytes_start_with(content, MSF_MAGIC) || !cursor_read(&in, &header, sizeof(header)))
		return error_new("it does not start as a PDB file");
	if (header.block_size < BLOCK_SIZE_MIN || header.block_size > BLOCK_SIZE_MAX)
		return error_new("its blocks have the impossible size %u", header.block_size);
	if ((uint64_t)header.block_count * header.block_size > content.size)
		return error_new("it is cut short at byte %s", count_text(content.size).text);
	msf->block_size = header.block_size;
	if (header.directory_size > content.size ||
	    !gather(msf, in, block_count(msf, header.directory_size) * sizeof(uint32_t), &blocks) ||
	    !gather(msf, cursor_over((struct bytes){blocks.items, blocks.count}), header.directory_size,
		    &msf->directory) ||
	    !list_streams(msf))
		return error_new("its list of streams is damaged");
	return NULL;
}

struct bytes msf_take_stream(struct msf *msf, uint32_t index, byte_vector *storage)
{
	if (index >= msf->streams.count)
		return (struct bytes){0};
	struct msf_stream stream = msf->streams.items[index];

	msf->streams.items[index].size = 0;
	if (!gather(msf, cursor_over(stream.blocks), stream.size, storage))
		storage->count = 0;
	return (struct bytes){storage->items, storage->count};
}

void msf_free(struct msf *msf)
{
	vector_free(&msf->directory);
	vector_free(&msf->streams);
}
