/* One value of a layout that is neither a structure nor an array. */
#pragma once

#include "convert/decode/layout.h"

enum value_kind layout_type_kind(enum layout_type type);
/* In bytes, or 0 where that varies. */
size_t layout_type_size(enum layout_type type, uint8_t pointer_size);
/* Appends the value's text, or what its number means, unless `text` is NULL. The result's bytes are left unset. */
struct value layout_read_value(const struct layout_field *field, uint8_t pointer_size, struct cursor *in,
			       byte_vector *text);
