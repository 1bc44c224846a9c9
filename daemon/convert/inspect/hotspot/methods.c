#include "convert/inspect/hotspot/methods.h"

#include "base/hotspot.h"
#include "base/text.h"

enum { SYMBOL_SIZE_MAX = 1024, PACKED_SIZE_MAX = 5, PACKED_MORE = 192, PACKED_BITS = 6, LONG_LINE_STEP = 0xff };

uint32_t jvm_packed_integer(struct jvm *jvm, uint64_t *address)
{
	/* Since Java 20, no byte is 0. */
	uint32_t excess = jvm->layout->release >= 20, sum = 0;

	for (int index = 0; index < PACKED_SIZE_MAX; index++) {
		uint32_t byte = jvm_u8(&jvm->memory, (*address)++);

		sum += (byte - excess) << PACKED_BITS * index;
		if (byte < PACKED_MORE)
			break;
	}
	return sum;
}

static uint32_t read_difference(struct jvm *jvm, uint64_t *address)
{
	uint32_t zigzag = jvm_packed_integer(jvm, address);

	return zigzag >> 1 ^ -(zigzag & 1);
}

/* The table follows the bytecode. Its entries are differences in index and line, and need not be in order. */
static uint32_t find_line(struct jvm *jvm, uint64_t body, uint32_t wanted_index)
{
	const struct jvm_layout *layout = jvm->layout;
	uint64_t next = body + layout->body_size + jvm_u16(&jvm->memory, body + layout->body_code_size);
	uint32_t index = 0, line = 0, best_index = 0, best_line = 0;

	if (wanted_index == JVM_NO_INDEX || !(jvm_u16(&jvm->memory, body + layout->body_flags) & layout->has_lines))
		return 0;
	for (int count = 0; count < HOTSPOT_METHOD_SIZE_MAX; count++) {
		uint8_t step = jvm_u8(&jvm->memory, next++);

		if (!step)
			break;
		index += step == LONG_LINE_STEP ? read_difference(jvm, &next) : step >> 3U;
		line += step == LONG_LINE_STEP ? read_difference(jvm, &next) : step & 7U;
		if (index == wanted_index)
			return line;
		if (index < wanted_index && index >= best_index) {
			best_index = index;
			best_line = line;
		}
	}
	return best_line;
}

/* As a new string, without the tabs and line ends that part a note's fields. */
static char *read_symbol(struct jvm *jvm, uint64_t symbol)
{
	uint8_t text[SYMBOL_SIZE_MAX];
	size_t size = jvm_u16(&jvm->memory, symbol + jvm->layout->symbol_length);

	size = MIN(size, sizeof(text));
	jvm_read(&jvm->memory, symbol + jvm->layout->symbol_text, text, size);
	return text_clean((struct bytes){text, size}, TEXT_TERMINAL);
}

static char *read_constant(struct jvm *jvm, uint64_t pool, uint32_t index)
{
	if (!index || index >= jvm_u32(&jvm->memory, pool + jvm->layout->pool_length))
		return string_copy("");
	return read_symbol(jvm, jvm_word(&jvm->memory, pool + jvm->layout->pool_size + index * sizeof(uint64_t)));
}

bool jvm_method_index_of(struct jvm *jvm, uint64_t method, uint64_t bytecode, uint32_t *out)
{
	uint64_t body = jvm_word(&jvm->memory, method + jvm->layout->method_body);
	uint64_t index = bytecode - body - jvm->layout->body_size;
	uint16_t size = jvm_u16(&jvm->memory, body + jvm->layout->body_code_size);

	*out = size ? index : JVM_NO_INDEX;
	/* While it calls into the JVM, a native method may have the address at which its bytecode would be. */
	return size ? index < size : !bytecode || !index;
}

bool jvm_method_append(struct jvm *jvm, uint64_t method, uint32_t index, byte_vector *out)
{
	const struct jvm_layout *layout = jvm->layout;
	struct jvm_memory *memory = &jvm->memory;
	uint64_t body = jvm_word(memory, method + layout->method_body);
	uint64_t pool = jvm_word(memory, body + layout->body_pool), class = jvm_word(memory, pool + layout->pool_class);

	/* A class and its constants point to each other. A class that an agent has redefined has newer constants. */
	if (jvm_word(memory, jvm_word(memory, class + layout->class_pool) + layout->pool_class) != class)
		return false;
	AUTO_FREE char *class_name = read_symbol(jvm, jvm_word(memory, class + layout->class_name));
	AUTO_FREE char *name = read_constant(jvm, pool, jvm_u16(memory, body + layout->body_name));
	AUTO_FREE char *file = read_constant(jvm, pool, jvm_u16(memory, pool + layout->pool_source));
	AUTO_FREE char *path =
		string_format("%.*s%s", *file ? (int)(basename(class_name) - class_name) : 0, class_name, file);

	/* A hidden class, such as a lambda's, has its address in its name, which would differ from run to run. */
	char *suffix = strstr(class_name, "+0x");

	if (suffix)
		*suffix = '\0';
	for (char *slash = strchr(class_name, '/'); slash; slash = strchr(slash, '/'))
		*slash = '.';
	text_append_format(out, "%x\t%s.%s\t%s\n", find_line(jvm, body, index), class_name, name, path);
	return *class_name && *name && !memory->has_failed;
}
