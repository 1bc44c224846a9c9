#include "expression/expression.h"

#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>

enum { STEP_AND = -1, STEP_OR = -2, STEP_NOT = -3, NESTING_MAX = 32, REAL_DIGITS_MAX = 15 };

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"

struct parser {
	struct expression *expression;
	const char *next;
	int depth;
};

static const struct {
	const char *sign;
	unsigned relation;
	bool is_glob;
} relations[] = {
	{"==", RELATION_EQUAL},
	{"!=", RELATION_UNEQUAL},
	{"<=", RELATION_LESS | RELATION_EQUAL},
	{">=", RELATION_GREATER | RELATION_EQUAL},
	{"!~", RELATION_UNEQUAL, true},
	{"=~", RELATION_EQUAL, true},
	{"~", RELATION_EQUAL, true},
	{"<", RELATION_LESS},
	{">", RELATION_GREATER},
	{"=", RELATION_EQUAL},
};

static bool accept(struct parser *parser, const char *sign)
{
	parser->next += strspn(parser->next, BLANKS);
	if (!string_starts_with(parser->next, sign))
		return false;
	parser->next += strlen(sign);
	return true;
}

static size_t column_of(struct parser *parser)
{
	accept(parser, "");
	return text_width((struct bytes){(const uint8_t *)parser->expression->source,
					 parser->next - parser->expression->source}) +
	       1;
}

static struct error *expected(struct parser *parser, const char *what)
{
	size_t column = column_of(parser);

	return *parser->next
		       ? error_usage("expected %s at column %zu, where it says '%.20s'", what, column, parser->next)
		       : error_usage("expected %s at column %zu, where it ends", what, column);
}

/* Decimal, 0x, or octal as in C and in the kernel's filters. */
static bool parse_number(const char *text, uint64_t *number, bool *is_negative)
{
	bool has_minus = *text == '-';
	char *end;

	errno = 0;
	*number = strtoull(text + has_minus, &end, 0);
	if (!isdigit((unsigned char)text[has_minus]) || *end || errno || (has_minus && *number > 1ULL << 63))
		return false;
	*is_negative = has_minus && *number;
	*number = has_minus ? -*number : *number;
	return true;
}

/* Only for an order, where it cannot be meant as text. */
static bool parse_real(struct comparison *comparison)
{
	bool has_minus = *comparison->text == '-';
	const char *digits = comparison->text + has_minus, *point = digits + strspn(digits, DIGITS);
	double value = strtod(comparison->text, NULL);

	if (point == digits || point - digits > REAL_DIGITS_MAX || *point != '.' ||
	    point[1 + strspn(point + 1, DIGITS)] || comparison->relation == RELATION_EQUAL ||
	    comparison->relation == RELATION_UNEQUAL)
		return false;
	int64_t whole = (int64_t)value - ((double)(int64_t)value > value);

	comparison->number = whole;
	comparison->is_negative = whole < 0;
	comparison->fraction = value - (double)whole;
	return true;
}

static char *take_word(struct parser *parser)
{
	accept(parser, "");
	size_t length = strcspn(parser->next, BLANKS "()&|=<>~\"'");

	parser->next += length;
	return memory_copy(parser->next - length, length);
}

/* Between quotes, a backslash takes the meaning from a quote or a backslash, and is otherwise itself. */
static struct error *parse_constant(struct parser *parser, struct comparison *comparison)
{
	if (!accept(parser, "\"") && !accept(parser, "'")) {
		comparison->text = take_word(parser);
		comparison->is_number = parse_number(comparison->text, &comparison->number, &comparison->is_negative) ||
					parse_real(comparison);
		if (STRING_IS_ONE_OF(comparison->text, "true", "false")) {
			comparison->is_number = true;
			comparison->number = *comparison->text == 't';
		}
		return *comparison->text ? NULL : expected(parser, "a number or a text");
	}
	char quote = parser->next[-1];
	byte_vector text = {0};

	for (; *parser->next && *parser->next != quote; parser->next++) {
		parser->next += *parser->next == '\\' && (parser->next[1] == quote || parser->next[1] == '\\');
		vector_push(&text, *parser->next);
	}
	comparison->text = text_terminate(&text);
	return accept(parser, (char[]){quote, '\0'}) ? NULL : expected(parser, "the closing quote");
}

