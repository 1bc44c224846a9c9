/* `tracectl sql`: the job Run, when its view has a query. */
#pragma once

#include "convert/job.h"

/* Loads what the query reads into a database in memory, and writes the result to the job's outputs as a table. */
struct error *sql_query_run(const struct job *job, json_t **out);
