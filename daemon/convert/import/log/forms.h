/* The forms of line that start an entry of a log. Each is a row of one table, with a pattern as pattern.h describes. */
#pragma once

#include "convert/import/log/pattern.h"

enum log_program { LOG_CLOUD_INIT, LOG_WAAGENT, LOG_DMESG, LOG_LOGCAT, LOG_PROGRAM_COUNT };

/* Which lines that fit no form belong to the entry before them. */
enum continuation { CONTINUES_NEVER, CONTINUES_IF_INDENTED, CONTINUES_ALWAYS };

struct log_form {
	enum log_program program;
	enum continuation continuation;
	const char *pattern;
	bool is_generic; /* other programs write it too, so it does not tell whose log a file is */
	bool is_divider; /* it stands between entries, and is none itself */
};

extern const char *const log_program_names[LOG_PROGRAM_COUNT];

/* The first of the program's forms that fits the line, or NULL. */
const struct log_form *log_form_find(enum log_program program, struct bytes line, struct log_header *out);
