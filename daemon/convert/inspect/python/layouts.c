/* The method InspectPython: whether a file is CPython, and where that build keeps things. The numbers are those of
 * each release's headers for 64-bit processors. */
#include "base/file.h"
#include "base/python.h"
#include "convert/inspect/inspector.h"
#include "convert/resolve/elf/elf_open.h"
#include "convert/resolve/machine_code.h"

enum { MINOR_VERSION_MIN = 9, MINOR_VERSION_MAX = 15, FIRST_WITH_DEBUG_OFFSETS = 13, RELEASE_CANDIDATE = 0xc };

#define OBJECTS_BEFORE_3_12                                                                          \
	.thread_next = 8, .object_type = 8, .text_length = 16, .bytes_data = 32, .string_state = 32, \
	.string_kind_shift = 2, .ascii_data = 48, .compact_data = 72
/* Without a version, a code object's flags go into its id. */
#define FRAMES_BEFORE_3_11                                                                                      \
	.interpreter_threads = 8, .thread_id = 176, .thread_frame = 24, .frame_previous = 24, .frame_code = 32, \
	.code_version = 36, .code_first_line = 40, .code_constants = 56, .code_file = 104, .code_name = 112,    \
	.code_line_table = 120

static const struct {
	uint16_t first_interpreter; /* in _PyRuntime */
	struct python_layout layout;
} fixed_layouts[] = {
	{32, {.minor_version = 9, OBJECTS_BEFORE_3_12, FRAMES_BEFORE_3_11, .frame_position = 104, .frame_size = 108}},
	{32, {.minor_version = 10, OBJECTS_BEFORE_3_12, FRAMES_BEFORE_3_11, .frame_position = 96, .frame_size = 100}},
	{40,
	 {.minor_version = 11,
	  OBJECTS_BEFORE_3_12,
	  .interpreter_threads = 16,
	  .thread_id = 152,
	  .thread_frame = 56,
	  .cframe_frame = 8,
	  .frame_previous = 48,
	  .frame_code = 32,
	  .frame_position = 56,
	  .frame_mark = 68,
	  .frame_size = 72,
	  .code_version = 16,
	  .code_constants = 24,
	  .code_first_line = 72,
	  .code_file = 112,
	  .code_name = 128,
	  .code_line_table = 136,
	  .code_bytecode = 184}},
	{40,
	 {.minor_version = 12,
	  .interpreter_threads = 72,
	  .thread_next = 8,
	  .thread_id = 136,
	  .thread_frame = 56,
	  .frame_previous = 8,
	  .frame_position = 56,
	  .frame_mark = 70,
	  .frame_size = 72,
	  .object_type = 8,
	  .code_constants = 24,
	  .code_first_line = 68,
	  .code_version = 92,
	  .code_file = 112,
	  .code_name = 128,
	  .code_line_table = 136,
	  .code_bytecode = 192,
	  .text_length = 16,
	  .bytes_data = 32,
	  .string_state = 32,
	  .string_kind_shift = 2,
	  .ascii_data = 40,
	  .compact_data = 56}},
};

/* From 3.13 on, _PyRuntime starts with a table of offsets. These are the numbers of the words in it at which the parts
 * for each structure start. Within those, all three releases agree, but for the thread's id. */
static const struct debug_table {
	uint8_t thread, thread_id, frame, code, object, bytes;
} debug_tables[] = {{19, 24, 28, 34, 44, 64}, {22, 27, 31, 39, 50, 74}, {22, 30, 39, 47, 58, 86}};

static uint64_t word_of(struct bytes table, size_t index)
{
	struct cursor in = cursor_at(table, index * sizeof(uint64_t));

	return cursor_u64(&in);
}

static struct error *read_debug_offsets(struct bytes table, uint64_t version, struct python_layout *out,
					uint64_t *first_interpreter)
{
	unsigned minor = version >> 16 & 0xff;
	const struct debug_table *parts = &debug_tables[minor - FIRST_WITH_DEBUG_OFFSETS];
	bool is_free_threaded = word_of(table, 2);

	if (!bytes_start_with(table, "xdebugpy") || word_of(table, 1) != version)
		return error_new("this build of Python 3.%u lacks its table of offsets", minor);
	*first_interpreter = word_of(table, 5);
	*out = (struct python_layout){
		.minor_version = minor,
		.interpreter_next = word_of(table, 8),
		.interpreter_threads = word_of(table, 9),
		.thread_next = word_of(table, parts->thread + 2),
		.thread_frame = word_of(table, parts->thread + 4),
		.thread_id = word_of(table, parts->thread_id),
		.frame_previous = word_of(table, parts->frame + 1),
		.frame_code = word_of(table, parts->frame + 2),
		.frame_position = word_of(table, parts->frame + 3),
		.frame_mark = word_of(table, parts->frame + 5),
		.code_file = word_of(table, parts->code + 1),
		.code_name = word_of(table, parts->code + 3),
		.code_line_table = word_of(table, parts->code + 4),
		.code_first_line = word_of(table, parts->code + 5),
		.code_bytecode = word_of(table, parts->code + 9),
		.object_type = word_of(table, parts->object + 1),
		.bytes_data = word_of(table, parts->bytes + 2),
		.string_state = word_of(table, parts->bytes + 4),
		.text_length = word_of(table, parts->bytes + 5),
		.ascii_data = word_of(table, parts->bytes + 6),
		.string_kind_shift = is_free_threaded && minor >= 14 ? 8 : 2,
	};
	if (minor >= 14) {
		out->frame_copy = word_of(table, parts->frame + 7);
		out->code_copies = word_of(table, parts->code + 10);
	}
	/* The table lacks these, which follow from their neighbours. */
	out->frame_size = out->frame_mark + 1;
	out->compact_data = out->ascii_data + 16;
	out->code_constants = out->text_length + 8;
	out->code_version = out->code_first_line + 24;
	return NULL;
}

