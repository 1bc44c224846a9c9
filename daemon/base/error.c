#include "base/error.h"

#include "base/memory.h"

#include <string.h>

struct error error_stop = {.message = "the receiver wants no more"};

struct error *error_of_kind(enum error_kind kind, const char *format, ...)
{
	struct error *error = NEW(struct error);

	error->kind = kind;
	error->message = FORMAT_ARGUMENTS(format);
	return error;
}

struct error *error_errno(const char *format, ...)
{
	int code = errno;
	AUTO_FREE char *context = FORMAT_ARGUMENTS(format);
	struct error *error = error_of_kind(code == EPERM || code == EACCES ? ERROR_PERMISSION : ERROR_FAILED, "%s: %s",
					    context, strerror(code));

	error->system_code = code;
	return error;
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
	if (error == &error_stop)
		return error;
	AUTO_FREE char *context = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *cause = error->message;

	error->message = string_format("%s: %s", context, cause);
	return error;
}

struct error *error_advise(struct error *error, const char *format, ...)
{
	if (error == &error_stop)
		return error;
	AUTO_FREE char *advice = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *cause = error->message;

	error->message = string_format("%s; %s", cause, advice);
	return error;
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}

void error_free(struct error *error)
{
	if (!error || error == &error_stop)
		return;
	free(error->message);
	free(error);
}
