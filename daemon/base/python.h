/* What the BPF programs, the daemon and the converter agree on about CPython's frames. docs/internals/spool-format.md
 * specifies the parts that are stored. */
#pragma once

#include <linux/types.h>

/* A glob, with ksh's patterns, for the names of the files that may be the interpreter. Extension modules are not. */
#define PYTHON_FILES "@(libpython*|?(*-)python!(*.so))"

/* The name of the module that Python's functions are in. */
#define PYTHON_MODULE "[python]"
#define PYTHON_GIL_NAME "GIL"

/* A frame is 64 bits: the id of its code object, its position, and a bit that it is the outermost of those which one
 * call of the interpreter's loop runs. */
enum {
	PYTHON_FRAME_IS_ENTRY = 1,
	PYTHON_POSITION_SHIFT = 1,
	PYTHON_CODE_SHIFT = 20,
	/* A position is the number of the 2-byte unit of bytecode, plus one; 0 before the first; or this. */
	PYTHON_POSITION_UNKNOWN = (1 << (PYTHON_CODE_SHIFT - PYTHON_POSITION_SHIFT)) - 1,
};

/* A deeper stack, and a longer table of lines, are cut. */
enum { PYTHON_FRAMES_MAX = 288, PYTHON_TABLE_SIZE_MAX = 24 * 1024 };

/* A string or a table of a code object. */
struct python_text {
	__u64 address;
	__u32 size;
	__u32 width; /* of a character in bytes; 0 if it could not be read */
};

/* The note whose key is the id. The bytes of its three texts follow, in their order. */
struct python_code {
	__u64 id;
	__s32 pid, first_line;
	__u64 minor_version;
	struct python_text name, file, line_table;
};

/* Where one build keeps things: X(name) for each number. Most are offsets in a structure. */
// clang-format off
#define PYTHON_LAYOUT(X) \
	X(minor_version) X(interpreter_next) X(interpreter_threads) X(thread_next) X(thread_id) X(thread_frame) \
	X(cframe_frame) /* in 3.11 and 3.12, which have the frame one step further */ \
	X(frame_previous) X(frame_code) X(frame_position) X(frame_mark) X(frame_size) \
	X(frame_copy) X(code_copies) /* of the bytecode, in builds without a GIL; else 0 */ \
	X(object_type) X(code_first_line) X(code_constants) X(code_file) X(code_name) X(code_line_table) \
	X(code_version) X(code_bytecode) \
	X(text_length) X(bytes_data) X(string_state) X(string_kind_shift) X(ascii_data) X(compact_data)
// clang-format on

#define PYTHON_LAYOUT_MEMBER(name) __u16 name;

struct python_layout {
	PYTHON_LAYOUT(PYTHON_LAYOUT_MEMBER)
};