static struct error *parse_operand(struct parser *parser, struct comparison *comparison)
{
	size_t length = 0;
	bool is_negative;

	comparison->column = column_of(parser);
	while (isalpha((unsigned char)parser->next[length]) || parser->next[length] == '_' ||
	       (length && (isdigit((unsigned char)parser->next[length]) || parser->next[length] == '.')))
		length++;
	if (!length)
		return expected(parser, "a field's name");
	comparison->name = memory_copy(parser->next, length);
	parser->next += length;
	accept(parser, "");
	comparison->has_mask = !string_starts_with(parser->next, "&&") && accept(parser, "&");
	if (!comparison->has_mask)
		return NULL;
	struct parser before = *parser;
	AUTO_FREE char *mask = take_word(parser);

	return parse_number(mask, &comparison->mask, &is_negative) ? NULL : expected(&before, "a number");
}

static bool accept_relation(struct parser *parser, struct comparison *comparison)
{
	for (size_t index = 0; index < ARRAY_LENGTH(relations); index++) {
		if (accept(parser, relations[index].sign)) {
			comparison->relation = relations[index].relation;
			comparison->is_glob = relations[index].is_glob;
			return true;
		}
	}
	return false;
}

/* A field alone, or with a mask, is true unless it is 0. */
static struct error *parse_rest_of_comparison(struct parser *parser, struct comparison *comparison)
{
	if (accept_relation(parser, comparison))
		return parse_constant(parser, comparison);
	comparison->relation = RELATION_UNEQUAL;
	comparison->is_number = true;
	return NULL;
}

static struct error *parse_alternatives(struct parser *parser);

static struct error *parse_term(struct parser *parser)
{
	struct expression *expression = parser->expression;
	size_t first = expression->comparisons.count, first_step = expression->steps.count;

	if (++parser->depth > NESTING_MAX)
		return error_usage("at column %zu it is nested more than %d deep", column_of(parser), NESTING_MAX);
	if (accept(parser, "!")) {
		TRY(parse_term(parser));
		vector_push(&expression->steps, STEP_NOT);
	} else if (accept(parser, "(")) {
		TRY(parse_alternatives(parser));
		if (!accept(parser, ")"))
			return expected(parser, "')', '&&' or '||'");
		/* As in "(op & 127) == 1". */
		if (expression->steps.count == first_step + 1 && !expression->comparisons.items[first].text)
			TRY(parse_rest_of_comparison(parser, &expression->comparisons.items[first]));
	} else {
		struct comparison *comparison = vector_slot(&expression->comparisons, first);

		TRY(parse_operand(parser, comparison));
		TRY(parse_rest_of_comparison(parser, comparison));
		vector_push(&expression->steps, (int)first);
	}
	parser->depth--;
	return NULL;
}

static struct error *parse_joined(struct parser *parser, struct error *(*parse_part)(struct parser *), const char *sign,
				  int step)
{
	TRY(parse_part(parser));
	while (accept(parser, sign)) {
		TRY(parse_part(parser));
		vector_push(&parser->expression->steps, step);
	}
	return NULL;
}

static struct error *parse_conjunction(struct parser *parser)
{
	return parse_joined(parser, parse_term, "&&", STEP_AND);
}

static struct error *parse_alternatives(struct parser *parser)
{
	return parse_joined(parser, parse_conjunction, "||", STEP_OR);
}

struct error *expression_parse(const char *source, struct expression *out)
{
	*out = (struct expression){string_copy(source)};
	struct parser parser = {out, out->source};

	if (strlen(source) > EXPRESSION_SIZE_MAX)
		return error_usage("it is longer than %d bytes", EXPRESSION_SIZE_MAX);
	TRY(parse_alternatives(&parser));
	accept(&parser, "");
	return *parser.next ? expected(&parser, "a comparison's sign, '&&' or '||'") : NULL;
}

