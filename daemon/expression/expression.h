/* The grammar of --filter and --where: comparisons of a field with a constant, joined by &&, || and !. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/vector.h"

enum { EXPRESSION_SIZE_MAX = 8192 };

/* A bit for each order of the field to the constant that makes it true. */
enum relation {
	RELATION_LESS = 1,
	RELATION_EQUAL = 2,
	RELATION_GREATER = 4,
	RELATION_UNEQUAL = RELATION_LESS | RELATION_GREATER,
};

struct comparison {
	char *name;
	size_t column;
	unsigned relation;
	bool is_glob, has_mask;
	uint64_t mask;
	char *text; /* the constant as it was written, without its quotes */
	bool is_number, is_negative;
	uint64_t number;
	double fraction; /* of a constant like 2.5: what it has beyond the number */
};

struct expression {
	char *source;
	VECTOR(struct comparison) comparisons;
	int_vector steps; /* in postfix order: a comparison's index, or an operator */
};

/* Even after a failure, the expression is to be freed. */
struct error *expression_parse(const char *source, struct expression *out);
/* Takes the outcome of each comparison. */
bool expression_evaluate(const struct expression *expression, const bool *outcomes);
void expression_free(struct expression *expression);

/* A comparison that does not suit a field's type is false, as is one with a field that is absent or null. */
bool comparison_suits_number(const struct comparison *comparison);
bool comparison_suits_text(const struct comparison *comparison);
/* The relation to its number that a whole value must have. */
unsigned comparison_whole_relation(const struct comparison *comparison);
bool comparison_holds_for_number(const struct comparison *comparison, uint64_t bits, bool is_signed);
/* Of its digits; any other text is no number. */
bool comparison_holds_for_real(const struct comparison *comparison, struct bytes digits);
bool comparison_holds_for_text(const struct comparison *comparison, struct bytes text);
/* A name without what perf adds to it: "cycles" for cycles:u, cycles/period=1000/ and cpu_core/cycles/u. */
struct bytes event_short_name(const char *name);
/* An event goes by its name, by the part after the colon, and by its short name. */
bool comparison_holds_for_event(const struct comparison *comparison, const char *name);
