/* Refuses the options that a job's table or outputs would pass over in silence. */
#pragma once

#include "convert/analyze/select/selection.h"
#include "convert/analyze/tables/table_kind.h"
#include "convert/job.h"

/* The kind is NULL for a job without a table. */
struct error *view_checks_run(const struct job *job, const struct table_kind *kind, struct purpose purpose);
