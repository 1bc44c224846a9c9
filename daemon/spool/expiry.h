/* The counts of the part of a session that has rolled off.
 *
 * The counts here are those of what was not kept: "lost", "lost_by_event", "skipped", "filtered" and so on, as a JSON
 * object. A description has each of them twice: under its own key for the part that is kept, and with "expired_" in
 * front for the part that has rolled off. Their sums, the totals, never shrink. All results are the caller's. */
#pragma once

#include "spool/tally.h"

/* Returns the counts of the kept part. */
json_t *expiry_read_kept(const json_t *description);
json_t *expiry_read_expired(const json_t *description);
json_t *expiry_read_totals(const json_t *description);
/* A description that was written before these counts were kept does not have them. */
bool expiry_is_known(const json_t *description);
/* Replaces the counts of the part that has rolled off. NULL stands for none. */
void expiry_write(json_t *description, const json_t *expired);
/* Does the same, and changes the counts of the kept part so that the totals stay. */
void expiry_move(json_t *description, const json_t *expired);
/* Makes both parts' counts those of another description. */
void expiry_copy(json_t *description, const json_t *source);
/* Returns by how much the stated counts exceed the found ones, where they do. */
json_t *counts_excess(const json_t *stated, const json_t *found);
/* Raises the counts of the kept part to at least these. */
void counts_raise(json_t *description, const json_t *least);
