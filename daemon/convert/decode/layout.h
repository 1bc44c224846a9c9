/* Little-endian payloads whose fields follow one another without padding, read by a table that describes them. */
#pragma once

#include "base/varint.h"
#include "convert/model/value_list.h"

enum layout_type {
	LAYOUT_END, /* of a table */
	LAYOUT_U8,
	LAYOUT_U16,
	LAYOUT_U32,
	LAYOUT_U64,
	LAYOUT_I8,
	LAYOUT_I16,
	LAYOUT_I32,
	LAYOUT_I64,
	LAYOUT_HEX32,
	LAYOUT_HEX64,
	LAYOUT_BOOLEAN8,
	LAYOUT_BOOLEAN32,
	LAYOUT_POINTER,
	LAYOUT_SIZE, /* a number as wide as a pointer */
	LAYOUT_VARUINT,
	LAYOUT_VARINT,
	LAYOUT_FLOAT,
	LAYOUT_DOUBLE,
	LAYOUT_FILE_TIME, /* a number, which means a date */
	LAYOUT_GUID,
	LAYOUT_CHAR8, /* an array of either is one text */
	LAYOUT_CHAR16,
	LAYOUT_TEXT8, /* these two end with a NUL */
	LAYOUT_TEXT16,
	LAYOUT_REST, /* all further bytes, as text like "48 6f" */
	LAYOUT_SYSTEM_TIME,
	LAYOUT_PORT, /* these three are big-endian */
	LAYOUT_IPV4,
	LAYOUT_IPV6,
	LAYOUT_SID,
	LAYOUT_TOKEN_SID,    /* behind two pointers; or 32 bits of zeroes alone */
	LAYOUT_SIZED_TEXT16, /* these two have their size in bytes in 16 bits in front */
	LAYOUT_SIZED_BYTES,
	LAYOUT_STRUCTURE,
	/* Arrays, by what tells their length. */
	LAYOUT_ARRAY_FIXED,    /* `count` */
	LAYOUT_ARRAY_COUNTED,  /* the field with the index `count`, among the first LAYOUT_COUNTS_MAX of its table */
	LAYOUT_ARRAY_PREFIXED, /* 16 bits in front */
	LAYOUT_ARRAY_RELATIVE, /* 16 bits each of an offset, from behind them, and of a size in bytes */
	LAYOUT_ARRAY_ABSOLUTE, /* likewise, from the payload's start */
	LAYOUT_ARRAY_REST,     /* the payload's end */
};

enum { LAYOUT_COUNTS_MAX = 16 };

/* A list of them ends with one that has no name. */
struct layout_constant {
	uint32_t value;
	const char *name;
};

struct layout_field {
	const char *name; /* NULL for one that is only passed over, and for an array's element */
	enum layout_type type;
	uint8_t since, before; /* the versions that have it; `before` is 0 if it has stayed */
	uint16_t count;
	const struct layout_field *members; /* a structure's table, or an array's one element */
	const struct layout_constant *constants, *flags;
};

#define LAYOUT_TABLE(...) ((const struct layout_field[]){__VA_ARGS__, {0}})
/* For `members`: the element of an array. */
#define LAYOUT_OF(type) (&(const struct layout_field){NULL, type})
#define LAYOUT_OF_STRUCTURE(...) \
	(&(const struct layout_field){NULL, LAYOUT_STRUCTURE, .members = LAYOUT_TABLE(__VA_ARGS__)})

struct layout {
	const struct layout_field *fields;
	uint32_t version;
	uint8_t pointer_size;
};

/* Adds a value for each named field of the version, null from where the bytes end, and says whether they sufficed.
 * Without a list it only passes over them, which is faster. */
bool layout_read(const struct layout *layout, struct cursor *in, struct value_list *out);
/* Where every payload has that field or, without a name, its end. SIZE_MAX if it is missing, or behind a text, a
 * structure or an array. */
size_t layout_fixed_offset(const struct layout *layout, const char *name);
/* Empties the list, and leaves the payload's values in it, with their bytes. */
void layout_decode(const struct layout *layout, struct bytes payload, struct value_list *out);
/* Of such a list. A field that the layout lacks is null, with no bytes. */
struct value layout_value(const struct layout *layout, const struct value_list *values, const char *name);
/* Adds the fields of those values to a schema that has none. Its events then carry their bytes as they are, which are
 * decoded only when a field is asked for. The table must last as long as events flow. */
void layout_attach(const struct layout *layout, struct schema *schema);
/* What it has made the schema's read_field. */
struct value layout_read_field(const struct schema *schema, const struct event *event, uint32_t field);
