#include "convert/resolve/windows/windows_names.h"

#include "base/text.h"

enum { PARTS_MAX = 32, REMEMBERED_MAX = 10 };

static const struct special {
	const char *code, *text;
	bool is_before_class;
} specials[] = {
	{"0", "", true},
	{"1", "~", true},
	{"2", "operator new"},
	{"3", "operator delete"},
	{"4", "operator="},
	{"5", "operator>>"},
	{"6", "operator<<"},
	{"7", "operator!"},
	{"8", "operator=="},
	{"9", "operator!="},
	{"A", "operator[]"},
	{"C", "operator->"},
	{"D", "operator*"},
	{"E", "operator++"},
	{"F", "operator--"},
	{"G", "operator-"},
	{"H", "operator+"},
	{"K", "operator/"},
	{"M", "operator<"},
	{"N", "operator<="},
	{"O", "operator>"},
	{"P", "operator>="},
	{"R", "operator()"},
	{"Y", "operator+="},
	{"Z", "operator-="},
	{"_E", "`vector deleting dtor'"},
	{"_G", "`scalar deleting dtor'"},
	{"_U", "operator new[]"},
	{"_V", "operator delete[]"},
};

static const struct special *read_special(struct cursor *in)
{
	for (size_t index = 0; index < ARRAY_LENGTH(specials); index++) {
		if (bytes_start_with(cursor_rest(in), specials[index].code)) {
			cursor_take(in, strlen(specials[index].code));
			return &specials[index];
		}
	}
	cursor_take(in, SIZE_MAX);
	return NULL;
}

/* From the innermost on. A digit stands for an earlier one. */
static size_t read_parts(struct cursor *in, struct bytes *parts)
{
	struct bytes remembered[REMEMBERED_MAX];
	size_t count = 0, remembered_count = 0;

	while (in->left && !bytes_start_with(cursor_rest(in), "@") && count < PARTS_MAX) {
		struct cursor ahead = *in;
		size_t digit = (size_t)cursor_u8(&ahead) - '0';

		if (digit < remembered_count) {
			parts[count++] = remembered[digit];
			*in = ahead;
			continue;
		}
		struct bytes part = cursor_until(in, '@');

		if (bytes_start_with(part, "?A0x"))
			part = bytes_of_string("`anonymous namespace'");
		if (digit < REMEMBERED_MAX || bytes_start_with(part, "?")) {
			cursor_take(in, SIZE_MAX);
			break;
		}
		parts[count++] = part;
		if (remembered_count < REMEMBERED_MAX)
			remembered[remembered_count++] = part;
	}
	return count;
}

char *windows_name_demangle(const char *name)
{
	bool is_special = string_starts_with(name, "??");
	struct cursor in = cursor_at(bytes_of_string(name), 1 + is_special);
	const struct special *special = is_special ? read_special(&in) : NULL;
	struct bytes parts[PARTS_MAX] = {0};
	size_t count = read_parts(&in, parts);
	byte_vector out = {0};

	if (cursor_u8(&in) != '@' || (!count && (!special || special->is_before_class)))
		return NULL;
	for (size_t index = count; index-- > 0;) {
		byte_vector_append(&out, parts[index].data, parts[index].size);
		text_append_raw(&out, index || special ? "::" : "");
	}
	if (special)
		text_append_raw(&out, special->text);
	if (special && special->is_before_class)
		byte_vector_append(&out, parts[0].data, parts[0].size);
	return text_terminate(&out);
}

struct bytes windows_name_without_convention(struct bytes name)
{
	struct cursor in = cursor_over(name);
	uint8_t first = cursor_u8(&in);

	return (first == '_' || first == '@') && in.left ? cursor_until(&in, '@') : name;
}
