#include "convert/inspect/hotspot/memory.h"

static const uint8_t *find_block(struct jvm_memory *memory, uint64_t start)
{
	size_t slot = (start * 0x9e3779b97f4a7c15ULL >> 40) % JVM_BLOCKS;

	if (start > INT64_MAX)
		return NULL;
	memory->blocks = memory->blocks ?: memory_resize(NULL, JVM_BLOCKS, JVM_BLOCK_SIZE);
	if (memory->block_ends[slot] == start + JVM_BLOCK_SIZE)
		return memory->blocks[slot];
	ssize_t size = pread(memory->fd, memory->blocks[slot], JVM_BLOCK_SIZE, (off_t)start);

	/* An address that is not mapped gives an error, and a process without memory the end of the file. */
	memory->has_ended |= size == 0;
	memory->block_ends[slot] = size == JVM_BLOCK_SIZE ? start + JVM_BLOCK_SIZE : 0;
	return size == JVM_BLOCK_SIZE ? memory->blocks[slot] : NULL;
}

bool jvm_read(struct jvm_memory *memory, uint64_t address, void *out, size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t offset = (address + done) % JVM_BLOCK_SIZE, part = MIN(size - done, JVM_BLOCK_SIZE - offset);
		const uint8_t *block = memory->has_failed ? NULL : find_block(memory, address + done - offset);

		if (!block) {
			memset(out, 0, size);
			memory->has_failed = true;
			break;
		}
		memcpy((uint8_t *)out + done, block + offset, part);
		done += part;
	}
	return !memory->has_failed;
}

uint64_t jvm_integer(struct jvm_memory *memory, uint64_t address, size_t size)
{
	uint64_t value = 0;

	jvm_read(memory, address, &value, size);
	return value;
}

void jvm_string(struct jvm_memory *memory, uint64_t address, char *out, size_t size)
{
	size_t length = 0;

	while (length + 1 < size && jvm_read(memory, address + length, out + length, 1) && out[length])
		length++;
	out[length] = '\0';
}

void jvm_memory_free(struct jvm_memory *memory)
{
	free(memory->blocks);
}
