#include "convert/import/script/fields.h"

#include "convert/import/script/words.h"

#include <fnmatch.h>

enum { TEMPLATE_TEXT_SIZE_MAX = 512 };

/* For the events that print their fields without names. <name> is any text, <#name> a number, and <> is skipped. */
static const struct {
	const char *event, *form;
} templates[] = {
	{"*:sched_switch",
	 "<prev_comm>:<#prev_pid> [<#prev_prio>] <prev_state> ==> <next_comm>:<#next_pid> [<#next_prio>]"},
	{"*:sched_wak*", "task <comm>:<#pid> [<#prio>] success=<#success> [<#target_cpu>]"},
	{"*:sched_wak*", "<comm>:<#pid> [<#prio>] success=<#success> CPU:<#target_cpu>"},
	{"*:sched_wak*", "<comm>:<#pid> [<#prio>]<>CPU:<#target_cpu>"},
	{"block:block_rq_i*", "<dev> <rwbs> <#bytes> (<cmd>) <#sector> + <#nr_sector> <>[<comm>]"},
	{"block:block_rq_*", "<dev> <rwbs> (<cmd>) <#sector> + <#nr_sector> <>[<#error>]"},
	{"raw_syscalls:sys_enter", "NR <#id> (<args>)"},
	{"raw_syscalls:sys_exit", "NR <#id> = <#ret>"},
	{"syscalls:sys_exit_*", "<#ret>"},
};

static struct value parse_value(struct bytes text)
{
	struct cursor in = cursor_over(text);
	bool is_negative = bytes_start_with(text, "-");
	uint64_t number;

	cursor_take(&in, is_negative);
	if (word_parse_decimal(cursor_rest(&in), &number) && (!is_negative || number <= INT64_MAX))
		return (struct value){is_negative ? VALUE_SIGNED : VALUE_UNSIGNED, is_negative ? -number : number,
				      text};
	if (!is_negative && bytes_equal(cursor_take(&in, 2), "0x") && word_is_hex(cursor_rest(&in)))
		return (struct value){VALUE_HEX, cursor_hex(&in), text};
	if (text.size >= 2 && *text.data == '"' && text.data[text.size - 1] == '"')
		text = (struct bytes){text.data + 1, text.size - 2};
	return (struct value){VALUE_TEXT, 0, text};
}

/* Each field takes the least text that lets the rest match. The budget bounds the backtracking. */
static bool match(const char *form, struct cursor in, text_fields *out, int *budget)
{
	for (; *form && *form != '<'; form++)
		if (cursor_u8(&in) != (uint8_t)*form)
			return false;
	if (!*form)
		return !in.left;
	bool is_number = form[1] == '#';
	const char *name = form + 1 + is_number, *rest = strchr(form, '>') + 1;
	size_t count = out->count;

	for (size_t size = 0; size <= in.left && --*budget > 0; size++) {
		struct cursor after = in;
		struct bytes text = cursor_take(&after, size);
		struct value value = is_number ? parse_value(text) : (struct value){VALUE_TEXT, 0, text};

		if (is_number && value.kind == VALUE_TEXT)
			continue;
		if (*name != '>')
			vector_push(out, {{(const uint8_t *)name, rest - 1 - name}, value});
		if (match(rest, after, out, budget))
			return true;
		out->count = count;
	}
	return false;
}

/* "name=value" or "name: value". Gives the name, and leaves the cursor at the value. */
static struct bytes take_name(struct cursor *in, uint8_t separator)
{
	size_t size = 0;

	while (size < in->left &&
	       (isalpha(in->next[size]) || in->next[size] == '_' || (size && isdigit(in->next[size]))))
		size++;
	if (!size || size == in->left || in->next[size] != separator ||
	    (separator == ':' && size + 1 < in->left && in->next[size + 1] != ' '))
		return (struct bytes){0};
	struct bytes name = cursor_take(in, size);

	cursor_take(in, 1);
	return name;
}

static struct bytes clean_value(struct bytes text)
{
	static const char *const endings[] = {",", "==>", "[ns]"};

	text = bytes_trim(text);
	for (size_t index = 0; index < ARRAY_LENGTH(endings); index++)
		if (bytes_take_ending(&text, endings[index]))
			text = bytes_trim(text);
	return text;
}

/* A newer kernel follows a pointer with its string, and prints a file's mode in octal. */
static struct value parse_named(struct bytes name, struct bytes text)
{
	struct cursor in = cursor_over(text);
	struct value value = parse_value(text);

	if (bytes_start_with(cursor_word(&in), "0x") && bytes_start_with(cursor_rest(&in), " \""))
		return parse_value(bytes_trim(cursor_rest(&in)));
	if (value.kind == VALUE_UNSIGNED && bytes_equal(name, "mode") && *text.data == '0') {
		value.number = 0;
		for (size_t index = 0; index < text.size; index++)
			value.number = value.number * 8 + text.data[index] - '0';
	}
	return value;
}

/* A value reaches to the next word that starts with a name. */
static bool parse_pairs(struct cursor in, uint8_t separator, text_fields *out)
{
	struct bytes name = take_name(&in, separator);
	bool has_any = name.size;

	while (name.size) {
		const uint8_t *start = in.next, *end;
		struct bytes next;

		do {
			if (bytes_start_with(cursor_rest(&in), "\"") && memchr(in.next + 1, '"', in.left - 1)) {
				cursor_take(&in, 1);
				cursor_until(&in, '"');
			}
			if (in.left && *in.next != ' ' && *in.next != '\t')
				cursor_word(&in);
			end = in.next;
			cursor_skip_blanks(&in);
			next = take_name(&in, separator);
		} while (in.left && !next.size);
		vector_push(out, {name, parse_named(name, clean_value((struct bytes){start, end - start}))});
		name = next;
	}
	return has_any;
}

/* A probe's fields follow its address, as in "(401136) n=3" or "(401136 <- 401190) result=3". */
static bool parse_probe(struct cursor in, text_fields *out)
{
	if (cursor_u8(&in) != '(')
		return false;
	struct cursor place = cursor_over(cursor_until(&in, ')'));
	uint64_t address = cursor_hex(&place);

	cursor_skip_blanks(&in);
	if (place.overrun || (in.left && !take_name(&(struct cursor){in.next, in.left}, '=').size))
		return false;
	vector_push(out, {bytes_of_string("__probe_ip"), {VALUE_HEX, address}});
	parse_pairs(in, '=', out);
	return true;
}

void text_fields_parse(const char *event, struct bytes text, text_fields *out)
{
	struct cursor in = cursor_over(text);

	if (!text.size || parse_pairs(in, '=', out) || parse_pairs(in, ':', out) || parse_probe(in, out))
		return;
	for (size_t index = 0; index < ARRAY_LENGTH(templates) && text.size <= TEMPLATE_TEXT_SIZE_MAX; index++)
		if (!fnmatch(templates[index].event, event, 0) &&
		    match(templates[index].form, in, out, &(int){8 * TEMPLATE_TEXT_SIZE_MAX}))
			return;
	vector_push(out, {bytes_of_string("trace"), {VALUE_TEXT, 0, text}});
}
