#include "convert/resolve/python/code_objects.h"

#include "base/python.h"
#include "convert/resolve/machine_code.h"
#include "convert/resolve/python/line_tables.h"

#include <unistr.h>

/* Where the objects that 3.11 and 3.12 have frozen into their file keep their length and their content. */
enum { FROZEN_LENGTH = 16, FROZEN_BYTES = 32, FROZEN_STATE = 32, FROZEN_ASCII_3_11 = 48, FROZEN_ASCII = 40 };
enum { STATE_COMPACT_ASCII = 0x60, REPLACEMENT_CHARACTER = 0xfffd };

/* BPF cannot read a page of the interpreter's file that the process has never touched. */
static struct bytes read_frozen(struct sites *sites, const struct range *interpreter, const struct python_code *code,
				const struct python_text *text)
{
	struct binary *binary = interpreter ? sites_binary(sites, interpreter->id) : NULL;
	uint64_t bias;

	if (!binary || !elf_file_load_bias(binary_elf(binary), interpreter->start, interpreter->offset, &bias))
		return (struct bytes){0};
	struct bytes object = loaded_bytes_at(binary_elf(binary), text->address - bias);
	struct cursor length = cursor_at(object, FROZEN_LENGTH), state = cursor_at(object, FROZEN_STATE);
	struct cursor content = cursor_at(object, FROZEN_BYTES);

	if (text != &code->line_table) {
		if ((cursor_u8(&state) & STATE_COMPACT_ASCII) != STATE_COMPACT_ASCII)
			return (struct bytes){0};
		content = cursor_at(object, code->minor_version == 11 ? FROZEN_ASCII_3_11 : FROZEN_ASCII);
	}
	return cursor_take(&content, cursor_u64(&length));
}

/* Python keeps a byte of a path that is not UTF-8 as a lone surrogate from U+DC80 on. */
static char *to_utf8(struct bytes characters, uint32_t width)
{
	byte_vector text = {0};

	for (struct cursor in = cursor_over(characters); in.left >= width && width <= sizeof(uint32_t);) {
		uint32_t character = cursor_integer(&in, width);
		uint8_t bytes[4] = {character};
		int size = character >= 0xdc80 && character <= 0xdcff ? 1 : u8_uctomb(bytes, character, sizeof(bytes));

		byte_vector_append(&text, bytes,
				   size > 0 ? size : u8_uctomb(bytes, REPLACEMENT_CHARACTER, sizeof(bytes)));
	}
	return text_terminate(&text);
}

static uint32_t find_line(const struct python_code *code, struct bytes table, uint64_t frame)
{
	uint64_t position = frame >> PYTHON_POSITION_SHIFT & PYTHON_POSITION_UNKNOWN;
	/* In 3.9's table the last entry holds to the end, so one that was cut cannot tell. */
	bool is_in_doubt = code->minor_version == 9 && (!code->line_table.width || table.size >= PYTHON_TABLE_SIZE_MAX);

	if (position == PYTHON_POSITION_UNKNOWN || is_in_doubt)
		return 0;
	return position ? python_line_of(table, code->minor_version, code->first_line, position - 1)
			: (uint32_t)MAX(code->first_line, 0);
}

uint32_t python_code_locate(struct sites *sites, struct process *process, const struct range *interpreter,
			    uint64_t frame, bool *is_known)
{
	struct pool *pool = sites->pool;
	struct cursor in = cursor_over(runtime_notes_find(&process->notes, RUNTIME_PYTHON, frame >> PYTHON_CODE_SHIFT));
	struct python_code code = {0};
	const struct python_text *texts[] = {&code.name, &code.file, &code.line_table};
	struct bytes contents[ARRAY_LENGTH(texts)] = {0};
	bool has_note = cursor_read(&in, &code, sizeof(code));

	for (size_t index = 0; has_note && index < ARRAY_LENGTH(texts); index++)
		contents[index] = texts[index]->width ? cursor_take(&in, texts[index]->size)
						      : read_frozen(sites, interpreter, &code, texts[index]);
	AUTO_FREE char *name = to_utf8(contents[0], code.name.width ?: 1);
	AUTO_FREE char *file = to_utf8(contents[1], code.file.width ?: 1);

	if (!*name || in.overrun) {
		*is_known = false;
		return pool_add_label(pool, "[unknown]");
	}
	/* From 3.13 on, such a frame stands between a class's caller and its __init__. */
	if (!strcmp(name, "__init__") && !strcmp(file, "__init__"))
		return 0;
	uint32_t module =
		pool_add_module(pool, (struct module_key){MODULE_GENERATED, pool_add_string(pool, PYTHON_MODULE)});
	struct source_frame source = {.file = *file ? file : NULL,
				      .line = find_line(&code, contents[2], frame),
				      .start_line = MAX(code.first_line, 0)};
	struct line line = sites_make_line(sites, module, 0, bytes_of_string(name), &source);

	return frames_add_location(&pool->frames, &(struct location){0, module, true, 1}, &line);
}
