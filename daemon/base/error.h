/* Errors are values: NULL is success, and whoever receives another value passes it on or frees it. */
#pragma once

#include <errno.h>

/* What a program on the other side of the socket can tell apart. */
enum error_kind {
	ERROR_FAILED,
	ERROR_USAGE,
	ERROR_NO_SUCH_SESSION,
	ERROR_NO_SUCH_EVENT,
	ERROR_NO_SUCH_TARGET,
	ERROR_NO_SUCH_TIME,
	ERROR_NAME_IN_USE,
	ERROR_WRONG_STATE,
	ERROR_PERMISSION,
	ERROR_LIMIT,
	ERROR_NO_SUCH_METHOD,
	ERROR_NO_DAEMON,
	ERROR_KIND_COUNT,
};

struct error {
	enum error_kind kind;
	int system_code; /* the errno value behind it, or 0 */
	char *message;
};

#define ERROR_MAKER(format_index) \
	__attribute__((format(printf, format_index, (format_index) + 1), warn_unused_result, returns_nonnull))

struct error *error_of_kind(enum error_kind kind, const char *format, ...) ERROR_MAKER(2);
#define error_new(...) error_of_kind(ERROR_FAILED, __VA_ARGS__)
#define error_usage(...) error_of_kind(ERROR_USAGE, __VA_ARGS__)
/* Appends the text of errno. */
struct error *error_errno(const char *format, ...) ERROR_MAKER(1);
/* Puts context in front of the message. */
struct error *error_wrap(struct error *error, const char *format, ...) ERROR_MAKER(2);
/* Puts the way on behind the message. */
struct error *error_advise(struct error *error, const char *format, ...) ERROR_MAKER(2);
/* Of two results, either of which may be NULL, keeps the first error. */
struct error *error_first(struct error *first, struct error *second);
void error_free(struct error *error);

/* Is no failure: the receiver of a stream has all that it wants. It passes through a producer as an error would, and
 * the functions above leave it as it is. */
extern struct error error_stop;

/* Returns from the calling function when the expression gives an error. */
#define TRY(expression)                               \
	do {                                          \
		struct error *failure = (expression); \
		if (failure)                          \
			return failure;               \
	} while (0)

/* The same, and puts context in front of the message. */
#define TRY_WRAP(expression, ...)                                \
	do {                                                     \
		struct error *failure = (expression);            \
		if (failure)                                     \
			return error_wrap(failure, __VA_ARGS__); \
	} while (0)
