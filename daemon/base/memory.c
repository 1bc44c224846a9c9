#include "base/memory.h"

#include <errno.h>
#include <string.h>

static int exhausted_status;

void memory_exit_when_exhausted(int status)
{
	exhausted_status = status;
}

void memory_exhausted(void)
{
	if (exhausted_status)
		_exit(exhausted_status);
	fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
	abort();
}

static void *require(void *memory)
{
	if (!memory)
		memory_exhausted();
	return memory;
}

void *memory_allocate(size_t count, size_t size)
{
	return require(calloc(count ? count : 1, size));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
	return require(reallocarray(memory, count ? count : 1, size));
}

void *memory_copy(const void *data, size_t size)
{
	char *copy = require(malloc(size + 1));

	if (size)
		memcpy(copy, data, size);
	copy[size] = '\0';
	return copy;
}

char *string_copy(const char *text)
{
	return require(strdup(text));
}

char *string_format(const char *format, ...)
{
	return FORMAT_ARGUMENTS(format);
}
