#include "convert/import/nettrace/metadata.h"

#include "convert/decode/windows_values.h"
#include "convert/source/recording.h"

enum { NESTING_MAX = 16, TAG_FIELDS = 2, CODE_BOOLEAN = 3 };

/* The kinds of version 6's optional entries. */
enum {
	OPTION_OPCODE = 1,
	OPTION_KEYWORDS = 3,
	OPTION_MESSAGE,
	OPTION_DESCRIPTION,
	OPTION_PAIR,
	OPTION_PROVIDER_GUID,
	OPTION_LEVEL,
	OPTION_VERSION,
};

enum dialect {
	DIALECT_FIRST,	/* a type, and then its name */
	DIALECT_TAGGED, /* version 5 has added this, for arrays: a size, a name and a type */
	DIALECT_PLAIN,	/* version 6: the same, in fewer bytes */
};

struct parser {
	struct metadata_query query;
	enum dialect dialect;
	size_t field_count;
	bool is_too_deep;
	bool is_universal; /* these providers call a string one character */
};

typedef VECTOR(struct layout_field) field_vector;

/* The format gives a decimal and a date 16 bytes each, but the runtime writes a double and a FILETIME. */
static const enum layout_type types[] = {
	[1] = LAYOUT_STRUCTURE,
	[4] = LAYOUT_CHAR16,
	[5] = LAYOUT_I8,
	[6] = LAYOUT_U8,
	[7] = LAYOUT_I16,
	[8] = LAYOUT_U16,
	[9] = LAYOUT_I32,
	[10] = LAYOUT_U32,
	[11] = LAYOUT_I64,
	[12] = LAYOUT_U64,
	[13] = LAYOUT_FLOAT,
	[14] = LAYOUT_DOUBLE,
	[15] = LAYOUT_DOUBLE,
	[16] = LAYOUT_FILE_TIME,
	[17] = LAYOUT_GUID,
	[18] = LAYOUT_TEXT16,
	[19] = LAYOUT_ARRAY_PREFIXED,
	[20] = LAYOUT_VARINT,
	[21] = LAYOUT_VARUINT,
	[22] = LAYOUT_ARRAY_FIXED,
	[23] = LAYOUT_CHAR8,
	[24] = LAYOUT_ARRAY_RELATIVE,
	[25] = LAYOUT_ARRAY_ABSOLUTE,
	[26] = LAYOUT_BOOLEAN8,
};

static const struct layout_field character = {NULL, LAYOUT_CHAR8};

static const void *keep(const struct parser *parser, const void *data, size_t size)
{
	return intern_key(parser->query.store, intern(parser->query.store, data, size));
}

static const char *read_name(const struct parser *parser, struct cursor *in)
{
	AUTO_VECTOR byte_vector name = {0};

	if (parser->dialect == DIALECT_PLAIN)
		text_append(&name, nettrace_take_string(in), TEXT_PLAIN);
	else
		utf16_append(&name, utf16_take(in));
	return keep(parser, text_terminate(&name), name.count);
}

static const struct layout_field *read_table(struct parser *parser, struct cursor *in, int depth);

static bool read_type(struct parser *parser, struct cursor *in, int depth, struct layout_field *out)
{
	uint32_t code = parser->dialect == DIALECT_PLAIN ? cursor_u8(in) : cursor_u32(in);

	out->type = code < ARRAY_LENGTH(types) ? types[code] : LAYOUT_END;
	if (code == CODE_BOOLEAN)
		out->type = parser->query.boolean;
	parser->is_too_deep |= depth > NESTING_MAX;
	if (parser->is_too_deep || out->type < LAYOUT_STRUCTURE)
		return out->type && !parser->is_too_deep;
	if (out->type == LAYOUT_STRUCTURE) {
		out->members = read_table(parser, in, depth + 1);
		return out->members;
	}
	struct layout_field element = {0};

	if (parser->dialect == DIALECT_FIRST || !read_type(parser, in, depth + 1, &element))
		return false;
	out->members = keep(parser, &element, sizeof(element));
	out->count = out->type == LAYOUT_ARRAY_FIXED ? cursor_u16(in) : 0;
	return true;
}

