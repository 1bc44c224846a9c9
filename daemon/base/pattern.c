#include "base/pattern.h"

#include "base/text.h"

#include <ctype.h>

/* RE2 has the same limit on repeats, which also holds for the product of nested ones. */
enum { ASCII_COUNT = 128, REPEATS_MAX = 1000, DEPTH_MAX = 100 };

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define ANY_BEYOND_ASCII "[\xc2-\xdf].|[\xe0-\xef]..|[\xf0-\xf4]..."

struct flags {
	bool ignores_case, dot_takes_newline;
};

struct parser {
	const char *next;
	bool is_quoting; /* between \Q and \E */
	unsigned depth;
	byte_vector out;
};

struct character_set {
	bool has[ASCII_COUNT];
	bool has_all_others; /* those beyond ASCII */
};

static bool take(struct parser *parser, const char *text)
{
	bool is_there = string_starts_with(parser->next, text);

	parser->next += is_there ? strlen(text) : 0;
	return is_there;
}

static void set_add(struct character_set *set, int character, struct flags flags)
{
	set->has[character] = true;
	if (flags.ignores_case && isalpha(character))
		set->has[character ^ ('a' ^ 'A')] = true;
}

static void set_merge(struct character_set *set, const struct character_set *other, bool is_negated)
{
	for (int character = 0; character < ASCII_COUNT; character++)
		set->has[character] |= other->has[character] != is_negated;
	set->has_all_others |= other->has_all_others != is_negated;
}

static void append_set(byte_vector *out, const struct character_set *set)
{
	text_append_raw(out, "([");
	size_t start = out->count;

	for (int character = 1; character < ASCII_COUNT; character++)
		if (set->has[character])
			text_append_format(out, strchr("[]^-", character) ? "[.%c.]" : "%c", character);
	/* A list cannot be empty, and this byte is in no valid text. */
	text_append_raw(out, out->count == start ? "\xff]" : "]");
	text_append_raw(out, set->has_all_others ? "|" ANY_BEYOND_ASCII ")" : ")");
}

static int is_word_character(int character)
{
	return isalnum(character) || character == '_';
}

/* Unlike [:space:], \s lacks the vertical tab. */
static int is_perl_space(int character)
{
	return isspace(character) && character != '\v';
}

/* Says whether a class such as \d or [:alpha:] came next. */
static bool take_named_class(struct parser *parser, struct flags flags, bool is_in_list, struct character_set *set)
{
	static const struct {
		const char *name, *negation;
		int (*has)(int character);
	} classes[] = {
#define POSIX_CLASS(name, has) {"[:" name ":]", "[:^" name ":]", has}
		{"\\d", "\\D", isdigit},	   {"\\s", "\\S", is_perl_space},
		{"\\w", "\\W", is_word_character}, POSIX_CLASS("alnum", isalnum),
		POSIX_CLASS("alpha", isalpha),	   POSIX_CLASS("ascii", isascii),
		POSIX_CLASS("blank", isblank),	   POSIX_CLASS("cntrl", iscntrl),
		POSIX_CLASS("digit", isdigit),	   POSIX_CLASS("graph", isgraph),
		POSIX_CLASS("lower", islower),	   POSIX_CLASS("print", isprint),
		POSIX_CLASS("punct", ispunct),	   POSIX_CLASS("space", isspace),
		POSIX_CLASS("upper", isupper),	   POSIX_CLASS("word", is_word_character),
		POSIX_CLASS("xdigit", isxdigit),
	};

	if (*parser->next == '[' && !is_in_list)
		return false;
	for (size_t index = 0; index < ARRAY_LENGTH(classes); index++) {
		bool is_negated = take(parser, classes[index].negation);
		struct character_set members = {0};

		if (!is_negated && !take(parser, classes[index].name))
			continue;
		for (int character = 0; character < ASCII_COUNT; character++)
			if (classes[index].has(character))
				set_add(&members, character, flags);
		set_merge(set, &members, is_negated);
		return true;
	}
	return false;
}

static struct error *take_escape(struct parser *parser, int *out)
{
	static const char letters[] = "afnrtv", meanings[] = "\a\f\n\r\t\v";
	char letter = *parser->next;

