#include "expression/names.h"
#include "unit.h"

static struct known_field known[] = {
	{"e", "a", NAME_NUMBER}, {"e", "big", NAME_NUMBER}, {"e", "s", NAME_TEXT}, {"e", "list", NAME_OTHER}};
static const known_fields fields = {known, ARRAY_LENGTH(known)};

/* a is -2 and signed, big is 2^64 - 2 and unsigned, and s is 'x "y"'. */
static bool holds(const char *text)
{
	CLEANUP(expression_free) struct expression expression = {0};
	bool outcomes[8];

	assert_succeeds(expression_parse_for(text, &fields, &expression));
	for (size_t index = 0; index < expression.comparisons.count; index++) {
		const struct comparison *comparison = &expression.comparisons.items[index];

		outcomes[index] =
			name_is_field(comparison->name, "s")
				? comparison_holds_for_text(comparison, bytes_of_string("x \"y\""))
				: comparison_holds_for_number(comparison, -2, name_is_field(comparison->name, "a"));
	}
	return expression_evaluate(&expression, outcomes);
}

static void expressions_mean_what_they_do_in_arithmetic_and_in_c(void **state)
{
	static const char *const truths[] = {
		"a == -2",
		"a<0",
		"a < -1.5 && a > -2.5 && a >= -2.0 && !(a > -2.0) && !(a >= -1.9) && !(a <= -2.1)",
		"big > 0.5 && big > -0.5 && big > true && !(big == false)",
		" A\t<= -2\r\n",
		"a > -9223372036854775808",
		"a != 18446744073709551614",
		"big > 0",
		"big > -1",
		"big == 0xfffffffffffffffe",
		"a & 2",
		"!(a & 1)",
		"(a & 0xff) == 254",
		"a & 07 == 6",
		"a",
		"s == 'x \"y\"'",
		"s = \"x \\\"y\\\"\"",
		"s ~ x*",
		"s !~ \"[!x]*\"",
		"s != x",
		"a < 0 || a > 0 && a > 0",
		"!(a > 0) && !!(big)",
		"a > 0 || (a > 1 || (a > 2 || a < 0))",
		"fields.a == -2",
	};
	static const char *const falsehoods[] = {
		"a == 2", "big < 0", "big == -2", "a&1", "s ~ x", "s ~ 'X*'", "(a < 0 || a > 0) && a > 0", "!a < 0"};

	for (size_t index = 0; index < ARRAY_LENGTH(truths); index++)
		if (!holds(truths[index]))
			fail_msg("%s", truths[index]);
	for (size_t index = 0; index < ARRAY_LENGTH(falsehoods); index++)
		if (holds(falsehoods[index]))
			fail_msg("%s", falsehoods[index]);
}

static void a_mistake_is_given_with_its_column_and_the_fields(void **state)
{
	static const char *const cases[][2] = {
		{"", "name at column 1"},
		{"a ==", "at column 5, where it ends"},
		{"a == 1 &&", "name at column 10"},
		{"(a == 1", "')', '&&' or '||' at column 8"},
		{"a == 1 and s == x", "at column 8, where it says 'and"},
		{"s == 'é", "closing quote at column 8"},
		{"a & x", "a number at column 5"},
		{"a < 0 || bug > 1", "no field 'bug' at column 10; did you mean 'big'?"},
		{"a == one", "'a' at column 1 is a number"},
		{"a == 18446744073709551616", "is a number"},
		{"s < 3", "'s' at column 1 is text"},
		{"list == 1", "is an array"},
		{"a | 1", "at column 3"},
		{"((((((((((((((((((((((((((((((((((a", "nested more than 32"},
	};

	for (size_t index = 0; index < ARRAY_LENGTH(cases); index++) {
		CLEANUP(expression_free) struct expression expression = {0};
		struct error *error = expression_parse_for(cases[index][0], &fields, &expression);
		const char *message = error ? error->message : "no error";

		if (!strstr(message, cases[index][1]) || !strstr(message, "e has a, big, s, list"))
			fail_msg("%s: %s", cases[index][0], message);
		error_free(error);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(expressions_mean_what_they_do_in_arithmetic_and_in_c),
		cmocka_unit_test(a_mistake_is_given_with_its_column_and_the_fields),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