static bool read_field(struct parser *parser, struct cursor *in, int depth, struct layout_field *out)
{
	if (++parser->field_count > RECORDING_FIELDS_MAX)
		return false;
	if (parser->dialect == DIALECT_FIRST) {
		bool is_known = read_type(parser, in, depth, out);

		out->name = read_name(parser, in);
		return is_known && !in->overrun;
	}
	struct cursor own =
		cursor_split(in, parser->dialect == DIALECT_PLAIN ? cursor_u16(in) : cursor_u32(in) - sizeof(uint32_t));

	out->name = read_name(parser, &own);
	if (!read_type(parser, &own, depth, out) || own.overrun)
		return false;
	if (parser->is_universal && out->type == LAYOUT_CHAR8)
		*out = (struct layout_field){out->name, LAYOUT_ARRAY_PREFIXED, .members = &character};
	return true;
}

/* EventSource.Write() wraps an event's fields in a structure without a name. */
static void add_field(field_vector *table, struct layout_field field)
{
	if (*field.name || field.type != LAYOUT_STRUCTURE) {
		vector_push(table, field);
		return;
	}
	for (const struct layout_field *member = field.members; member->type; member++)
		vector_push(table, *member);
}

static const struct layout_field *read_table(struct parser *parser, struct cursor *in, int depth)
{
	AUTO_VECTOR field_vector table = {0};

	for (uint32_t count = parser->dialect == DIALECT_PLAIN ? cursor_u16(in) : cursor_u32(in); count; count--) {
		struct layout_field field = {0};

		if (!read_field(parser, in, depth, &field))
			return NULL;
		add_field(&table, field);
	}
	vector_push(&table, {0});
	return in->overrun ? NULL : keep(parser, table.items, table.count * sizeof(*table.items));
}

static void read_serialized_rest(struct parser *parser, struct cursor *in, struct nettrace_metadata *out)
{
	cursor_u64(in); /* keywords */
	out->version = cursor_u32(in);
	cursor_u32(in); /* level */
	out->fields = in->left || in->overrun ? read_table(parser, in, 0)
					      : keep(parser, &(struct layout_field){0}, sizeof(struct layout_field));
	parser->dialect = DIALECT_TAGGED;
	while (out->fields && in->left) {
		uint32_t size = cursor_u32(in), tag = cursor_u8(in);
		struct cursor data = cursor_split(in, size);

		if (tag == TAG_FIELDS)
			out->fields = read_table(parser, &data, 0);
	}
}

/* Entries do not tell their size, so an unknown one hides the rest. */
static void read_options(struct cursor in, struct nettrace_metadata *out)
{
	while (in.left) {
		uint8_t kind = cursor_u8(&in);

		if (kind == OPTION_VERSION)
			out->version = cursor_u8(&in);
		else if (kind == OPTION_OPCODE || kind == OPTION_LEVEL)
			cursor_u8(&in);
		else if (kind == OPTION_KEYWORDS || kind == OPTION_PROVIDER_GUID)
			cursor_take(&in, kind == OPTION_KEYWORDS ? sizeof(uint64_t) : GUID_SIZE);
		else if (kind == OPTION_MESSAGE || kind == OPTION_DESCRIPTION || kind == OPTION_PAIR)
			nettrace_take_string(&in);
		else
			return;
		if (kind == OPTION_PAIR)
			nettrace_take_string(&in);
	}
}

struct error *nettrace_metadata_read(struct metadata_query query, struct bytes description,
				     struct nettrace_metadata *out)
{
	struct parser parser = {query, query.file_version < NETTRACE_PLAIN_VERSION ? DIALECT_FIRST : DIALECT_PLAIN};
	struct cursor in = cursor_over(description);
	const char *provider = read_name(&parser, &in);
	uint32_t id = parser.dialect == DIALECT_PLAIN ? cursor_varint(&in) : cursor_u32(&in);
	const char *name = read_name(&parser, &in);

	*out = (struct nettrace_metadata){0};
	if (in.overrun)
		return NULL;
	*out = (struct nettrace_metadata){provider, name, id};
	parser.is_universal = string_starts_with(provider, "Universal.");
	if (parser.dialect != DIALECT_PLAIN)
		read_serialized_rest(&parser, &in, out);
	else if ((out->fields = read_table(&parser, &in, 0)))
		read_options(cursor_split(&in, cursor_u16(&in)), out);
	if (parser.is_too_deep)
		return error_of_kind(ERROR_LIMIT, "one of its events has fields more than %d deep", NESTING_MAX);
	if (parser.field_count > RECORDING_FIELDS_MAX)
		return error_of_kind(ERROR_LIMIT, "one of its events has more than %d fields", RECORDING_FIELDS_MAX);
	return NULL;
}
