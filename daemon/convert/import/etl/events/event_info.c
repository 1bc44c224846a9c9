/* TRACE_EVENT_INFO, of tdh.h. */
#include "convert/import/etl/events/descriptions.h"

#include "convert/model/lines.h"

enum { SOURCE_MANIFEST };
enum { IS_STRUCTURE = 1, LENGTH_IS_FIELD = 2, COUNT_IS_FIELD = 4, COUNT_IS_FIXED = 0x20 };
enum { FORMAT_PORT = 22, FORMAT_IPV4 = 23, FORMAT_IPV6 = 24 };
enum { IN_CLASSIC_SIZED_TEXT16 = 300, IN_CHAR16 = 306, IN_CHAR8, IN_SIZE, IN_TOKEN_SID = 310, IPV6_SIZE = 16 };

/* Names are offsets. */
struct event_info {
	uint8_t provider[GUID_SIZE], classic_provider[GUID_SIZE];
	uint16_t id;
	uint8_t version, channel, level, opcode;
	uint16_t task;
	uint64_t keywords;
	uint32_t source, provider_name, level_name, channel_name, keywords_name, task_name, opcode_name;
	uint32_t others[6];
	uint32_t property_count, outermost_count, flags;
};

struct property {
	uint32_t flags, name;
	uint16_t encoding, format; /* of a structure: its first member, and their number */
	uint32_t map_name;
	uint16_t count, length;
	uint32_t tags;
};

static const char *keep_name(struct etl_descriptions *all, struct bytes info, uint32_t offset)
{
	struct cursor in = cursor_at(info, offset ?: SIZE_MAX);
	struct cursor name = cursor_split(&in, MIN(in.left, DESCRIPTION_NAME_SIZE_MAX));
	AUTO_VECTOR byte_vector text = {0};

	utf16_append(&text, utf16_take(&name));
	return etl_descriptions_keep_name(all, bytes_trim(vector_bytes(&text)));
}

static enum layout_type type_of(const struct property *property)
{
	switch (property->encoding) {
	case IN_TEXT16:
		return property->length || property->flags & LENGTH_IS_FIELD ? LAYOUT_CHAR16 : LAYOUT_TEXT16;
	case IN_TEXT8:
		return property->length || property->flags & LENGTH_IS_FIELD ? LAYOUT_CHAR8 : LAYOUT_TEXT8;
	case IN_U16:
		return property->format == FORMAT_PORT ? LAYOUT_PORT : LAYOUT_U16;
	case IN_U32:
		return property->format == FORMAT_IPV4 ? LAYOUT_IPV4 : LAYOUT_U32;
	case IN_BINARY:
		return property->format == FORMAT_IPV6 && !(property->flags & LENGTH_IS_FIELD) &&
				       (!property->length || property->length == IPV6_SIZE)
			       ? LAYOUT_IPV6
			       : LAYOUT_U8;
	case IN_CLASSIC_SIZED_TEXT16:
		return LAYOUT_SIZED_TEXT16;
	case IN_CHAR16:
		return LAYOUT_CHAR16;
	case IN_CHAR8:
		return LAYOUT_CHAR8;
	case IN_SIZE:
		return LAYOUT_SIZE;
	case IN_TOKEN_SID:
		return LAYOUT_TOKEN_SID;
	default:
		return etl_type_of_encoding(property->encoding);
	}
}

/* The number is a count, or the place of an earlier property of the same table, which begins at `first`. */
static bool repeat(struct etl_descriptions *all, struct layout_field *field, bool is_field, uint16_t number,
		   size_t first)
{
	if (is_field && (number < first || number - first >= LAYOUT_COUNTS_MAX))
		return false;
	return etl_descriptions_make_array(all, field, is_field ? LAYOUT_ARRAY_COUNTED : LAYOUT_ARRAY_FIXED,
					   is_field ? number - first : number);
}

static struct layout_field *read_table(struct etl_descriptions *all, struct bytes info, size_t first, size_t count,
				       int depth);

static bool read_value(struct etl_descriptions *all, const struct property *property, size_t first,
		       struct layout_field *out)
{
	out->type = type_of(property);
	if (property->encoding == IN_SIZED_TEXT8)
		return etl_descriptions_make_array(all, out, LAYOUT_ARRAY_PREFIXED, 0);
	if (property->encoding == IN_BINARY
		    ? out->type == LAYOUT_U8
		    : property->encoding <= IN_TEXT8 && (out->type == LAYOUT_CHAR8 || out->type == LAYOUT_CHAR16))
		return repeat(all, out, property->flags & LENGTH_IS_FIELD, property->length, first);
	return out->type != LAYOUT_END;
}

static bool read_property(struct etl_descriptions *all, struct bytes info, size_t first, size_t place, int depth,
			  struct layout_field *out)
{
	struct cursor in = cursor_at(info, sizeof(struct event_info) + place * sizeof(struct property));
	struct property property;

	if (!cursor_read(&in, &property, sizeof(property)))
		return false;
	*out = (struct layout_field){keep_name(all, info, property.name), LAYOUT_STRUCTURE};
	if (property.flags & IS_STRUCTURE)
		out->members = read_table(all, info, property.encoding, property.format, depth + 1);
	if (property.flags & IS_STRUCTURE ? !out->members : !read_value(all, &property, first, out))
		return false;
	if (property.flags & (COUNT_IS_FIELD | COUNT_IS_FIXED) || property.count > 1)
		return repeat(all, out, property.flags & COUNT_IS_FIELD, property.count, first);
	return true;
}

/* From an outermost property that cannot be read on, the payload stays bytes. */
static struct layout_field *read_table(struct etl_descriptions *all, struct bytes info, size_t first, size_t count,
				       int depth)
{
	struct layout_field *table = depth <= DESCRIPTION_DEPTH_MAX ? etl_descriptions_new_table(all, count) : NULL;

	for (size_t index = 0; table && index < count; index++) {
		if (read_property(all, info, first, first + index, depth, &table[index]))
			continue;
		table[index] = (struct layout_field){"payload", LAYOUT_REST};
		return depth ? NULL : table;
	}
	return table;
}

static struct event_info read_header(struct bytes info)
{
	struct cursor in = cursor_over(info);
	struct event_info header;

	cursor_read(&in, &header, sizeof(header));
	return header;
}

struct etl_key etl_event_info_key(struct bytes info)
{
	struct event_info header = read_header(info);
	bool is_classic = header.source != SOURCE_MANIFEST;
	struct etl_key key = {.id = is_classic ? header.opcode : header.id,
			      header.version,
			      is_classic ? FAMILY_CLASSIC : FAMILY_MANIFEST};

	memcpy(key.provider, is_classic ? header.classic_provider : header.provider, GUID_SIZE);
	return key;
}

struct etl_description etl_describe_event_info(struct etl_descriptions *all, struct bytes info)
{
	struct event_info header = read_header(info);
	const char *task = keep_name(all, info, header.task_name);
	const char *opcode =
		keep_name(all, info, header.opcode || header.source != SOURCE_MANIFEST ? header.opcode_name : 0);
	AUTO_FREE char *event = string_format("%s%s%s", task, *task && *opcode ? "/" : "",
					      opcode + (string_starts_with(opcode, "win:") ? strlen("win:") : 0));

	all->event_start = all->field_count;
	return (struct etl_description){keep_name(all, info, header.provider_name),
					etl_descriptions_keep_name(all, bytes_of_string(*task ? event : "")),
					read_table(all, info, 0, header.outermost_count, 0)};
}
