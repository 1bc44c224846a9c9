/* Reads a running JVM's memory, which is untrusted and may change at any moment. A read that fails gives zeroes and
 * sets a flag, so that a caller follows a whole chain of pointers and checks once. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>

enum { JVM_BLOCK_SIZE = 1024, JVM_BLOCKS = 256 };

/* All zeroes but the descriptor is a new one. It keeps what it has read, so it must not outlive one call. */
struct jvm_memory {
	int fd;
	bool has_failed, has_ended;
	uint64_t block_ends[JVM_BLOCKS];
	uint8_t (*blocks)[JVM_BLOCK_SIZE];
};

bool jvm_read(struct jvm_memory *memory, uint64_t address, void *out, size_t size);
/* An unsigned integer of up to 8 bytes. */
uint64_t jvm_integer(struct jvm_memory *memory, uint64_t address, size_t size);
/* Reads up to a NUL byte, or as much as fits with one. */
void jvm_string(struct jvm_memory *memory, uint64_t address, char *out, size_t size);
void jvm_memory_free(struct jvm_memory *memory);

static inline uint64_t jvm_word(struct jvm_memory *memory, uint64_t address)
{
	return jvm_integer(memory, address, sizeof(uint64_t));
}

static inline uint32_t jvm_u32(struct jvm_memory *memory, uint64_t address)
{
	return jvm_integer(memory, address, sizeof(uint32_t));
}

static inline uint16_t jvm_u16(struct jvm_memory *memory, uint64_t address)
{
	return jvm_integer(memory, address, sizeof(uint16_t));
}

static inline uint8_t jvm_u8(struct jvm_memory *memory, uint64_t address)
{
	return jvm_integer(memory, address, sizeof(uint8_t));
}
