/* Where a JVM has its variables and the members of its structures. libjvm.so exports tables of these for debuggers.
 * The tables do not say what the members mean, so only releases that have been tested are accepted. */
#pragma once

#include "base/error.h"
#include "convert/inspect/hotspot/memory.h"

/* Each is an offset, a size, a constant or a variable's address; layout.c has HotSpot's own name for it. */
struct jvm_layout {
	uint64_t release;
	uint64_t release_variable, heaps, code_low, code_high, interpreter, entry_return, thread_list;
	uint64_t array_length, array_items, space_low, space_high;
	uint64_t heap_memory, heap_map, heap_shift, block_is_used, block_size;
	uint64_t queue_start, queue_size;
	uint64_t blob_name, blob_size, blob_frame_words, blob_frame_complete, blob_code;
	uint64_t compiled_method, compiled_id, compiled_stubs, compiled_original_return, compiled_places;
	uint64_t compiled_scopes, compiled_deoptimizer, compiled_handle_deoptimizer;
	uint64_t compiled_metadata, compiled_dependencies;	      /* up to 21 */
	uint64_t compiled_constant_data, blob_data, blob_relocations; /* from 25 */
	uint64_t place_offset, place_scope, place_size;
	uint64_t method_body, body_pool, body_flags, body_code_size, body_name, body_size, has_lines;
	uint64_t pool_class, pool_source, pool_length, pool_size, class_name, class_pool, symbol_length, symbol_text;
	uint64_t list_length, list_threads, thread_anchor, thread_stack_end, anchor_stack, anchor_code;
};

struct jvm {
	struct jvm_memory memory;
	const struct jvm_layout *layout;
};

/* The library's code from `file_offset` on is mapped at `start`. While the JVM has yet to start, it fails with
 * ERROR_WRONG_STATE. */
struct error *jvm_layout_read(struct jvm_layout *out, struct jvm_memory *memory, int library, uint64_t start,
			      uint64_t file_offset);
