/* What an HTML report opens on: the first rows of `top` and of the tables that its source has, and `why`. Each is asked
 * as its command would ask it, in a reading of its own, so that the page and the command line agree. */
#pragma once

#include "convert/job.h"

/* Appends them to the job's reports, if it has written any. The description is that of the reading which did so. */
struct error *findings_append(const struct job *job, const json_t *description);
