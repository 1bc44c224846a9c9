/* What the importers of text share: telling text from other bytes, and accounting for the parts that are zeroed. A
 * crash can leave whole pages of a file as NUL bytes. What follows them is the middle of some later record. */
#pragma once

#include "convert/model/lines.h"
#include "convert/source/source.h"

/* NUL, white space and ESC, which colours a terminal's text, do not count. */
size_t text_count_control_bytes(struct bytes content);
/* Whether it has no more control bytes and runs of NUL than odd names and damage would explain. */
bool text_is_plausible(struct bytes content);

/* All zeroes is no damage. */
struct text_damage {
	uint64_t line_count, first_line_number;
	uint64_t zeroed_size;
};

void text_damage_add(struct text_damage *damage, struct bytes line, uint64_t line_number);
/* Puts the damage, if there is any, into the source's gaps and description. */
void text_damage_report(const struct text_damage *damage, struct source *source);
