#include "convert/import/script/columns.h"

#include "convert/import/script/words.h"

/* Of a line's number under srccode with the bar before it, and of the label of BPF output. */
enum { SOURCE_NUMBER_WIDTH = 9, BPF_LABEL_WIDTH = 17 };

static struct bytes trim_end(struct bytes text)
{
	while (text.size && is_blank(text.data[text.size - 1]))
		text.size--;
	return text;
}

static struct bytes before(struct bytes text, const uint8_t *place)
{
	return trim_end((struct bytes){text.data, place - text.data});
}

static const uint8_t *find(struct bytes text, const char *wanted)
{
	return text.size ? memmem(text.data, text.size, wanted, strlen(wanted)) : NULL;
}

static struct bytes last_word(struct bytes text)
{
	size_t start = text.size;

	while (start && !is_blank(text.data[start - 1]))
		start--;
	return (struct bytes){text.data + start, text.size - start};
}

/* In the form, 9 is any digit, f any hexadecimal one, and $ a blank or the text's end. */
static bool starts_like(struct bytes text, const char *form)
{
	for (size_t index = 0; form[index]; index++) {
		if (index == text.size)
			return form[index] == '$';
		uint8_t byte = text.data[index];

		if (!(byte == (uint8_t)form[index] || (form[index] == '9' && isdigit(byte)) ||
		      (form[index] == 'f' && isxdigit(byte)) || (form[index] == '$' && is_blank(byte))))
			return false;
	}
	return true;
}

/* Each label ends with a colon, and those are few in a line. */
static const uint8_t *find_label(struct bytes line)
{
	static const struct {
		const char *label, *value;
	} columns[] = {{.label = " ABI", .value = "9 "},
		       {.label = " ilen", .value = " 9"},
		       {.label = " insn", .value = " ff$"},
		       {.label = " IPC", .value = " 9"},
		       {.label = " BPF output", .value = " ffff:"}};

	for (struct cursor in = cursor_over(line); in.left;) {
		struct bytes part = cursor_until(&in, ':');

		/* Times and modifiers have a colon too, but no label ends with a digit or is that short. */
		if (part.size < strlen(" ABI") || isdigit(part.data[part.size - 1]))
			continue;
		for (size_t index = 0; index < ARRAY_LENGTH(columns); index++) {
			struct bytes rest = part;

			if (bytes_take_ending(&rest, columns[index].label) &&
			    starts_like(cursor_rest(&in), columns[index].value))
				return rest.data + rest.size;
		}
	}
	return NULL;
}

/* A branch is FROM/TO/P/X/A/CYCLES, with a dash for each flag that is not set. Gives the first one's flags. */
static const uint8_t *find_branch_flags(struct bytes line)
{
	for (struct cursor in = cursor_over(line); in.left;) {
		cursor_until(&in, '/');
		struct cursor flags = in;
		uint8_t prediction = cursor_u8(&flags);

		if (prediction != 'P' && prediction != 'M' && prediction != '-')
			continue;
		/* Newer versions mark a branch that was not taken. */
		cursor_take(&flags, bytes_start_with(cursor_rest(&flags), "N"));
		struct bytes rest = cursor_rest(&flags);

		if (starts_like(rest, "/-/-/9") || starts_like(rest, "/X/-/9") || starts_like(rest, "/X/A/9") ||
		    starts_like(rest, "/-/A/9"))
			return in.next;
	}
	return NULL;
}

/* perf puts no blank before the branches of brstacksym, so the place's module is the surest end. */
static struct bytes strip_branches(struct bytes line)
{
	const uint8_t *flags = find_branch_flags(line);

	if (!flags)
		return line;
	struct bytes start = before(line, flags);
	const uint8_t *module = text_find_module(start);
	size_t depth = 0;

	for (const uint8_t *next = module; next && next < flags; next++) {
		depth += (*next == '(') - (*next == ')');
		if (*next == ')' && !depth)
			return before(line, next + 1);
	}
	/* Under a call chain, the line has nothing else, though a name in it may have blanks. */
	if (!is_blank(*line.data) && !find(start, ": "))
		return before(line, line.data);
	return before(line, last_word(start).data);
}

static bool is_page_size(struct bytes word)
{
	static const char *const sizes[] = {"N/A", "4K", "16K", "64K", "2M", "4M", "16M", "32M", "512M", "1G", "16G"};

	for (size_t index = 0; word.size <= 4 && index < ARRAY_LENGTH(sizes); index++)
		if (bytes_equal(word, sizes[index]))
			return true;
	return false;
}

/* The width of the hexadecimal number at the end, with the blanks before it; or 0. */
static size_t last_number_width(struct bytes text)
{
	struct bytes word = last_word(text);

	return word_is_hex(word) ? text.size - before(text, word.data).size : 0;
}

struct bytes columns_strip_trailing(struct bytes line)
{
	const uint8_t *label = find_label(line);

	line = strip_branches(label ? before(line, label) : trim_end(line));
	for (int count = 0; count < 2 && is_page_size(last_word(line)) && last_word(line).size < line.size; count++) {
		struct bytes rest = before(line, last_word(line).data);

		/* It is the value of a tracepoint's field. */
		if (rest.size && rest.data[rest.size - 1] == ':')
			break;
		line = rest;
	}
	/* A frame's address has a blank before its padding, and a physical address has none. */
	if (last_number_width(line) == ADDRESS_WIDTH && last_word(line).size < ADDRESS_WIDTH)
		line = before(line, last_word(line).data);
	return line;
}

struct bytes columns_strip_leading(struct bytes text)
{
	const uint8_t *data_source = find(text, " |OP ");

	text = data_source ? before(text, data_source) : trim_end(text);
	while (last_number_width(text) >= ADDRESS_WIDTH && last_word(text).size + 1 < ADDRESS_WIDTH)
		text = before(text, last_word(text).data);
	return text;
}

static bool is_source_code(struct bytes line)
{
	size_t size = 1;

	if (!starts_like(line, "|9"))
		return false;
	while (size < line.size && isdigit(line.data[size]))
		size++;
	while (size < line.size && line.data[size] == ' ')
		size++;
	return size == line.size || size > SOURCE_NUMBER_WIDTH;
}

/* Under brstackinsn: an instruction, the symbol above it, or perf's complaint about the code. */
static bool is_disassembly(struct bytes line)
{
	static const char *const forms[] = {
		"\tffffffffffffffff\t", "\tffffffffffffffff:", "\t\t",	   "\tmismatch of LBR",
		"\t... not reaching",	"\tcannot ",	       "\tblock ", "\tbrstack does not"};
	struct cursor in = cursor_over(line);

	if (*line.data != '\t')
		return false;
	for (size_t index = 0; index < ARRAY_LENGTH(forms); index++)
		if (starts_like(line, forms[index]))
			return true;
	return !word_is_hex(cursor_word(&in)) && (bytes_take_ending(&line, ":") || find(line, ":\t"));
}

static bool is_bpf_output(struct bytes line)
{
	struct bytes text = bytes_trim(line);

	return bytes_start_with(text, "BPF string: ") ||
	       (text.data - line.data >= BPF_LABEL_WIDTH && starts_like(text, "ffff: ff"));
}

static bool is_metric(struct bytes line)
{
	struct cursor in = cursor_over(line);

	cursor_until(&in, '\t');
	return bytes_start_with(cursor_rest(&in), "metric: ");
}

bool columns_fill_line(struct bytes line)
{
	return is_source_code(line) || is_disassembly(line) || is_bpf_output(line) || is_metric(line);
}
