#include "convert/source/text_input.h"

/* Text may have this many odd bytes, and one more for each so many of its bytes. */
enum { ODD_BYTES_FREE = 2, SIZE_PER_ODD_BYTE = 50 };

size_t text_count_control_bytes(struct bytes content)
{
	size_t count = 0;

	for (size_t index = 0; index < content.size; index++) {
		uint8_t byte = content.data[index];

		count += byte && byte < ' ' && !is_blank(byte) && byte != '\033';
	}
	return count;
}

bool text_is_plausible(struct bytes content)
{
	size_t odd_count = text_count_control_bytes(content), text_size = 0;

	for (size_t index = 0; index < content.size; index++) {
		if (content.data[index])
			text_size++;
		else if (!index || content.data[index - 1])
			odd_count++;
	}
	return text_size > odd_count && odd_count <= ODD_BYTES_FREE + text_size / SIZE_PER_ODD_BYTE;
}

void text_damage_add(struct text_damage *damage, struct bytes line, uint64_t line_number)
{
	if (!damage->line_count++)
		damage->first_line_number = line_number;
	for (size_t index = 0; index < line.size; index++)
		damage->zeroed_size += !line.data[index];
}

void text_damage_report(const struct text_damage *damage, struct source *source)
{
	if (!damage->line_count)
		return;
	json_set_integer(source->description, "damaged_chunks", (int64_t)damage->line_count);
	diagnostics_gap(&source->diagnostics,
			"skipped %s damaged place%s with %s NUL byte%s, whose records are lost; the first is "
			"in line %s",
			count_text(damage->line_count).text, plural(damage->line_count),
			count_text(damage->zeroed_size).text, plural(damage->zeroed_size),
			count_text(damage->first_line_number).text);
}
