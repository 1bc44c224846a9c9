/* For files that are tables of layouts: a field is written as its type and its name, as in U32("Age", .since = 2). */
#pragma once

#include "convert/decode/layout.h"

#define FIELD(type, name, ...)          \
	{                               \
		name, type, __VA_ARGS__ \
	}
#define U8(...) FIELD(LAYOUT_U8, __VA_ARGS__)
#define U16(...) FIELD(LAYOUT_U16, __VA_ARGS__)
#define U32(...) FIELD(LAYOUT_U32, __VA_ARGS__)
#define U64(...) FIELD(LAYOUT_U64, __VA_ARGS__)
#define I8(...) FIELD(LAYOUT_I8, __VA_ARGS__)
#define I32(...) FIELD(LAYOUT_I32, __VA_ARGS__)
#define I64(...) FIELD(LAYOUT_I64, __VA_ARGS__)
#define HEX32(...) FIELD(LAYOUT_HEX32, __VA_ARGS__)
#define HEX64(...) FIELD(LAYOUT_HEX64, __VA_ARGS__)
#define BOOLEAN32(...) FIELD(LAYOUT_BOOLEAN32, __VA_ARGS__)
#define POINTER(...) FIELD(LAYOUT_POINTER, __VA_ARGS__)
#define SIZE(...) FIELD(LAYOUT_SIZE, __VA_ARGS__)
#define DOUBLE(...) FIELD(LAYOUT_DOUBLE, __VA_ARGS__)
#define FILE_TIME(...) FIELD(LAYOUT_FILE_TIME, __VA_ARGS__)
#define GUID(...) FIELD(LAYOUT_GUID, __VA_ARGS__)
#define TEXT8(...) FIELD(LAYOUT_TEXT8, __VA_ARGS__)
#define TEXT16(...) FIELD(LAYOUT_TEXT16, __VA_ARGS__)
#define PORT(...) FIELD(LAYOUT_PORT, __VA_ARGS__)
/* Arrays of this many elements, and of as many as the field with this index says. */
#define FIXED(name, length, element, ...) \
	FIELD(LAYOUT_ARRAY_FIXED, name, .count = (length), .members = LAYOUT_OF(element), __VA_ARGS__)
#define COUNTED(name, index, element) FIELD(LAYOUT_ARRAY_COUNTED, name, .count = (index), .members = LAYOUT_OF(element))
