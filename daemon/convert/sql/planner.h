/* Finds which tables and columns a query reads, so that only those are filled. It has SQLite compile the query against
 * virtual tables without rows, each of which is then told what is asked of it. An authorizer would not do, since it
 * hears nothing of the columns in USING and NATURAL joins. */
#pragma once

#include "convert/sql/loader.h"

/* Marks the catalog, and loads the tables of rows that the query names. A bad query is an error. */
struct error *planner_mark(struct loader *loader, const char *query);
