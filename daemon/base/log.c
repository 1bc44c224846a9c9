#include "base/log.h"

#include "base/text.h"

static void print_entry(const struct log_entry *entry)
{
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, entry->message);
}

static void (*log_sink)(const struct log_entry *entry) = print_entry;
static __thread const char *thread_session;

void log_set_sink(void (*sink)(const struct log_entry *entry))
{
	log_sink = sink;
}

void log_set_session(const char *name)
{
	thread_session = name;
}

void log_about(enum log_level level, const char *topic, const char *session, const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_ARGUMENTS(format);

	session = session ?: thread_session;
	AUTO_FREE char *whole = session ? string_format("session %s: %s", session, message) : TAKE(message);
	AUTO_FREE char *clean = text_clean(bytes_of_string(whole), TEXT_TERMINAL);

	log_sink(&(struct log_entry){level, topic, session, clean});
}

void log_message(const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_ARGUMENTS(format);

	log_about(LOG_LEVEL_NOTICE, NULL, NULL, "%s", message);
}

void log_error(struct error *error)
{
	if (error)
		log_about(LOG_LEVEL_ERROR, NULL, NULL, "%s", error->message);
	error_free(error);
}
