/* Messages for the person running the program: one line each, on standard error, behind the program's name. */
#pragma once

#include "base/error.h"

enum log_level { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_NOTICE };

struct log_entry {
	enum log_level level;
	const char *topic;   /* a fixed word by which a program can find such entries, or NULL */
	const char *session; /* or NULL */
	const char *message;
};

/* Takes the place of standard error. It must be set before any thread starts. */
void log_set_sink(void (*sink)(const struct log_entry *entry));
/* What this thread logs from now on is about the session, which may be NULL. The name must outlast that. */
void log_set_session(const char *name);

void log_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Without a session, it is about the thread's. */
void log_about(enum log_level level, const char *topic, const char *session, const char *format, ...)
	__attribute__((format(printf, 4, 5)));
/* Frees the error, which may be NULL. */
void log_error(struct error *error);
