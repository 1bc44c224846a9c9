#include "convert/import/script/samples.h"

#include "convert/import/script/columns.h"

enum line_kind {
	LINE_BLANK,
	LINE_COMMENT,
	LINE_HEADING,
	LINE_FRAME,
	LINE_SOURCE,
	LINE_COLUMNS,
	LINE_DAMAGED,
	LINE_OTHER
};

/* A tab or the blanks that replaced it, then an address that ends in the place where perf's do. */
static bool is_padded_frame(struct bytes line)
{
	struct cursor in = cursor_over(line);
	size_t width = word_is_hex(cursor_word(&in)) ? line.size - in.left : 0;

	return width > ADDRESS_WIDTH && (!in.left || *in.next == ' ');
}

static bool is_sure(const struct heading *heading)
{
	return heading->has_time || heading->tid != ID_UNKNOWN || heading->cpu != ID_UNKNOWN || heading->has_period;
}

/* perf starts a frame with a tab, but an editor may have made blanks of it, or removed it. Takes the columns that are
 * of no use off the line. */
static enum line_kind classify(struct bytes *whole, struct heading *heading)
{
	struct bytes line = *whole, text = bytes_trim(line);

	if (!text.size)
		return LINE_BLANK;
	if (line_is_damaged(text))
		return LINE_DAMAGED;
	/* Most lines are frames just as perf writes them. */
	if (*line.data == '\t' && isxdigit(*text.data) && line.size > ADDRESS_WIDTH + 1 &&
	    line.data[ADDRESS_WIDTH + 1] == ' ' && text.data[text.size - 1] == ')')
		return LINE_FRAME;
	if (columns_fill_line(line))
		return LINE_COLUMNS;
	*whole = line = columns_strip_trailing(line);
	text = bytes_trim(line);
	if (!text.size)
		return LINE_COLUMNS;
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
	reader->is_past_limit |= line->size > SCRIPT_LINE_SIZE_MAX && !line_is_damaged(*line);
	return classify(line, heading);
}

static void skip_lines(struct script_reader *reader, uint64_t first)
{
	if (!reader->skipped_count)
		reader->first_skipped = first;
	reader->skipped_count += reader->line_number - first + 1;
}

static void add_frame(struct script_reader *reader, struct script_sample *sample, struct bytes line)
{
	reader->is_past_limit |= ++sample->frame_count > SCRIPT_FRAMES_MAX;
	if (!sample->heading.has_time && is_padded_frame(line))
		sample->has_padded_frame = true;
	if (reader->frames)
		script_frames_add(reader->frames, bytes_trim(line));
}

/* Leaves the reader at the first line that is not the chain's, and says whether the chain is whole: damage may have
 * taken its callers. A blank line is a frame's end only if no frame follows, as in a file whose line ends were doubled;
 * but then a chain without a heading is told by it alone. */
static bool read_chain(struct script_reader *reader, struct script_sample *sample, bool has_heading)
{
	struct heading heading;
	struct bytes line;
	bool is_indented = false, may_go_on = !has_heading || !sample->frame_count;

	while (reader->in.left && !reader->is_past_limit) {
		struct script_reader ahead = *reader;
		enum line_kind kind = read_line(&ahead, &line, &heading);

		if (kind == LINE_DAMAGED)
			return !may_go_on || (!is_indented && has_heading && *line.data && *line.data != '\t');
		if (kind != LINE_FRAME && kind != LINE_SOURCE && (kind != LINE_BLANK || !has_heading))
			break;
		/* A thread's name may look like an address. */
		if (kind == LINE_FRAME && is_indented && !is_blank(*line.data))
			break;
		is_indented |= kind == LINE_FRAME && is_blank(*line.data);
		may_go_on = kind == LINE_FRAME || (may_go_on && kind == LINE_SOURCE);
		*reader = ahead;
		if (kind == LINE_FRAME)
			add_frame(reader, sample, line);
		else if (kind == LINE_SOURCE && reader->frames)
			script_frames_add_source(reader->frames, bytes_trim(line));
	}
	return true;
}

static bool is_before_frame(struct script_reader reader)
{
	struct heading heading;
	struct bytes line;

	return reader.in.left && read_line(&reader, &line, &heading) == LINE_FRAME && is_blank(*line.data);
}

/* For text without headings. Without call chains, each line is a sample of its own. */
static bool read_bare_sample(struct script_reader *reader, struct script_sample *out, struct bytes line)
{
	heading_parse((struct bytes){0}, &out->heading);
	add_frame(reader, out, line);
	if (*line.data == '\t' || bytes_trim(line).data - line.data > ADDRESS_WIDTH)
		return read_chain(reader, out, false);
	return true;
}

static bool read_headed_sample(struct script_reader *reader, struct script_sample *out)
{
	reader->has_headings |= out->heading.has_time && out->heading.event.size;
	reader->has_events |= out->heading.event.size > 0;
	/* Beside a chain, the heading's address is that of data. */
	if (out->heading.frame.size && !is_before_frame(*reader))
		add_frame(reader, out, out->heading.frame);
	return read_chain(reader, out, true);
}

static bool starts_sample(const struct script_reader *reader, enum line_kind kind, const struct heading *heading)
{
	bool is_cut = !reader->in.left && reader->has_events && !heading->event.size;

	if (kind == LINE_HEADING)
		return !is_cut;
	return !reader->has_headings && !reader->is_after_damage && is_before_frame(*reader);
}

bool script_reader_next(struct script_reader *reader, struct script_sample *out)
{
	struct bytes line;

	while (reader->in.left && !reader->is_past_limit) {
		*out = (struct script_sample){.start = reader->in.next};
		if (reader->frames)
			reader->frames->stack.count = 0;
		enum line_kind kind = read_line(reader, &line, &out->heading);
		uint64_t first_line = reader->line_number;
		bool is_whole = false;

		if (kind == LINE_DAMAGED)
			text_damage_add(&reader->damage, line, reader->line_number);
		if (kind != LINE_FRAME && kind != LINE_SOURCE)
			reader->is_after_damage = kind == LINE_DAMAGED;
		if (kind == LINE_BLANK || kind == LINE_COMMENT || kind == LINE_COLUMNS || kind == LINE_DAMAGED)
			continue;
		if (kind == LINE_FRAME && is_blank(*line.data) && !reader->has_headings && !reader->is_after_damage)
			is_whole = read_bare_sample(reader, out, line);
		else if (starts_sample(reader, kind, &out->heading))
			is_whole = read_headed_sample(reader, out);
		if (is_whole)
			return true;
		skip_lines(reader, first_line);
	}
	return false;
}