	if (!letter)
		return error_usage("it ends with a backslash");
	parser->next++;
	if (ispunct((unsigned char)letter) || letter == ' ' || strchr(letters, letter)) {
		*out = strchr(letters, letter) ? meanings[strchr(letters, letter) - letters] : letter;
		return NULL;
	}
	if (letter != 'x' || strspn(parser->next, HEX_DIGITS) < 2 || *parser->next > '7')
		return error_usage("\\%c is not supported here; write the characters themselves",
				   isgraph((unsigned char)letter) ? letter : '?');
	*out = (int)strtol((char[]){parser->next[0], parser->next[1], '\0'}, NULL, 16);
	parser->next += 2;
	return NULL;
}

static struct error *take_listed_character(struct parser *parser, int *out)
{
	*out = (unsigned char)*parser->next;
	if (!*out)
		return error_usage("a [ has no ]");
	if (*out >= ASCII_COUNT)
		return error_usage("only ASCII characters are supported between [ and ]; write others as (a|b)");
	parser->next++;
	return *out == '\\' ? take_escape(parser, out) : NULL;
}

static struct error *parse_list(struct parser *parser, struct flags flags, struct character_set *out)
{
	bool is_negated = take(parser, "^");
	struct character_set members = {0};

	do {
		int first, last;

		if (take_named_class(parser, flags, true, &members))
			continue;
		if (string_starts_with(parser->next, "[:") && strstr(parser->next + 2, ":]"))
			return error_usage("it has an unknown class after [:");
		TRY(take_listed_character(parser, &first));
		last = first;
		if (!string_starts_with(parser->next, "-]") && take(parser, "-"))
			TRY(take_listed_character(parser, &last));
		if (last < first)
			return error_usage("a range of characters runs backwards");
		for (; first <= last; first++)
			set_add(&members, first, flags);
	} while (!take(parser, "]"));
	set_merge(out, &members, is_negated);
	return NULL;
}

static struct error *parse_literal(struct parser *parser, struct flags flags)
{
	const char *start = parser->next++;
	int character = (unsigned char)*start;

	if (character >= ASCII_COUNT) {
		while ((*parser->next & 0xc0) == 0x80)
			parser->next++;
		text_append_format(&parser->out, "(%.*s)", (int)(parser->next - start), start);
		return flags.ignores_case ? error_usage("(?i) is supported only for ASCII letters") : NULL;
	}
	if (character == '\\' && !parser->is_quoting)
		TRY(take_escape(parser, &character));
	if (!character)
		text_append_raw(&parser->out, "\xff");
	else if (flags.ignores_case && isalpha(character))
		text_append_format(&parser->out, "[%c%c]", tolower(character), toupper(character));
	else
		text_append_format(&parser->out, strchr("\\.[()*+?{|^$", character) ? "\\%c" : "%c", character);
	return NULL;
}

/* Reads up to the colon or the parenthesis after the letters. U changes only how much a match covers. */
static struct error *parse_flags(struct parser *parser, struct flags *flags)
{
	const char *start = parser->next;

	for (bool is_on = true; *parser->next && strchr("isU-", *parser->next); parser->next++) {
		is_on &= *parser->next != '-';
		if (*parser->next == 'i')
			flags->ignores_case = is_on;
		if (*parser->next == 's')
			flags->dot_takes_newline = is_on;
	}
	if (*parser->next == ':' || (*parser->next == ')' && parser->next > start))
		return NULL;
	return error_usage("after (? only a colon, a group's name and the flags i, s and U are supported");
}

static struct error *parse_alternatives(struct parser *parser, struct flags flags, unsigned *repeats);

/* Flags that stand alone, as in (?i), hold for the rest of the enclosing group, and add nothing to the result. */
static struct error *parse_group(struct parser *parser, struct flags *flags, unsigned *repeats)
{
	struct flags inner = *flags;

	if (take(parser, "?P<") || take(parser, "?<")) {
		while (is_word_character((unsigned char)*parser->next))
			parser->next++;
		if (!take(parser, ">"))
			return error_usage("a group's name must end with >, and looking behind is not supported");
	} else if (take(parser, "?")) {
		TRY(parse_flags(parser, &inner));
		if (*parser->next++ == ')') {
			*flags = inner;
			return NULL;
		}
	}
	if (++parser->depth > DEPTH_MAX)
		return error_usage("it has more than %d groups inside each other", DEPTH_MAX);
	vector_push(&parser->out, '(');
	TRY(parse_alternatives(parser, inner, repeats));
	vector_push(&parser->out, ')');
	parser->depth--;
	return take(parser, ")") ? NULL : error_usage("a ( has no ); write \\( for the character");
}

