#include "convert/import/log/entries.h"

#include "convert/source/recording.h"

enum { LINES_TO_RECOGNISE = 1000, UNINDENTED_LINES_PER_ENTRY = 20 };

struct line_reader {
	struct cursor in;
	enum log_program program;
	enum continuation continuation; /* of the entry before */
	/* Of the last line. The form and the header are set for an entry. */
	struct bytes line, damaged;
	const struct log_form *form;
	struct log_header header;
};

static struct bytes trim_end(struct bytes line)
{
	while (line.size && is_blank(line.data[line.size - 1]))
		line.size--;
	return line;
}

/* Logs may have been joined into one file. Only a line with a date is surely not part of another's message. */
static const struct log_form *find_form(enum log_program own, struct bytes line, struct log_header *out)
{
	const struct log_form *own_form = log_form_find(own, line, out);

	if (own_form && !own_form->is_generic)
		return own_form;
	for (enum log_program other = 0; other < LOG_PROGRAM_COUNT; other++) {
		struct log_header header;
		const struct log_form *form = other == own ? NULL : log_form_find(other, line, &header);

		if (form && !form->is_generic && header.time.has_year) {
			*out = header;
			return form;
		}
	}
	return own_form;
}

static enum log_line_kind read_line(struct line_reader *reader)
{
	struct bytes line = trim_end(cursor_line(&reader->in));
	enum continuation continuation = reader->continuation;

	reader->damaged = (struct bytes){0};
	/* After a crash, the next boot's first entry comes straight after the NUL bytes. */
	if (line_is_damaged(line)) {
		const uint8_t *rest = (const uint8_t *)memrchr(line.data, '\0', line.size) + 1;

		reader->damaged = line;
		line = (struct bytes){rest, line.data + line.size - rest};
		continuation = reader->continuation = CONTINUES_NEVER;
	}
	reader->line = line;
	if (!line.size && reader->damaged.size) {
		reader->line = reader->damaged;
		return LOG_LINE_UNKNOWN;
	}
	if (!line.size)
		return LOG_LINE_BLANK;
	reader->form = find_form(reader->program, line, &reader->header);
	if (reader->form && written_time_is_valid(&reader->header.time)) {
		reader->continuation = reader->form->continuation;
		return reader->form->is_divider ? LOG_LINE_DIVIDER : LOG_LINE_ENTRY;
	}
	if (!reader->form &&
	    (continuation == CONTINUES_ALWAYS || (continuation == CONTINUES_IF_INDENTED && is_blank(*line.data))))
		return LOG_LINE_CONTINUATION;
	reader->continuation = CONTINUES_NEVER;
	return LOG_LINE_UNKNOWN;
}

/* The number of lines that only this program writes; or 0 if too much of the text is something else. */
static size_t weigh_evidence(struct bytes content, enum log_program program)
{
	struct line_reader reader = {.in = cursor_over(content), .program = program};
	size_t counts[LOG_LINE_KIND_COUNT] = {0}, own_count = 0, unindented_count = 0;

	for (size_t seen = 0; reader.in.left && seen < LINES_TO_RECOGNISE;) {
		enum log_line_kind kind = read_line(&reader);

		counts[kind]++;
		seen += kind != LOG_LINE_BLANK;
		own_count += kind == LOG_LINE_ENTRY && reader.form->program == program && !reader.form->is_generic;
		unindented_count += kind == LOG_LINE_CONTINUATION && !is_blank(*reader.line.data);
	}
	if (counts[LOG_LINE_UNKNOWN] > counts[LOG_LINE_ENTRY] ||
	    unindented_count > counts[LOG_LINE_ENTRY] * UNINDENTED_LINES_PER_ENTRY)
		return 0;
	return own_count;
}

bool log_recognise(struct bytes content, enum log_program *out)
{
	size_t best = 0;

	content.size = MIN(content.size, INPUT_START_SIZE);
	if (!text_is_plausible(content))
		return false;
	for (enum log_program program = 0; program < LOG_PROGRAM_COUNT; program++) {
		size_t evidence = weigh_evidence(content, program);

		if (evidence > best) {
			best = evidence;
			*out = program;
		}
	}
	return best;
}

static bool is_kernel_banner(const struct log_entry *entry)
{
	return entry->form->program == LOG_DMESG && bytes_start_with(log_entry_header(entry).message, "Linux version ");
}

