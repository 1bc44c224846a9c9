#include "convert/resolve/elf/embedded_files.h"

#include "base/text.h"
#include "convert/resolve/elf/elf_file.h"

#include <inttypes.h>

/* Only a file that starts on a page can be mapped. */
enum { PAGE_SIZE_MIN = 4096 };
/* A zip member's header ends with the lengths of its name and of its extra field, which follow it. */
enum { ZIP_HEADER_SIZE = 30, ZIP_LENGTHS_OFFSET = 26, ZIP_HEADER_SIZE_MAX = ZIP_HEADER_SIZE + 2 * UINT16_MAX };

static struct bytes bytes_from(struct bytes archive, uint64_t start)
{
	struct cursor in = cursor_at(archive, start);

	return cursor_rest(&in);
}

static char *name_member(struct bytes archive, uint64_t start)
{
	for (uint64_t size = ZIP_HEADER_SIZE; size <= start && size <= ZIP_HEADER_SIZE_MAX; size++) {
		if (!bytes_start_with(bytes_from(archive, start - size), "PK\3\4"))
			continue;
		struct cursor in = cursor_at(archive, start - size + ZIP_LENGTHS_OFFSET);
		uint64_t name_size = cursor_u16(&in), extra_size = cursor_u16(&in);

		if (ZIP_HEADER_SIZE + name_size + extra_size == size)
			return text_clean(cursor_take(&in, name_size), TEXT_PLAIN);
	}
	return string_format("0x%" PRIx64, start);
}

static bool has_code_in_page(struct bytes content, uint64_t offset)
{
	elf_version(EV_CURRENT);
	CLEANUP(elf_file_close) Elf *elf = elf_memory((char *)content.data, content.size);

	return elf && elf_file_load_bias(elf, 0, offset, &(uint64_t){0});
}

char *embedded_file_at(struct bytes archive, uint64_t offset, uint64_t *start)
{
	for (*start = offset - offset % PAGE_SIZE_MIN; *start && *start < archive.size; *start -= PAGE_SIZE_MIN) {
		struct bytes content = bytes_from(archive, *start);

		if (bytes_start_with(content, ELFMAG) && has_code_in_page(content, offset - *start))
			return name_member(archive, *start);
	}
	return NULL;
}

struct bytes embedded_file_find(struct bytes archive, const char *member)
{
	for (uint64_t start = PAGE_SIZE_MIN; start < archive.size; start += PAGE_SIZE_MIN) {
		struct bytes content = bytes_from(archive, start);
		AUTO_FREE char *name = bytes_start_with(content, ELFMAG) ? name_member(archive, start) : NULL;

		if (name && !strcmp(name, member))
			return content;
	}
	return (struct bytes){0};
}