/* A process runs unnamed until this is done, so the symbols are not listed and sorted first. Gives 0 for none. */
static uint64_t find_address(Elf *elf, const char *name)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		Elf_Data *data = header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB
					 ? elf_getdata(section, NULL)
					 : NULL;

		for (int index = 0; gelf_getsym(data, index, &symbol); index++)
			if (symbol.st_shndx != SHN_UNDEF &&
			    !strcmp(elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", name))
				return symbol.st_value;
	}
	return 0;
}

/* As PY_VERSION_HEX. Before 3.11 there is no Py_Version, and a function that came with each release tells. */
static uint64_t find_version(Elf *elf)
{
	uint64_t address = find_address(elf, "Py_Version");

	if (address)
		return word_of(loaded_bytes_at(elf, address), 0);
	if (find_address(elf, "Py_NewRef"))
		return 0x030a00f0;
	return find_address(elf, "PyCMethod_New") ? 0x030900f0 : 0;
}

static struct error *find_layout(Elf *elf, struct python_layout *out, uint64_t *first_interpreter)
{
	uint64_t version = find_version(elf), runtime = find_address(elf, "_PyRuntime");
	unsigned minor = version >> 16 & 0xff;

	if (!version || !runtime)
		return error_new("it is older than Python 3.%d", MINOR_VERSION_MIN);
	if (version >> 24 != 3 || minor < MINOR_VERSION_MIN || minor > MINOR_VERSION_MAX)
		return error_new("it is Python %u.%u, and this tracectl knows 3.%d to 3.%d",
				 (unsigned)(version >> 24 & 0xff), minor, MINOR_VERSION_MIN, MINOR_VERSION_MAX);
	if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
		return error_new("it is an alpha or beta of Python 3.%u, whose layout may be any", minor);
	if (gelf_getclass(elf) != ELFCLASS64)
		return error_new("it is a 32-bit Python");
	if (minor >= FIRST_WITH_DEBUG_OFFSETS) {
		TRY(read_debug_offsets(loaded_bytes_at(elf, runtime), version, out, first_interpreter));
	} else {
		*out = fixed_layouts[minor - MINOR_VERSION_MIN].layout;
		*first_interpreter = fixed_layouts[minor - MINOR_VERSION_MIN].first_interpreter;
	}
	*first_interpreter += runtime;
	return NULL;
}

/* A file without the interpreter's loop gets an empty reply. */
struct error *python_inspect(const struct message *call, json_t **out)
{
	const json_t *parameters = message_parameters(call);
	CLEANUP(file_unmap) struct bytes content = {0};
	CLEANUP(elf_file_close) Elf *elf = NULL;
	struct python_layout layout = {0};
	uint64_t bias, first_interpreter = 0;

	TRY(file_map(message_descriptor(call, json_object_get(parameters, "file")), &content));
	elf = elf_open(content);
	if (!find_address(elf, "_PyEval_EvalFrameDefault") ||
	    !elf_file_load_bias(elf, 0, json_get_integer(parameters, "file_offset"), &bias)) {
		*out = json_object();
		return NULL;
	}
	TRY(find_layout(elf, &layout, &first_interpreter));
	json_t *numbers = json_object();

#define WRITE_MEMBER(name) json_set_integer(numbers, #name, layout.name);
	PYTHON_LAYOUT(WRITE_MEMBER)
	*out = json_pack("{s:o}", "layout", numbers);
	json_set_integer(*out, "first_interpreter", bias + first_interpreter);
	json_set_integer(*out, "code_type", bias + find_address(elf, "PyCode_Type"));
	json_set_integer(*out, "string_type", bias + find_address(elf, "PyUnicode_Type"));
	json_set_integer(*out, "bytes_type", bias + find_address(elf, "PyBytes_Type"));
	return NULL;
}
