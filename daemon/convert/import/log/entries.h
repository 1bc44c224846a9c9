/* Splits the lines of a log into entries. An entry is a line that fits a form, and the lines that continue it. Every
 * line of a file is counted as one kind or another. */
#pragma once

#include "convert/import/log/forms.h"
#include "convert/source/text_input.h"

struct log_entry {
	int64_t time_ns;
	struct bytes text; /* all its lines, as the file has them */
	const struct log_form *form;
	uint32_t file;
	enum log_clock clock;
};

typedef VECTOR(struct log_entry) log_entries;

enum log_line_kind {
	LOG_LINE_ENTRY,
	LOG_LINE_CONTINUATION,
	LOG_LINE_DIVIDER,
	LOG_LINE_BLANK,
	LOG_LINE_UNKNOWN,
	LOG_LINE_KIND_COUNT,
};

struct log_file {
	const char *name; /* NULL if the file is the whole source */
	enum log_program program;
	uint64_t line_count, counts[LOG_LINE_KIND_COUNT];
	uint64_t first_unknown_number;
	struct bytes first_unknown;
	uint64_t reboot_count, step_back_count;
};

typedef VECTOR(struct log_file) log_files;

/* Says whether the text is a log, by its first lines, and then whose. */
bool log_recognise(struct bytes content, enum log_program *out);
/* Appends the file, and its entries in the order of its lines. They borrow the name and the content. */
void log_read_file(const char *name, struct bytes content, log_files *files, log_entries *entries,
		   struct text_damage *damage);
/* The parts of the entry's first line. */
struct log_header log_entry_header(const struct log_entry *entry);
/* Appends the message of all its lines, with line feeds between them. */
void log_entry_append_message(const struct log_entry *entry, const struct log_header *header, byte_vector *out);
