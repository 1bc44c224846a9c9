#include "convert/inspect/hotspot/blobs.h"

#include "base/text.h"

enum { HEAPS_MAX = 8, SEGMENT_IS_FREE = 0xff, SEGMENT_SHIFT_MAX = 16, HOPS_MAX = 1 << 16 };

bool jvm_is_in_code_cache(struct jvm *jvm, uint64_t address)
{
	return address >= jvm_word(&jvm->memory, jvm->layout->code_low) &&
	       address < jvm_word(&jvm->memory, jvm->layout->code_high);
}

bool jvm_is_in_interpreter(struct jvm *jvm, uint64_t address)
{
	uint64_t queue = jvm_word(&jvm->memory, jvm->layout->interpreter);

	return queue && address - jvm_word(&jvm->memory, queue + jvm->layout->queue_start) <
				jvm_u32(&jvm->memory, queue + jvm->layout->queue_size);
}

/* A heap has a byte for each of its segments, which says how far to go back toward the start of the block. */
static uint64_t find_in_heap(struct jvm *jvm, uint64_t heap, uint64_t address)
{
	const struct jvm_layout *layout = jvm->layout;
	struct jvm_memory *memory = &jvm->memory;
	uint64_t low = jvm_word(memory, heap + layout->heap_memory + layout->space_low);
	uint64_t map = jvm_word(memory, heap + layout->heap_map + layout->space_low);
	uint32_t shift = jvm_u32(memory, heap + layout->heap_shift);

	if (address < low || address >= jvm_word(memory, heap + layout->heap_memory + layout->space_high) ||
	    shift > SEGMENT_SHIFT_MAX)
		return 0;
	uint64_t segment = (address - low) >> shift;

	for (int hops = 0; hops < HOPS_MAX; hops++) {
		uint8_t back = jvm_u8(memory, map + segment);
		uint64_t block = low + (segment << shift);

		if (!back)
			return jvm_u8(memory, block + layout->block_is_used) ? block + layout->block_size : 0;
		if (back == SEGMENT_IS_FREE || back > segment)
			break;
		segment -= back;
	}
	return 0;
}

uint64_t jvm_blob_address(struct jvm *jvm, uint64_t blob, uint64_t member)
{
	return jvm->layout->release >= 25 ? blob + jvm_u32(&jvm->memory, blob + member)
					  : jvm_word(&jvm->memory, blob + member);
}

bool jvm_blob_find(struct jvm *jvm, uint64_t address, struct jvm_blob *out)
{
	const struct jvm_layout *layout = jvm->layout;
	struct jvm_memory *memory = &jvm->memory;
	uint64_t heaps = jvm_word(memory, layout->heaps), items = jvm_word(memory, heaps + layout->array_items);
	uint32_t count = jvm_u32(memory, heaps + layout->array_length);
	uint64_t blob = 0;

	for (uint32_t index = 0; !blob && index < MIN(count, HEAPS_MAX); index++)
		blob = find_in_heap(jvm, jvm_word(memory, items + index * sizeof(uint64_t)), address);
	if (!blob || address - blob >= jvm_u32(memory, blob + layout->blob_size))
		return false;
	int32_t frame_words = (int32_t)jvm_u32(memory, blob + layout->blob_frame_words);
	/* It has 16 bits in Java 25, and fits into them before. A negative one says that there is no such place. */
	int16_t prologue_size = (int16_t)jvm_u16(memory, blob + layout->blob_frame_complete);

	*out = (struct jvm_blob){.start = blob,
				 .code = jvm_blob_address(jvm, blob, layout->blob_code),
				 .frame_size = MAX(frame_words, 0) * sizeof(uint64_t)};
	out->frame_complete = out->code + MAX(prologue_size, 0);
	jvm_string(memory, jvm_word(memory, blob + layout->blob_name), out->name, sizeof(out->name));
	out->is_method = STRING_IS_ONE_OF(out->name, "nmethod", "native nmethod");
	return address >= out->code && !memory->has_failed;
}
