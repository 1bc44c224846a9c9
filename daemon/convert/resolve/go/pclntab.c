#include "convert/resolve/go/pclntab.h"

#include "base/varint.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1
#define NO_FUNCTION_DATA UINT32_MAX

enum {
	HEADER_SIZE = 72,
	INDEX_ENTRY_SIZE = 8,
	/* Where a function lists its inlined calls, among its tables of values and among its other data. */
	INLINED_CALLS_TABLE = 2,
	INLINE_TREE_DATA = 3,
	INLINE_DEPTH_MAX = 256,
	CHECKED_TREES = 32,
};

struct inlined_call {
	uint32_t name;
	uint32_t call_offset; /* in the function, of an instruction that has the call's file and line */
	uint32_t start_line;
};

bool pclntab_open(struct bytes bytes, struct pclntab *out)
{
	struct cursor in = cursor_over(bytes);
	uint32_t magic = cursor_u32(&in);

	if ((magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) || cursor_u16(&in))
		return false;
	*out = (struct pclntab){.has_start_lines = magic == MAGIC_GO_1_20, .instruction_unit = cursor_u8(&in)};
	uint8_t pointer_size = cursor_u8(&in);
	uint64_t count = cursor_u64(&in);

	cursor_u64(&in); /* the number of files */
	cursor_u64(&in); /* the start of the code, which Go 1.26 leaves out and a dynamic linker may have to fill in */
	uint64_t start = out->names_offset = cursor_u64(&in);
	struct cursor body = cursor_at(bytes, start);
	struct bytes *parts[] = {&out->names, &out->unit_files, &out->files, &out->values};

	for (size_t index = 0; index < ARRAY_LENGTH(parts); index++) {
		uint64_t end = cursor_u64(&in);

		*parts[index] = cursor_take(&body, end - start);
		start = end;
	}
	out->functions = cursor_rest(&body);
	out->function_count = count;
	return !in.overrun && !body.overrun && out->names_offset >= HEADER_SIZE && out->instruction_unit &&
	       pointer_size == sizeof(uint64_t) && count && count <= UINT32_MAX &&
	       count < out->functions.size / INDEX_ENTRY_SIZE;
}

/* NULL unless the text ends inside the bytes. */
static const char *text_at(struct bytes texts, uint32_t offset)
{
	struct cursor in = cursor_at(texts, offset);

	return in.left && memchr(in.next, 0, in.left) ? (const char *)in.next : NULL;
}

static uint32_t item_at(struct bytes items, uint64_t index, uint32_t otherwise)
{
	struct cursor in = cursor_at(items, index * sizeof(uint32_t));
	uint32_t item = cursor_u32(&in);

	return in.overrun ? otherwise : item;
}

/* The index has a pair for each function: where its code starts, and where it is described. A last one ends the code.
 */
static uint64_t start_of(const struct pclntab *table, uint64_t index)
{
	return table->text_start + item_at(table->functions, 2 * index, 0);
}

bool pclntab_read_function(const struct pclntab *table, uint64_t index, struct go_function *out)
{
	struct cursor in = cursor_at(table->functions, item_at(table->functions, 2 * index + 1, UINT32_MAX));

	out->start = table->text_start + cursor_u32(&in);
	out->end = start_of(table, index + 1);
	out->name = text_at(table->names, cursor_u32(&in));
	cursor_u32(&in); /* the size of the arguments */
	cursor_u32(&in); /* where deferred calls run */
	out->frame_sizes = cursor_u32(&in);
	out->files = cursor_u32(&in);
	out->lines = cursor_u32(&in);
	uint32_t table_count = cursor_u32(&in);

	out->first_unit_file = cursor_u32(&in);
	out->start_line = table->has_start_lines ? cursor_u32(&in) : 0;
	cursor_u8(&in); /* an id for the runtime's special functions, whose numbers differ between releases */
	out->flags = cursor_u8(&in);
	cursor_u8(&in); /* padding */
	uint8_t data_count = cursor_u8(&in);

	out->inlined_calls = item_at(cursor_take_array(&in, table_count, sizeof(uint32_t)), INLINED_CALLS_TABLE, 0);
	out->inline_tree =
		item_at(cursor_take_array(&in, data_count, sizeof(uint32_t)), INLINE_TREE_DATA, NO_FUNCTION_DATA);
	return !in.overrun && out->name && out->start == start_of(table, index) && out->start < out->end;
}