static struct error *parse_atom(struct parser *parser, struct flags *flags, unsigned *repeats)
{
	/* \B is not among them, since the C library would find it between the bytes of one character. */
	static const char *const anchors[][2] = {
		{"^", "(\\`)"}, {"\\A", "(\\`)"}, {"$", "(\\')"}, {"\\z", "(\\')"}, {"\\b", "(\\b)"}};
	struct character_set set = {0};

	if (parser->is_quoting)
		return parse_literal(parser, *flags);
	if (take(parser, "("))
		return parse_group(parser, flags, repeats);
	for (size_t index = 0; index < ARRAY_LENGTH(anchors); index++) {
		if (take(parser, anchors[index][0])) {
			text_append_raw(&parser->out, anchors[index][1]);
			return NULL;
		}
	}
	if (take(parser, "."))
		set_merge(&set, &(struct character_set){.has['\n'] = !flags->dot_takes_newline}, true);
	else if (take(parser, "["))
		TRY(parse_list(parser, *flags, &set));
	else if (!take_named_class(parser, *flags, false, &set))
		return parse_literal(parser, *flags);
	append_set(&parser->out, &set);
	return NULL;
}

/* RE2 takes no number with a leading zero. */
static size_t number_length(const char *text)
{
	return *text == '0' ? 1 : strspn(text, DIGITS);
}

/* The length of the *, +, ? or {2,5} that comes next; or 0, as for a brace that is only a character. */
static size_t repeat_length(const struct parser *parser)
{
	const char *text = parser->next;

	if (parser->is_quoting || !*text)
		return 0;
	if (*text != '{')
		return strchr("*+?", *text) != NULL;
	size_t length = 1 + number_length(text + 1);

	if (length > 1 && text[length] == ',')
		length += 1 + number_length(text + length + 1);
	return length > 1 && text[length] == '}' ? length + 1 : 0;
}

static struct error *parse_repeat(struct parser *parser, unsigned *repeats)
{
	size_t length = repeat_length(parser);

	if (!length)
		return NULL;
	if (*parser->next == '{') {
		char *end;
		unsigned long least = strtoul(parser->next + 1, &end, 10);
		unsigned long most = *end == ',' ? strtoul(end + 1, NULL, 10) : 0;

		if (MAX(least, most) > REPEATS_MAX / *repeats)
			return error_usage("it repeats something more than %d times", REPEATS_MAX);
		*repeats *= MAX(least, most) ?: 1;
	}
	byte_vector_append(&parser->out, parser->next, length);
	parser->next += length;
	/* Whether a repeat is greedy does not change whether there is a match. */
	take(parser, "?");
	return NULL;
}

/* Raises `repeats` to the most times that any part is repeated by counts. */
static struct error *parse_alternatives(struct parser *parser, struct flags flags, unsigned *repeats)
{
	while (*parser->next && (parser->is_quoting || *parser->next != ')')) {
		size_t start = parser->out.count;
		unsigned own_repeats = 1;

		if (!parser->is_quoting && take(parser, "|")) {
			vector_push(&parser->out, '|');
			continue;
		}
		if (take(parser, parser->is_quoting ? "\\E" : "\\Q")) {
			parser->is_quoting = !parser->is_quoting;
			continue;
		}
		if (repeat_length(parser))
			return error_usage("%c has nothing to repeat; write .* for any text, or \\%c for the character",
					   *parser->next, *parser->next);
		TRY(parse_atom(parser, &flags, &own_repeats));
		parser->is_quoting = parser->is_quoting && !take(parser, "\\E");
		if (parser->out.count > start)
			TRY(parse_repeat(parser, &own_repeats));
		*repeats = MAX(*repeats, own_repeats);
	}
	return NULL;
}

struct error *pattern_compile(const char *text, regex_t *out)
{
	struct parser parser = {.next = text};
	struct error *error = parse_alternatives(&parser, (struct flags){0}, &(unsigned){1});
	AUTO_FREE char *rewritten = text_terminate(&parser.out);

	if (!error && *parser.next)
		error = error_usage("a ) has no (; write \\) for the character");
	int code = error ? 0 : regcomp(out, rewritten, REG_EXTENDED | REG_NOSUB);

	if (code) {
		char problem[128];

		regerror(code, out, problem, sizeof(problem));
		error = error_usage("%s", problem);
	}
	return error ? error_wrap(error, "'%s' cannot be used as a regular expression", text) : NULL;
}
