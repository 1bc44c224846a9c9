#include "base/log.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void log_message(const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *clean = text_clean(bytes_of_string(message), TEXT_TERMINAL);

	fprintf(stderr, "%s: %s\n", program_invocation_short_name, clean);
}

void log_error(struct error *error)
{
	if (error)
		log_message("%s", error->message);
	error_free(error);
}
