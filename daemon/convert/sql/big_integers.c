#include "convert/sql/big_integers.h"

#include "convert/model/number.h"

#include <ctype.h>

struct running_sum {
	__int128 integers;
	long double reals;
	int64_t count, real_count;
} __attribute__((packed)); /* SQLite aligns its memory to only 8 bytes. */

static struct number number_of_argument(sqlite3_value *argument)
{
	struct number number = {NUMBER_NONE};
	int type = sqlite3_value_type(argument);

	if (type == SQLITE_INTEGER)
		return (struct number){NUMBER_INTEGER, sqlite3_value_int64(argument)};
	if (type == SQLITE_NULL)
		return number;
	if (type == SQLITE_TEXT) {
		const uint8_t *text = sqlite3_value_text(argument);

		number = number_parse((struct bytes){text, sqlite3_value_bytes(argument)});
	}
	return number.kind ? number : (struct number){NUMBER_REAL, .real = sqlite3_value_double(argument)};
}

static void change_sum(sqlite3_context *context, sqlite3_value *argument, int sign)
{
	struct running_sum *sum = sqlite3_aggregate_context(context, sizeof(*sum));
	struct number number = number_of_argument(argument);
	__int128 integers;

	if (!sum)
		memory_exhausted();
	if (number.kind == NUMBER_NONE)
		return;
	sum->count += sign;
	if (number.kind == NUMBER_REAL) {
		sum->real_count += sign;
		sum->reals = sum->real_count ? sum->reals + sign * number.real : 0;
	} else if (__builtin_add_overflow(sum->integers, sign * number.integer, &integers)) {
		sqlite3_result_error(context, "integer overflow", -1);
	} else {
		sum->integers = integers;
	}
}

static void add_to_sum(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	change_sum(context, arguments[0], 1);
}

/* For a row that leaves a window. */
static void take_from_sum(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	change_sum(context, arguments[0], -1);
}

static void give_sum(sqlite3_context *context)
{
	const struct running_sum *sum = sqlite3_aggregate_context(context, 0);
	AUTO_VECTOR byte_vector digits = {0};

	if (!sum || !sum->count) {
		sqlite3_result_null(context);
	} else if (sum->real_count) {
		sqlite3_result_double(context, (double)(sum->reals + (long double)sum->integers));
	} else if (sum->integers >= INT64_MIN && sum->integers <= INT64_MAX) {
		sqlite3_result_int64(context, (int64_t)sum->integers);
	} else {
		text_append_integer(&digits, sum->integers);
		sqlite3_result_text(context, text_terminate(&digits), -1, SQLITE_TRANSIENT);
	}
}

/* The integer with the same lowest 64 bits, on which SQLite's bit operators and printf('%x') work. */
static void give_signed(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct number number = number_of_argument(arguments[0]);

	if (number.kind == NUMBER_INTEGER)
		sqlite3_result_int64(context, (int64_t)number.integer);
	else
		sqlite3_result_null(context);
}

/* Integers come before other texts. */
static int compare_decimals(void *context, int left_size, const void *left, int right_size, const void *right)
{
	struct number a = number_parse((struct bytes){left, left_size}),
		      b = number_parse((struct bytes){right, right_size});
	bool is_left_integer = a.kind == NUMBER_INTEGER, is_right_integer = b.kind == NUMBER_INTEGER;

	if (is_left_integer && is_right_integer)
		return COMPARE(a.integer, b.integer);
	if (is_left_integer || is_right_integer)
		return is_left_integer ? -1 : 1;
	int order = left_size && right_size ? memcmp(left, right, MIN(left_size, right_size)) : 0;

	return order ?: COMPARE(left_size, right_size);
}

int big_integers_register(sqlite3 *connection)
{
	int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
	int result = sqlite3_create_collation(connection, BIG_INTEGER_COLLATION, SQLITE_UTF8, NULL, compare_decimals);

	result = result ?: sqlite3_create_function(connection, "signed", 1, flags, NULL, give_signed, NULL, NULL);
	return result
		       ?: sqlite3_create_window_function(connection, "sum", 1, flags, NULL, add_to_sum, give_sum,
							 give_sum, take_from_sum, NULL);
}

static void check_literal(const char *word, size_t length, struct diagnostics *diagnostics)
{
	bool is_hex = !strncasecmp(word, "0x", 2);
	char *end;

	errno = 0;
	unsigned long long number = strtoull(word, &end, is_hex ? 16 : 10);

	if (!errno && end == word + length && number > INT64_MAX)
		diagnostics_warn(diagnostics,
				 "SQLite reads %.*s as a %s number; to compare a field with it, write '%llu' in quotes",
				 (int)length, word, is_hex ? "negative" : "rounded", number);
}

void big_integers_check_literals(const char *query, struct diagnostics *diagnostics)
{
	/* Whoever uses that function wants the negative numbers. */
	if (strcasestr(query, "signed("))
		return;
	for (const char *next = query; *next;) {
		const char *start = next++;

		if (strchr("'\"`", *start)) {
			next = strchrnul(next, *start);
			next += *next != '\0';
		} else if (isalnum((unsigned char)*start) || *start == '_') {
			while (isalnum((unsigned char)*next) || *next == '_' || *next == '.')
				next++;
			/* A negative number is no big integer; -2^63 is among SQLite's own. */
			if (isdigit((unsigned char)*start) && (start == query || start[-1] != '-'))
				check_literal(start, next - start, diagnostics);
		}
	}
}
