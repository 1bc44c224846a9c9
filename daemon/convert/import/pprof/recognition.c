#include "convert/import/pprof/recognition.h"

#include "base/varint.h"
#include "convert/source/input.h"
#include "convert/source/text_input.h"

#include <sys/param.h>

enum { WIRE_VARINT = 0, WIRE_FIXED_64 = 1, WIRE_BYTES = 2, WIRE_FIXED_32 = 5 };
enum { FIELD_SAMPLE_TYPE = 1, FIELD_STRING = 6, FIELD_PERIOD_TYPE = 11 };
/* After this many messages, what does not fit is taken for damage, and not for another format. */
enum { MESSAGES_TO_BE_SURE = 3 };

/* A layout has a letter for each field number from 1 on: n is a number, b is bytes, and r is repeated numbers, which
 * may be packed into bytes. */
static const char profile_layout[] = "bbbbbbnnnnbnrnn";

/* Gives NULL for a field of the profile that is no message. */
static const char *message_layout(uint64_t number)
{
	/* Sample type, sample, mapping, location and function. */
	static const char *const layouts[] = {"nn", "rrb", "nnnnnnnnnn", "nnnbn", "nnnnn"};

	if (number == FIELD_PERIOD_TYPE)
		return layouts[0];
	return number <= ARRAY_LENGTH(layouts) ? layouts[number - 1] : NULL;
}

struct wire_field {
	uint64_t number;
	struct bytes bytes; /* as many of them as there are */
	bool is_cut;
};

/* Says whether the next field fits the layout. Numbers past its end may be those of a later version. */
static bool take_field(struct cursor *in, const char *layout, struct wire_field *out)
{
	uint64_t tag = cursor_varint(in), type = tag & 7, size = 0;

	if (type == WIRE_VARINT)
		cursor_varint(in);
	else if (type == WIRE_BYTES)
		size = cursor_varint(in);
	else if (type == WIRE_FIXED_64 || type == WIRE_FIXED_32)
		size = type == WIRE_FIXED_64 ? sizeof(uint64_t) : sizeof(uint32_t);
	else
		return false;
	*out = (struct wire_field){.number = tag >> 3, .is_cut = in->overrun || size > in->left};
	out->bytes = cursor_take(in, MIN(size, in->left));
	if (!out->number)
		return out->is_cut;
	if (out->number > strlen(layout))
		return true;
	char kind = layout[out->number - 1];

	return (type == WIRE_VARINT && kind != 'b') || (type == WIRE_BYTES && kind != 'n');
}

/* A Perfetto trace is a list of messages with the number of the sample types, so those may have no unknown field. */
static bool message_fits(const struct wire_field *message, const char *layout)
{
	struct wire_field field;

	for (struct cursor in = cursor_over(message->bytes); in.left;)
		if (!take_field(&in, layout, &field) || (field.is_cut && !message->is_cut) ||
		    (message->number == FIELD_SAMPLE_TYPE && field.number > strlen(layout)))
			return false;
	return true;
}

bool pprof_is_recognised(struct bytes start)
{
	size_t message_count = 0;
	bool has_strings = false, has_unknown_field = false;
	struct wire_field field;

	for (struct cursor in = cursor_over(start); in.left;) {
		if (!take_field(&in, profile_layout, &field))
			return message_count >= MESSAGES_TO_BE_SURE;
		if (!field.number)
			break;
		const char *layout = message_layout(field.number);
		bool is_first_string = field.number == FIELD_STRING && !has_strings;

		if ((layout && !message_fits(&field, layout)) || (is_first_string && field.bytes.size))
			return message_count >= MESSAGES_TO_BE_SURE;
		has_strings |= is_first_string;
		has_unknown_field |= field.number > strlen(profile_layout);
		/* Letters can be read as fields too, but the tags of a message's first two are no letters. */
		message_count += layout && !field.is_cut && text_count_control_bytes(field.bytes) > 0;
	}
	if (message_count && (has_strings || message_count >= MESSAGES_TO_BE_SURE))
		return true;
	/* All that there is room for may be strings, comments or one message. */
	return start.size >= INPUT_START_SIZE && !has_unknown_field && (has_strings || !text_is_plausible(start));
}
