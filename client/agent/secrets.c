#include "client/agent/secrets.h"

#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <sys/stat.h>

enum { FILE_SIZE_MAX = 1 << 20, LINE_SIZE_MAX = 4096 };

struct error *secret_read_file(const char *path, char **out)
{
	AUTO_VECTOR byte_vector text = {0};
	struct stat status;

	/* A pipe will do, as the shell's <(...) makes. */
	if (!stat(path, &status) && !S_ISFIFO(status.st_mode) &&
	    (!S_ISREG(status.st_mode) || status.st_size > FILE_SIZE_MAX))
		return error_usage("%s is not a file of at most 1 MiB", path);
	TRY(file_read(AT_FDCWD, path, &text));
	if (strlen(text_terminate(&text)) != text.count)
		return error_usage("%s is not text in UTF-8; save it as that", path);
	free(*out);
	*out = (char *)TAKE(text.items);
	return NULL;
}

struct error *secret_read_line(const char *path, char **out)
{
	TRY(secret_read_file(path, out));
	AUTO_FREE char *text = TAKE(*out);
	const char *start = string_skip_byte_order_mark(text);

	start += strspn(start, " \t\r\n");
	size_t length = strlen(start);

	while (length && isspace((unsigned char)start[length - 1]))
		length--;
	*out = memory_copy(start, length);
	if (!length)
		return error_usage("%s is empty", path);
	return length > LINE_SIZE_MAX || strpbrk(*out, "\r\n")
		       ? error_usage("%s must hold the secret alone, on one line of at most %d bytes", path,
				     LINE_SIZE_MAX)
		       : NULL;
}