bool expression_evaluate(const struct expression *expression, const bool *outcomes)
{
	/* Each level of nesting leaves at most two values waiting. */
	unsigned __int128 stack = 0;

	vector_for_each(step, &expression->steps) {
		if (*step == STEP_NOT)
			stack ^= 1;
		else if (*step == STEP_AND)
			stack = stack >> 1 & (stack | ~(unsigned __int128)1);
		else if (*step == STEP_OR)
			stack = stack >> 1 | (stack & 1);
		else
			stack = stack << 1 | outcomes[*step];
	}
	return stack & 1;
}

void expression_free(struct expression *expression)
{
	vector_for_each(comparison, &expression->comparisons) {
		free(comparison->name);
		free(comparison->text);
	}
	vector_free(&expression->comparisons);
	vector_free(&expression->steps);
	free(TAKE(expression->source));
}

bool comparison_suits_number(const struct comparison *comparison)
{
	return comparison->is_number && !comparison->is_glob;
}

bool comparison_suits_text(const struct comparison *comparison)
{
	return comparison->text && !comparison->has_mask &&
	       (comparison->relation == RELATION_EQUAL || comparison->relation == RELATION_UNEQUAL);
}

unsigned comparison_whole_relation(const struct comparison *comparison)
{
	if (comparison->fraction == 0)
		return comparison->relation;
	return comparison->relation & RELATION_LESS ? RELATION_LESS | RELATION_EQUAL : RELATION_GREATER;
}

bool comparison_holds_for_number(const struct comparison *comparison, uint64_t bits, bool is_signed)
{
	bool is_negative = is_signed && !comparison->has_mask && (int64_t)bits < 0;

	if (comparison->has_mask)
		bits &= comparison->mask;
	int order = COMPARE(comparison->is_negative, is_negative) ?: COMPARE(bits, comparison->number);

	return comparison_suits_number(comparison) && comparison_whole_relation(comparison) >> (order + 1) & 1;
}

bool comparison_holds_for_real(const struct comparison *comparison, struct bytes digits)
{
	AUTO_FREE char *text = memory_copy(digits.data, digits.size);
	char *end;
	double number = strtod(text, &end),
	       whole = comparison->is_negative ? (double)(int64_t)comparison->number : (double)comparison->number,
	       constant = comparison->fraction == 0 ? whole : strtod(comparison->text, NULL);

	return end > text && comparison_suits_number(comparison) && !comparison->has_mask &&
	       comparison->relation >> (COMPARE(number, constant) + 1) & 1;
}

struct bytes event_short_name(const char *name)
{
	static const char modifiers[] = "ukhpPGHSDIWebR";
	const char *colon = strchr(name, ':'), *slash = strchr(name, '/'), *last_colon = strrchr(name, ':');

	if (slash && (!colon || slash < colon)) {
		size_t length = strcspn(slash + 1, "=,/");

		/* Between the slashes is either a PMU's event or a list of terms. */
		if (length && slash[1 + length] != '=')
			return (struct bytes){(const uint8_t *)slash + 1, length};
		return (struct bytes){(const uint8_t *)name, slash - name};
	}
	if (colon && colon == last_colon && !colon[1 + strspn(colon + 1, modifiers)])
		return (struct bytes){(const uint8_t *)name, colon - name};
	return bytes_of_string(name);
}

bool comparison_holds_for_event(const struct comparison *comparison, const char *name)
{
	const char *colon = strchr(name, ':');
	int held = comparison_holds_for_text(comparison, bytes_of_string(name)) +
		   comparison_holds_for_text(comparison, bytes_of_string(colon ? colon + 1 : name)) +
		   comparison_holds_for_text(comparison, event_short_name(name));

	return comparison->relation == RELATION_EQUAL ? held > 0 : held == 3;
}

bool comparison_holds_for_text(const struct comparison *comparison, struct bytes text)
{
	if (!comparison_suits_text(comparison))
		return false;
	AUTO_FREE char *copy = memory_copy(text.data, text.size);
	bool is_equal = comparison->is_glob ? !fnmatch(comparison->text, copy, 0) : !strcmp(comparison->text, copy);

	return is_equal == (comparison->relation == RELATION_EQUAL);
}
