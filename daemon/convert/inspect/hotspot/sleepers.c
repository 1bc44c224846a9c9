#include "convert/inspect/hotspot/sleepers.h"

#include "base/hotspot.h"
#include "base/intern.h"
#include "convert/inspect/hotspot/blobs.h"

/* The return address into the last Java frame lies a few words below that frame. */
enum { THREADS_MAX = 1 << 15, STACK_WORDS_MAX = 4096, WORDS_BELOW = 16, LISTED_MAX = 1 << 15 };

static void list_once(struct intern_table *listed, uint64_t address, uint64_t method, json_t *out)
{
	uint64_t key[] = {address, method};

	if (!intern_insert(listed, key, sizeof(key)))
		return;
	json_array_append_new(out, json_integer((json_int_t)address));
	json_array_append_new(out, json_integer((json_int_t)method));
}

static void list_frames(struct jvm *jvm, uint64_t start, uint64_t end, struct intern_table *listed, json_t *out)
{
	uint64_t words[STACK_WORDS_MAX];
	struct hotspot_stack stack = {words, MIN((end - start) / sizeof(uint64_t), STACK_WORDS_MAX), start};

	if (!jvm_read(&jvm->memory, start, words, stack.count * sizeof(uint64_t)))
		return;
	for (size_t index = 0; index < stack.count; index++) {
		if (jvm_is_in_code_cache(jvm, words[index]))
			list_once(listed, words[index], 0, out);
		if (hotspot_has_whole_frame_at(&stack, index))
			list_once(listed, words[index - HOTSPOT_SLOT_BYTECODE], words[index - HOTSPOT_SLOT_METHOD],
				  out);
	}
}

/* A thread that leaves Java code notes its last Java frame in its anchor. */
void jvm_list_sleeping_frames(struct jvm *jvm, jvm_positions *positions, json_t *out)
{
	const struct jvm_layout *layout = jvm->layout;
	struct jvm_memory *memory = &jvm->memory;
	CLEANUP(intern_table_free) struct intern_table listed = {0};

	memory->has_failed = false;
	uint64_t list = jvm_word(memory, layout->thread_list), threads = jvm_word(memory, list + layout->list_threads);
	uint32_t count = jvm_u32(memory, list + layout->list_length);

	for (uint32_t index = 0; index < MIN(count, THREADS_MAX) && intern_count(&listed) < LISTED_MAX; index++) {
		memory->has_failed = false;
		uint64_t thread = jvm_word(memory, threads + index * sizeof(uint64_t));
		uint64_t top = jvm_word(memory, thread + layout->thread_anchor + layout->anchor_stack);
		uint64_t position = top ^ jvm_word(memory, thread + layout->thread_anchor + layout->anchor_code) << 16;
		uint64_t *known = vector_slot(positions, index);

		if (top && position != *known)
			list_frames(jvm, top - WORDS_BELOW * sizeof(uint64_t),
				    jvm_word(memory, thread + layout->thread_stack_end), &listed, out);
		*known = position;
	}
}
