/* What the reader and the writer of folded stacks agree on. A line is a stack, blanks and a number. The format cannot
 * say what the numbers measure, so tracectl says it in comments, which other readers skip. */
#pragma once

#include "convert/model/schema.h"

/* Without it, a file in which every line ends with two numbers is taken for the difference of two profiles. */
#define FOLDED_ONE_COUNT_COMMENT "# Each line has one count."

struct folded_unit {
	enum weight_kind weight;
	const char *comment;
	const char *event; /* the name under which the lines are read back */
};

/* NULL for numbers that are counts, which need no comment. */
const struct folded_unit *folded_unit_of_weight(enum weight_kind weight);
/* NULL for any other line. */
const struct folded_unit *folded_unit_of_comment(struct bytes line);

struct folded_number {
	long double value;
	int decimals; /* the places behind the point that it needs: none for 2.0 and for 1.5e3 */
};

/* If the line's last word is a number that is not negative, takes it off with the blanks before it. */
bool folded_take_number(struct bytes *line, struct folded_number *out);
