#include "convert/model/content.h"

#include "base/quantity.h"

#include <fcntl.h>
#include <sys/param.h>
#include <zlib.h>

enum { BLOCK_SIZE = 1 << 18, CONTENT_SIZE_MAX = 1 << 30 };

struct error *content_read_start(int fd, size_t size, byte_vector *out)
{
	gzFile file = lseek(fd, 0, SEEK_SET) ? NULL : gzdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "r");
	int count = 1, code;

	if (!file)
		return error_errno("cannot read it");
	while (count > 0 && out->count < size) {
		vector_reserve(out, out->count + BLOCK_SIZE);
		count = gzread(file, out->items + out->count, MIN(BLOCK_SIZE, size - out->count));
		out->count += MAX(count, 0);
	}
	gzerror(file, &code);
	gzclose(file);
	if (code == Z_ERRNO)
		return error_errno("cannot read it");
	return code ? error_new("its compressed data %s", code == Z_BUF_ERROR ? "is cut short" : "is damaged") : NULL;
}

struct error *content_read(int fd, byte_vector *out)
{
	TRY(content_read_start(fd, CONTENT_SIZE_MAX + 1, out));
	return out->count > CONTENT_SIZE_MAX
		       ? error_of_kind(ERROR_LIMIT, "it holds more than %s, the most for a profile",
				       size_text(CONTENT_SIZE_MAX).text)
		       : NULL;
}