bool pclntab_find(const struct pclntab *table, uint64_t address, struct go_function *out)
{
	uint32_t low = 0, high = table->function_count;

	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		if (start_of(table, middle) <= address)
			low = middle;
		else
			high = middle;
	}
	return pclntab_read_function(table, low, out) && address >= out->start && address < out->end;
}

/* A table of values is a list of steps. Each changes the value, and says for how many instructions it then holds. The
 * result is negative where the table has none. */
static int32_t value_at(const struct pclntab *table, uint32_t values, uint64_t offset)
{
	struct cursor in = cursor_at(table->values, values);
	uint32_t value = UINT32_MAX;

	for (uint64_t end = 0; values;) {
		uint32_t change = cursor_varint(&in);
		uint64_t length = (uint64_t)(uint32_t)cursor_varint(&in) * table->instruction_unit;

		if (in.overrun || (!change && end) || !length)
			break;
		value += change >> 1 ^ -(change & 1);
		end += length;
		if (offset < end)
			return (int32_t)value;
	}
	return -1;
}

bool pclntab_frame_size(const struct pclntab *table, const struct go_function *function, uint64_t address,
			uint32_t *out)
{
	int32_t size = value_at(table, function->frame_sizes, address - function->start);

	*out = size;
	return size >= 0;
}

static bool read_inlined_call(const struct pclntab *table, const struct go_function *function, uint32_t index,
			      struct inlined_call *out)
{
	size_t size = table->has_start_lines ? 16 : 20, name_at = table->has_start_lines ? 4 : 12;
	struct cursor in = cursor_at(table->function_data, function->inline_tree + index * size + name_at);

	out->name = cursor_u32(&in);
	out->call_offset = cursor_u32(&in);
	out->start_line = table->has_start_lines ? cursor_u32(&in) : 0;
	return !in.overrun && out->call_offset < function->end - function->start;
}

static bool starts_name(const struct pclntab *table, uint32_t offset)
{
	struct cursor in = cursor_at(table->names, offset ? offset - 1 : 0);

	return (!offset || !cursor_u8(&in)) && cursor_u8(&in);
}

bool pclntab_fits_function_data(const struct pclntab *table, struct bytes function_data)
{
	struct pclntab trial = *table;
	size_t checked = 0, named = 0;

	trial.function_data = function_data;
	for (uint32_t index = 0; index < table->function_count && checked < CHECKED_TREES; index++) {
		struct go_function function;
		struct inlined_call call;

		if (!pclntab_read_function(table, index, &function))
			return false;
		if (function.inline_tree == NO_FUNCTION_DATA)
			continue;
		if (!read_inlined_call(&trial, &function, 0, &call) || !starts_name(table, call.name))
			return false;
		checked++;
		named += call.name != 0;
	}
	/* Zeroes would pass the other checks. */
	return named > 0;
}

static struct source_frame position_at(const struct pclntab *table, const struct go_function *function, uint64_t offset)
{
	int32_t file = value_at(table, function->files, offset), line = value_at(table, function->lines, offset);

	if (file < 0 || line < 0)
		return (struct source_frame){0};
	uint32_t name = item_at(table->unit_files, (uint64_t)function->first_unit_file + file, UINT32_MAX);

	return (struct source_frame){.file = text_at(table->files, name), .line = line};
}

void pclntab_source_frames(const struct pclntab *table, const struct go_function *function, uint64_t address,
			   source_frame_vector *out)
{
	uint64_t offset = address - function->start;
	int32_t index = value_at(table, function->inlined_calls, offset);
	struct source_frame frame;
	struct inlined_call call;

	for (int depth = 0; index >= 0 && depth < INLINE_DEPTH_MAX && read_inlined_call(table, function, index, &call);
	     depth++) {
		frame = position_at(table, function, offset);
		frame.function = text_at(table->names, call.name);
		frame.start_line = call.start_line;
		vector_push(out, frame);
		offset = call.call_offset;
		index = value_at(table, function->inlined_calls, offset);
	}
	/* Where the tree could not be read, the position is that of an inlined function, and not of this one. */
	frame = index < 0 ? position_at(table, function, offset) : (struct source_frame){0};
	frame.function = function->name;
	frame.start_line = function->start_line;
	vector_push(out, frame);
}
