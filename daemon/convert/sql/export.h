/* The format `sqlite`: the job Run, when any of its outputs is a database. */
#pragma once

#include "convert/job.h"

bool sql_export_is_wanted(const struct job *job);
/* Writes the job's other outputs too. */
struct error *sql_export_run(const struct job *job, json_t **out);
