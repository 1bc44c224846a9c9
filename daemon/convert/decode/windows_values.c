#include "convert/decode/windows_values.h"

#include "base/clock.h"
#include "convert/model/value_list.h"

#include <arpa/inet.h>
#include <time.h>
#include <unistr.h>

#define FILE_TIME_OF_1970 116444736000000000

enum { FILE_TIME_UNIT_NS = 100, UTF8_PER_UNIT_MAX = 3, YEAR_MIN = 1678, YEAR_MAX = 2261, SID_AUTHORITY_SIZE = 6 };

struct bytes utf16_take(struct cursor *in)
{
	return terminated_take(in, sizeof(uint16_t));
}

void utf16_append(byte_vector *out, struct bytes text)
{
	vector_reserve(out, out->count + text.size / sizeof(uint16_t) * UTF8_PER_UNIT_MAX);
	for (struct cursor in = cursor_over(text); in.left >= sizeof(uint16_t);) {
		uint16_t units[2] = {cursor_u16(&in)};
		struct cursor ahead = in;
		ucs4_t character;

		units[1] = cursor_u16(&ahead);
		if (u16_mbtouc(&character, units, 2) == 2 && character > UINT16_MAX)
			in = ahead;
		out->count += u8_uctomb(out->items + out->count, character, UTF8_PER_UNIT_MAX + 1);
	}
}

static void append_byte(byte_vector *out, uint8_t byte)
{
	vector_push(out, "0123456789abcdef"[byte >> 4]);
	vector_push(out, "0123456789abcdef"[byte & 15]);
}

void uuid_append(byte_vector *out, struct bytes uuid)
{
	for (size_t index = 0; index < uuid.size; index++) {
		byte_vector_append(out, "-", index >= 4 && index <= 10 && index % 2 == 0);
		append_byte(out, uuid.data[index]);
	}
}

void guid_append(byte_vector *out, struct bytes guid)
{
	static const uint8_t order[GUID_SIZE] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
	uint8_t uuid[GUID_SIZE];

	if (guid.size != GUID_SIZE)
		return;
	for (size_t index = 0; index < GUID_SIZE; index++)
		uuid[index] = guid.data[order[index]];
	uuid_append(out, bytes_of_object(&uuid));
}

struct bytes sid_take(struct cursor *in)
{
	struct cursor count = cursor_at(cursor_rest(in), 1);

	return cursor_take(in, 2 + SID_AUTHORITY_SIZE + cursor_u8(&count) * sizeof(uint32_t));
}

void sid_append(byte_vector *out, struct bytes sid)
{
	struct cursor in = cursor_in_order(sid, true);

	if (!sid.size)
		return;
	text_append_format(out, "S-%u-", cursor_u8(&in));
	cursor_u8(&in);
	text_append_decimal(out, cursor_integer(&in, SID_AUTHORITY_SIZE));
	for (in.is_big_endian = false; in.left;)
		text_append_format(out, "-%u", cursor_u32(&in));
}

void hex_bytes_append(byte_vector *out, struct bytes bytes)
{
	for (size_t index = 0; index < bytes.size; index++) {
		byte_vector_append(out, " ", index > 0);
		append_byte(out, bytes.data[index]);
	}
}

void address_append(byte_vector *out, struct bytes address)
{
	struct cursor in = cursor_over(address);
	char text[INET6_ADDRSTRLEN];
	struct in6_addr aligned;

	cursor_read(&in, &aligned, MIN(in.left, sizeof(aligned)));
	text_append_raw(out, inet_ntop(address.size == 4 ? AF_INET : AF_INET6, &aligned, text, sizeof(text)));
}

void real_append(byte_vector *out, uint64_t bits, bool is_single)
{
	union {
		uint64_t bits;
		float single;
		double twice;
	} real = {bits};

	json_append_real(out, is_single ? real.single : real.twice, is_single);
}

int64_t file_time_unix_ns(uint64_t file_time)
{
	__int128 time_ns = ((__int128)file_time - FILE_TIME_OF_1970) * FILE_TIME_UNIT_NS;

	return (int64_t)MAX(INT64_MIN, MIN(time_ns, INT64_MAX));
}

int64_t system_time_read_unix_ns(struct cursor *in)
{
	struct {
		uint16_t year, month, weekday, day, hour, minute, second, millisecond;
	} time;

	if (!cursor_read(in, &time, sizeof(time)) || time.year < YEAR_MIN || time.year > YEAR_MAX || !time.month ||
	    time.month > 12 || time.day > 31 || time.hour > 23)
		return 0;
	struct tm parts = {time.second, time.minute, time.hour, time.day, time.month - 1, time.year - 1900};

	return timegm(&parts) * NS_PER_SECOND + time.millisecond * NS_PER_MS;
}

uint64_t ticks_to_ns(uint64_t ticks, uint64_t ticks_per_second)
{
	if (ticks_per_second == NS_PER_SECOND)
		return ticks;
	/* Windows counts 10 million a second. Dividing 128 bits takes many times as long as this. */
	if (ticks_per_second == NS_PER_SECOND / 100 && ticks <= UINT64_MAX / 100)
		return ticks * 100;
	unsigned __int128 time_ns = (unsigned __int128)ticks * NS_PER_SECOND / ticks_per_second;

	return time_ns > UINT64_MAX ? UINT64_MAX : (uint64_t)time_ns;
}

void windows_path_normalize(byte_vector *path)
{
	vector_for_each(byte, path)
		*byte = *byte == '\\' ? '/' : *byte;
}
