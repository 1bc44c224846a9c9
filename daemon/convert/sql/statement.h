/* Compiles a user's query. It must be one statement that only reads. The sandbox would keep it from all files anyway;
 * this gives the reason in plain words. */
#pragma once

#include "convert/sql/database.h"

/* From then on, the connection can only read. Even after a failure, the statement is to be freed. */
struct error *statement_prepare(struct database *database, const char *query, sqlite3_stmt **out);
