/* TraceLogging's metadata, as TraceLoggingProvider.h writes it. */
#include "convert/import/etl/events/descriptions.h"

enum { HAS_MORE = 0x80, ENCODING_MASK = 0x1f, COUNT_IS_FIXED = 0x20, COUNT_IS_IN_FRONT = 0x40, IS_CUSTOM = 0x60 };
enum { FORMAT_TEXT = 2, FORMAT_BOOLEAN = 3, FORMAT_PORT = 7, FORMAT_IPV4 = 8 };

struct described_field {
	struct bytes name;
	uint8_t encoding, counting, format;
	uint16_t count;
};

static void skip_tags(struct cursor *in)
{
	while (cursor_u8(in) & HAS_MORE)
		continue;
}

static struct described_field read_field(struct cursor *in)
{
	struct described_field field = {cursor_until(in, '\0')};
	uint8_t first = cursor_u8(in), second = first & HAS_MORE ? cursor_u8(in) : 0;

	if (second & HAS_MORE)
		skip_tags(in);
	field.encoding = first & ENCODING_MASK;
	field.counting = first & IS_CUSTOM;
	field.format = second & ~HAS_MORE;
	field.count = field.counting & COUNT_IS_FIXED ? cursor_u16(in) : 0;
	if (field.counting == IS_CUSTOM) {
		cursor_take(in, field.count);
		field = (struct described_field){field.name, IN_BINARY};
	}
	return field;
}

/* A structure's members follow it. */
static size_t count_outermost(struct cursor in)
{
	size_t count = 0;

	for (size_t members_left = 0; in.left;) {
		struct described_field field = read_field(&in);

		count += !members_left;
		members_left += (field.encoding == IN_STRUCTURE ? field.format : 0) - (members_left > 0);
	}
	return count;
}

static enum layout_type type_of(struct described_field field)
{
	if (field.encoding == IN_U8 && (field.format == FORMAT_TEXT || field.format == FORMAT_BOOLEAN))
		return field.format == FORMAT_TEXT ? LAYOUT_CHAR8 : LAYOUT_BOOLEAN8;
	if (field.encoding == IN_U16 && (field.format == FORMAT_TEXT || field.format == FORMAT_PORT))
		return field.format == FORMAT_TEXT ? LAYOUT_CHAR16 : LAYOUT_PORT;
	if (field.encoding == IN_U32 && field.format == FORMAT_IPV4)
		return LAYOUT_IPV4;
	return field.encoding == IN_STRUCTURE ? LAYOUT_STRUCTURE : etl_type_of_encoding(field.encoding);
}

static struct layout_field *read_table(struct etl_descriptions *all, struct cursor *in, size_t count, int depth)
{
	struct layout_field *table = depth <= DESCRIPTION_DEPTH_MAX ? etl_descriptions_new_table(all, count) : NULL;

	for (struct layout_field *out = table; out && out < table + count; out++) {
		struct described_field field = read_field(in);

		*out = (struct layout_field){etl_descriptions_keep_name(all, field.name), type_of(field)};
		if (out->type == LAYOUT_STRUCTURE)
			out->members = read_table(all, in, field.format, depth + 1);
		if (in->overrun || !out->type || (out->type == LAYOUT_STRUCTURE && !out->members))
			return NULL;
		if (field.encoding == IN_SIZED_TEXT8 &&
		    !etl_descriptions_make_array(all, out, LAYOUT_ARRAY_PREFIXED, 0))
			return NULL;
		if (field.counting &&
		    !etl_descriptions_make_array(
			    all, out, field.counting == COUNT_IS_IN_FRONT ? LAYOUT_ARRAY_PREFIXED : LAYOUT_ARRAY_FIXED,
			    field.count))
			return NULL;
	}
	return table;
}

/* Both start with their size, which includes itself. */
static struct cursor open_sized(struct bytes bytes)
{
	struct cursor in = cursor_over(bytes);

	return cursor_split(&in, cursor_u16(&in) - sizeof(uint16_t));
}

struct etl_description etl_describe_trace_logging(struct etl_descriptions *all, struct bytes metadata,
						  struct bytes provider_traits)
{
	struct cursor in = open_sized(metadata), traits = open_sized(provider_traits);
	struct etl_description description = {etl_descriptions_keep_name(all, cursor_until(&traits, '\0'))};

	skip_tags(&in);
	description.event = etl_descriptions_keep_name(all, cursor_until(&in, '\0'));
	all->event_start = all->field_count;
	description.fields = in.overrun ? NULL : read_table(all, &in, count_outermost(in), 0);
	return description;
}