/* Puts each boot straight after the one before, since times since the boot do not say when it began. A step back alone
 * is no new boot: a CPU that comes online may write 0. Gives the number of reboots. */
static uint64_t separate_boots(struct log_entry *entries, size_t count)
{
	int64_t start_ns = 0, end_ns = 0;
	uint64_t reboot_count = 0;

	for (size_t index = 0, falls_at = 0; index < count; index++) {
		struct log_entry *entry = &entries[index];

		if (entry->clock != LOG_CLOCK_BOOT) {
			falls_at = 0;
			continue;
		}
		entry->time_ns = recording_clamp_time(start_ns + entry->time_ns);
		if (index && entry->time_ns < entry[-1].time_ns)
			falls_at = index;
		/* A few lines may come before the banner. */
		if (falls_at && entry->time_ns < end_ns && is_kernel_banner(entry)) {
			for (; falls_at <= index; falls_at++)
				entries[falls_at].time_ns =
					recording_clamp_time(entries[falls_at].time_ns - start_ns + end_ns);
			start_ns = end_ns;
			falls_at = 0;
			reboot_count++;
		}
		end_ns = MAX(end_ns, entry->time_ns);
	}
	return reboot_count;
}

/* Small steps are usual between threads, and any step is between logcat's buffers. */
static uint64_t count_steps_back(const struct log_entry *entries, size_t count)
{
	uint64_t step_count = 0;

	for (const struct log_entry *entry = entries + 1; entry < entries + count; entry++)
		step_count += entry->form->program != LOG_LOGCAT && entry->form->program == entry[-1].form->program &&
			      entry->clock == entry[-1].clock &&
			      entry->time_ns < entry[-1].time_ns - LOG_DISORDER_MAX_NS;
	return step_count;
}

void log_read_file(const char *name, struct bytes content, log_files *files, log_entries *entries,
		   struct text_damage *damage)
{
	struct log_file file = {.name = name};
	struct time_reader times = {0};
	size_t first = entries->count;

	log_recognise(content, &file.program);
	for (struct line_reader reader = {.in = cursor_over(content), .program = file.program}; reader.in.left;) {
		enum log_line_kind kind = read_line(&reader);

		file.line_count++;
		file.counts[kind]++;
		if (reader.damaged.size)
			text_damage_add(damage, reader.damaged, file.line_count);
		if (kind == LOG_LINE_ENTRY) {
			vector_push(entries, {.time_ns = time_reader_read(&times, &reader.header.time),
					      .text = reader.line,
					      .form = reader.form,
					      .file = files->count,
					      .clock = written_time_clock(&reader.header.time)});
		} else if (kind == LOG_LINE_CONTINUATION) {
			struct bytes *text = &entries->items[entries->count - 1].text;

			text->size = reader.line.data + reader.line.size - text->data;
		} else if (kind == LOG_LINE_UNKNOWN && !file.first_unknown_number) {
			file.first_unknown_number = file.line_count;
			file.first_unknown = reader.line;
		}
	}
	if (entries->count > first) {
		file.reboot_count = separate_boots(entries->items + first, entries->count - first);
		file.step_back_count = count_steps_back(entries->items + first, entries->count - first);
	}
	vector_push(files, file);
}

struct log_header log_entry_header(const struct log_entry *entry)
{
	struct cursor in = cursor_over(entry->text);
	struct log_header header = {0};

	log_pattern_match(entry->form->pattern, trim_end(cursor_line(&in)), &header);
	return header;
}

void log_entry_append_message(const struct log_entry *entry, const struct log_header *header, byte_vector *out)
{
	struct cursor in = cursor_over(entry->text);
	size_t start = out->count, header_size = trim_end(cursor_line(&in)).size - header->message.size;

	byte_vector_append(out, header->message.data, header->message.size);
	while (in.left) {
		struct cursor line = cursor_over(trim_end(cursor_line(&in)));

		/* dmesg indents further lines to where the message starts. */
		if (entry->form->continuation == CONTINUES_IF_INDENTED)
			for (size_t column = 0; column < header_size && line.left && *line.next == ' '; column++)
				cursor_take(&line, 1);
		byte_vector_append(out, "\n", line.left && out->count > start);
		byte_vector_append(out, line.next, line.left);
	}
}
