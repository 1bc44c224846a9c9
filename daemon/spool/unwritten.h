/* Finds the counts that no chunk holds.
 *
 * What cannot be written is counted in the next chunk that can. If a run ends before there is one, those counts are
 * only in the totals: in the opening of the next run, or in the manifest. They belong to the end of that run's last
 * segment, and roll off with it. spool/expiry.h describes the counts. All results are the caller's. */
#pragma once

#include "spool/inventory.h"

/* Returns those of the runs that end in the windows. */
json_t *unwritten_counts(const struct inventory *inventory, const json_t *manifest, const windows *list);
/* Returns the losses of these outages of the session, but no more than its kept part has: part of an outage may have
 * rolled off. */
json_t *unwritten_in_outages(const struct inventory *inventory, const json_t *manifest, const json_t *outages);
