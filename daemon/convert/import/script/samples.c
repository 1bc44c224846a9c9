#include "convert/import/script/samples.h"

#include "convert/model/lines.h"

enum line_kind { LINE_BLANK, LINE_COMMENT, LINE_HEADING, LINE_FRAME, LINE_SOURCE, LINE_OTHER };

static bool is_sure(const struct heading *heading)
{
	return heading->has_time || heading->tid != ID_UNKNOWN || heading->cpu != ID_UNKNOWN || heading->has_period;
}

/* perf starts a frame with a tab, but an editor may have made blanks of it, or removed it. */
static enum line_kind classify(struct bytes line, struct heading *heading)
{
	struct bytes text = bytes_trim(line);

	if (!text.size)
		return LINE_BLANK;
	if (*line.data == '\t' && text.data[text.size - 1] == ')')
		return LINE_FRAME;
	bool has_anchor = heading_parse(line, heading);

	if (*text.data == '#' &&
	    (!heading->has_time || heading->tid == ID_UNKNOWN || heading->comm.size > COMM_LENGTH_MAX))
		return LINE_COMMENT;
	if (has_anchor && heading->has_time)
		return LINE_HEADING;
	if (*line.data == '\t' || (script_line_looks_like_frame(text) && !(has_anchor && is_sure(heading))))
		return LINE_FRAME;
	/* An event's name alone could be any line with a colon, such as perf's "Warning:". */
	if (has_anchor && (is_sure(heading) || heading->frame.size))
		return LINE_HEADING;
	return script_line_looks_like_source(line) ? LINE_SOURCE : LINE_OTHER;
}

static enum line_kind read_line(struct script_reader *reader, struct bytes *line, struct heading *heading)
{
	*line = cursor_line(&reader->in);
	reader->line_number++;
	reader->is_past_limit |= line->size > SCRIPT_LINE_SIZE_MAX;
	return classify(*line, heading);
}

static void add_frame(struct script_reader *reader, struct script_sample *sample, struct bytes line)
{
	reader->is_past_limit |= ++sample->frame_count > SCRIPT_FRAMES_MAX;
	if (reader->frames)
		script_frames_add(reader->frames, bytes_trim(line));
}

/* Leaves the reader at the first line that is not the chain's. A blank line is a frame's end only if no frame follows,
 * as in a file whose line ends were doubled; but then a chain without a heading is told by it alone. */
static void read_chain(struct script_reader *reader, struct script_sample *sample, bool has_heading)
{
	struct heading heading;
	struct bytes line;
	bool is_indented = false;

	while (reader->in.left && !reader->is_past_limit) {
		struct script_reader ahead = *reader;
		enum line_kind kind = read_line(&ahead, &line, &heading);

		if (kind != LINE_FRAME && kind != LINE_SOURCE && (kind != LINE_BLANK || !has_heading))
			return;
		/* A thread's name may look like an address. */
		if (kind == LINE_FRAME && is_indented && !is_blank(*line.data))
			return;
		is_indented |= kind == LINE_FRAME && is_blank(*line.data);
		*reader = ahead;
		if (kind == LINE_FRAME)
			add_frame(reader, sample, line);
		else if (kind == LINE_SOURCE && reader->frames)
			script_frames_add_source(reader->frames, bytes_trim(line));
	}
}

static bool is_before_frame(struct script_reader reader)
{
	struct heading heading;
	struct bytes line;

	return reader.in.left && read_line(&reader, &line, &heading) == LINE_FRAME && is_blank(*line.data);
}

bool script_reader_next(struct script_reader *reader, struct script_sample *out)
{
	struct bytes line;

	if (reader->frames)
		reader->frames->stack.count = 0;
	while (reader->in.left && !reader->is_past_limit) {
		*out = (struct script_sample){.start = reader->in.next};
		enum line_kind kind = read_line(reader, &line, &out->heading);

		if (kind == LINE_BLANK || kind == LINE_COMMENT)
			continue;
		if (kind == LINE_FRAME && is_blank(*line.data) && !reader->has_headings) {
			heading_parse((struct bytes){0}, &out->heading);
			add_frame(reader, out, line);
			/* Without call chains, each line is a sample of its own. */
			if (*line.data == '\t' || bytes_trim(line).data - line.data > 16)
				read_chain(reader, out, false);
			return true;
		}
		bool is_cut = !reader->in.left && reader->has_events && !out->heading.event.size;

		if (kind == LINE_HEADING ? !is_cut : !reader->has_headings && is_before_frame(*reader)) {
			reader->has_headings |= out->heading.has_time && out->heading.event.size;
			reader->has_events |= out->heading.event.size > 0;
			/* Beside a chain, the heading's address is that of data. */
			if (out->heading.frame.size && !is_before_frame(*reader))
				add_frame(reader, out, out->heading.frame);
			read_chain(reader, out, true);
			return true;
		}
		if (!reader->skipped_count++)
			reader->first_skipped = reader->line_number;
	}
	return false;
}
