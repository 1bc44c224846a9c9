#include "convert/import/perfetto/call_stacks.h"

enum { STACK_FRAME = 2, FRAMES_MAX = 65536, INLINED_MAX = 256, PATH_SIZE_MAX = 4096 };
enum { FRAME_NAME = 2, FRAME_MAPPING, FRAME_ADDRESS, FRAME_FILE, FRAME_LINE };
enum { MAPPING_BUILD_ID = 2, MAPPING_PATH_PART = 7 };
enum { MODULE_PATH = 1, MODULE_BUILD_ID, MODULE_PLACE, PLACE_ADDRESS = 1, PLACE_LINE };
enum { LINE_FUNCTION = 1, LINE_FILE, LINE_NUMBER, INLINE_FRAME = 1 };

/* An id is raw bytes, but for Chrome's, which are text. */
static uint32_t add_build_id(struct pool *pool, struct bytes id)
{
	AUTO_FREE char *text = memory_copy(id.data, id.size), *hex = hex_encode(id);

	return pool_add_string(pool, id.size > 20 && strspn(text, "0123456789abcdefABCDEF") == id.size ? text : hex);
}

/* Its path's string, and above that its build id's. */
static uint64_t read_mapping(struct pool *pool, struct sequence *sequence, struct bytes mapping)
{
	AUTO_VECTOR number_vector parts = {0};
	AUTO_VECTOR byte_vector path = {0};

	wire_list_numbers(&parts, mapping, MAPPING_PATH_PART, WIRE_VARINT);
	vector_for_each(part, &parts) {
		struct bytes name = sequence_text(sequence, INTERNED_PATH_PART, *part);

		if (path.count + name.size > PATH_SIZE_MAX)
			break;
		if (!bytes_start_with(name, "/") && !bytes_start_with(name, "["))
			vector_push(&path, '/');
		byte_vector_append(&path, name.data, name.size);
	}
	uint64_t build_id =
		add_build_id(pool, sequence_text(sequence, INTERNED_BUILD_ID, wire_number(mapping, MAPPING_BUILD_ID)));

	return build_id << 32 | pool_add_bytes(pool, vector_bytes(&path));
}

static struct frame read_frame(struct pool *pool, struct sequence *sequence, uint64_t id)
{
	struct bytes frame = sequence_message(sequence, INTERNED_FRAME, id);
	struct interned *mapping = sequence_find(sequence, INTERNED_MAPPING, wire_number(frame, FRAME_MAPPING));

	if (mapping && !mapping->result)
		mapping->result = read_mapping(pool, sequence, sequence->messages.keys.items[mapping->message]);
	uint64_t module = mapping ? mapping->result : 0;

	return (struct frame){
		.address = wire_number(frame, FRAME_ADDRESS),
		.module = (uint32_t)module,
		.name = sequence_string(sequence, pool, INTERNED_FUNCTION_NAME, wire_number(frame, FRAME_NAME)),
		.file = sequence_string(sequence, pool, INTERNED_SOURCE_PATH, wire_number(frame, FRAME_FILE)),
		.line = wire_number(frame, FRAME_LINE),
		.build_id = module >> 32,
		.is_kernel = !strcmp(pool_string(pool, (uint32_t)module), "/kernel")};
}

static uint32_t keep_frames(struct call_stacks *stacks)
{
	return intern(&stacks->lists, stacks->frames.items, stacks->frames.count * sizeof(struct frame)) + 1;
}

uint32_t call_stacks_find(struct call_stacks *stacks, struct sequence *sequence, uint64_t id)
{
	struct interned *stack = sequence_find(sequence, INTERNED_CALL_STACK, id);
	AUTO_VECTOR number_vector frames = {0};

	if (!stack || stack->result)
		return stack ? stack->result : 0;
	wire_list_numbers(&frames, sequence->messages.keys.items[stack->message], STACK_FRAME, WIRE_VARINT);
	for (stacks->frames.count = 0; frames.count && stacks->frames.count < FRAMES_MAX;)
		vector_push(&stacks->frames, read_frame(stacks->pool, sequence, frames.items[--frames.count]));
	return stack->result = keep_frames(stacks);
}

static struct frame read_line(struct pool *pool, struct bytes line)
{
	return (struct frame){.name = pool_add_bytes(pool, wire_bytes(line, LINE_FUNCTION)),
			      .file = pool_add_bytes(pool, wire_bytes(line, LINE_FILE)),
			      .line = wire_number(line, LINE_NUMBER)};
}

uint32_t call_stacks_read_inline(struct call_stacks *stacks, struct bytes stack)
{
	AUTO_VECTOR VECTOR(struct bytes) lines = {0};

	for (struct wire_field field = wire_begin(stack); wire_next_of(&field, INLINE_FRAME);)
		vector_push(&lines, field.bytes);
	for (stacks->frames.count = 0; lines.count && stacks->frames.count < FRAMES_MAX;)
		vector_push(&stacks->frames, read_line(stacks->pool, lines.items[--lines.count]));
	return keep_frames(stacks);
}

void call_stacks_read_symbols(struct call_stacks *stacks, struct bytes module)
{
	struct pool *pool = stacks->pool;
	uint64_t file = add_build_id(pool, wire_bytes(module, MODULE_BUILD_ID))
				?: pool_add_bytes(pool, wire_bytes(module, MODULE_PATH));

	for (struct wire_field place = wire_begin(module); wire_next_of(&place, MODULE_PLACE);) {
		uint64_t key[] = {file, wire_number(place.bytes, PLACE_ADDRESS)};

		stacks->frames.count = 0;
		for (struct wire_field line = wire_begin(place.bytes); wire_next_of(&line, PLACE_LINE);)
			if (stacks->frames.count < INLINED_MAX)
				vector_push(&stacks->frames, read_line(pool, line.bytes));
		if (stacks->frames.count)
			*map_slot(&stacks->symbols, key) = keep_frames(stacks);
	}
}

static void add_named(struct call_stacks *stacks, struct frame frame)
{
	uint64_t key[] = {frame.build_id ?: frame.module, frame.address};
	const uint32_t *list = map_find(&stacks->symbols, key);
	struct cursor in = cursor_over(list ? stacks->lists.keys.items[*list - 1] : (struct bytes){0});

	if (!in.left)
		vector_push(&stacks->frames, frame);
	for (struct frame line; in.left && cursor_read(&in, &line, sizeof(line));)
		vector_push(&stacks->frames, {frame.address, frame.module, line.name ?: frame.name, line.file,
					      line.line, in.left > 0, frame.build_id, frame.is_kernel});
}

struct bytes call_stacks_frames(struct call_stacks *stacks, uint32_t stack)
{
	struct cursor in = cursor_over(stack ? stacks->lists.keys.items[stack - 1] : (struct bytes){0});

	if (!stacks->symbols.count)
		return cursor_rest(&in);
	stacks->frames.count = 0;
	for (struct frame frame; cursor_read(&in, &frame, sizeof(frame));)
		add_named(stacks, frame);
	return vector_bytes(&stacks->frames);
}

void call_stacks_free(struct call_stacks *stacks)
{
	intern_table_free(&stacks->lists);
	map_free(&stacks->symbols);
	vector_free(&stacks->frames);
}
