/* A runtime whose frames lie on the native stack may need more of it than the addresses of code. It then tells the
 * reducer what else to keep. These functions run in any of the reducing threads. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct stack_copy_view {
	const uint64_t *words;
	size_t count;
	uint64_t start, frame_pointer;
};

struct runtime_words {
	/* Gives a bit for each word to keep among the 64 from `first` on. */
	uint64_t (*find)(const struct stack_copy_view *copy, size_t first);
	bool (*keeps_register)(const struct stack_copy_view *copy, int number, uint64_t value);
};
