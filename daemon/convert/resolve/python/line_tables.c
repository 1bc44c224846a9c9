#include "convert/resolve/python/line_tables.h"

enum { NO_LINE_IN_3_10 = -128 };
enum { CODE_ONE_LINE = 10, CODE_NO_COLUMNS = 13, CODE_LONG = 14, CODE_NO_LINE = 15, ENTRY_START = 0x80 };

/* Pairs of a step in bytes and a step in lines, which holds from there on. */
static int64_t find_in_3_9(struct cursor in, int64_t line, uint64_t offset)
{
	for (uint64_t address = 0; in.left && (address += cursor_u8(&in)) <= offset;)
		line += (int8_t)cursor_u8(&in);
	return line;
}

/* Pairs of a length in bytes and the step in lines that holds for it. */
static int64_t find_in_3_10(struct cursor in, int64_t line, uint64_t offset)
{
	for (uint64_t end = 0; in.left;) {
		end += cursor_u8(&in);
		int8_t step = (int8_t)cursor_u8(&in);

		line += step == NO_LINE_IN_3_10 ? 0 : step;
		if (offset < end)
			return step == NO_LINE_IN_3_10 ? 0 : line;
	}
	return 0;
}

/* Six bits a byte, with the sign in the lowest. */
static int64_t read_signed(struct cursor *in)
{
	uint64_t value = 0;
	uint8_t byte = 0x40;

	for (unsigned shift = 0; byte & 0x40 && shift < 32; shift += 6) {
		byte = cursor_u8(in);
		value |= (uint64_t)(byte & 0x3f) << shift;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* An entry's first byte alone has the top bit. It holds a code and the number of units. */
static int64_t find_in_locations(struct cursor in, int64_t line, uint64_t unit)
{
	for (uint64_t end = 0; in.left;) {
		uint8_t first = cursor_u8(&in), code = first >> 3 & 15;

		if (!(first & ENTRY_START))
			continue;
		end += (first & 7) + 1;
		if (code == CODE_NO_COLUMNS || code == CODE_LONG)
			line += read_signed(&in);
		else if (code >= CODE_ONE_LINE && code < CODE_NO_COLUMNS)
			line += code - CODE_ONE_LINE;
		if (unit < end)
			return code == CODE_NO_LINE || in.overrun ? 0 : line;
	}
	return 0;
}

uint32_t python_line_of(struct bytes table, unsigned minor_version, int32_t first_line, uint64_t unit)
{
	struct cursor in = cursor_over(table);
	int64_t line = minor_version >= 11   ? find_in_locations(in, first_line, unit)
		       : minor_version == 10 ? find_in_3_10(in, first_line, 2 * unit)
					     : find_in_3_9(in, first_line, 2 * unit);

	return line > 0 && line <= INT32_MAX ? line : 0;
}
