/* SQLite's integers end at 2^63, and it would round a greater one to a real number. So those are stored as text of
 * decimal digits, which sorts after every integer. This makes queries on them exact. */
#pragma once

#include "convert/model/diagnostics.h"

#include <sqlite3.h>

/* It orders such texts by their values. The sqlite3 program has a collation of this name that does so too. */
#define BIG_INTEGER_COLLATION "decimal"

/* Adds that collation, a sum() that neither rounds nor overflows, and signed(). Gives a result of SQLite's. */
int big_integers_register(sqlite3 *connection);
/* Warns of each number in a query that SQLite will not read as it is written. */
void big_integers_check_literals(const char *query, struct diagnostics *diagnostics);
