/* Cuts the text into samples, each a heading and the lines of its call chain. */
#pragma once

#include "convert/import/script/frames.h"
#include "convert/import/script/heading.h"
#include "convert/source/text_input.h"

enum { SCRIPT_LINE_SIZE_MAX = 1 << 20, SCRIPT_FRAMES_MAX = 65536 };

struct script_reader {
	struct cursor in;
	struct script_frames *frames; /* gets each sample's stack; may be NULL */
	uint64_t line_number;
	uint64_t skipped_count, first_skipped; /* lines that belong to no sample */
	struct text_damage damage;
	bool is_after_damage; /* frames are then the rest of a chain whose start is lost */
	bool is_past_limit;
	bool has_headings, has_events; /* so far; a sample without is then a piece of something else */
};

struct script_sample {
	struct heading heading;
	const uint8_t *start; /* a reader that starts here gives it again */
	size_t frame_count;
	bool has_padded_frame; /* it has no time, but a frame in perf's layout, which other text seldom has */
};

bool script_reader_next(struct script_reader *reader, struct script_sample *out);
