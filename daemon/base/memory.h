/* Allocation and scope guards. Running out of memory ends the process, so nothing here returns NULL. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN() and MAX() */
#include <unistd.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define ALIGN_8(size) (((size) + 7) & ~(size_t)7)
/* For qsort(): negative, zero or positive without the overflow of a subtraction. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For a program whose parent tells the user, and could not tell an abort from a crash. */
void memory_exit_when_exhausted(int status);
_Noreturn void memory_exhausted(void);

/* Zero-filled. */
void *memory_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
/* A copy followed by a NUL byte. */
void *memory_copy(const void *data, size_t size) __attribute__((returns_nonnull));
char *string_copy(const char *text) __attribute__((returns_nonnull));
char *string_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* In a function with variable arguments: the text that they give, as a new string. */
#define FORMAT_ARGUMENTS(format)                                  \
	({                                                        \
		va_list arguments;                                \
		char *formatted;                                  \
		va_start(arguments, format);                      \
		if (vasprintf(&formatted, format, arguments) < 0) \
			memory_exhausted();                       \
		va_end(arguments);                                \
		formatted;                                        \
	})

#define NEW(type) ((type *)memory_allocate(1, sizeof(type)))

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline void cleanup_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(cleanup_free)
#define AUTO_CLOSE CLEANUP(cleanup_close)

/* These move a value out of a guarded variable. */
#define TAKE(pointer)                              \
	({                                         \
		typeof(pointer) taken = (pointer); \
		(pointer) = NULL;                  \
		taken;                             \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}
