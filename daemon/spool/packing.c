#include "spool/packing.h"

#include "base/varint.h"

#include <sys/param.h>

#define AS_EXPECTED 0xa5a5a5a5a5a5a5a5

enum { HISTORY_COUNT = 64, WORDS_FOLLOWED = 8 };

struct history {
	uint64_t last[WORDS_FOLLOWED], step[WORDS_FOLLOWED];
};

/* Exchanging the expected value with AS_EXPECTED undoes itself, so this serves both ways. */
static inline void exchange_expected(struct history *histories, struct event_record *record, bool is_packed)
{
	struct history *history = &histories[record->event % HISTORY_COUNT];
	uint64_t *words = (uint64_t *)(record + 1);
	size_t count = MIN(record->payload_size, record->size - sizeof(*record)) / sizeof(*words);

	for (size_t index = 0; index < MIN(count, WORDS_FOLLOWED); index++) {
		uint64_t word = words[index], expected = history->last[index] + history->step[index];

		if (history->step[index] && (word == expected || word == AS_EXPECTED))
			words[index] ^= expected ^ AS_EXPECTED;
		word = is_packed ? words[index] : word;
		history->step[index] = word - history->last[index];
		history->last[index] = word;
	}
}

static struct event_record *next_record(uint8_t *records, struct cursor *in)
{
	struct bytes record;

	while (chunk_next_record(in, &record))
		if (record.size >= sizeof(struct event_record))
			return (struct event_record *)(records + (record.data - records));
	return NULL;
}

size_t records_pack(byte_vector *records)
{
	struct cursor in = cursor_over((struct bytes){records->items, records->count});
	struct history histories[HISTORY_COUNT] = {0};
	AUTO_VECTOR byte_vector times = {0};
	uint64_t previous_ns = 0;

	for (struct event_record *record; (record = next_record(records->items, &in));) {
		varint_append(&times, record->time_ns - previous_ns);
		previous_ns = record->time_ns;
		record->time_ns = 0;
		exchange_expected(histories, record, false);
	}
	byte_vector_append(records, times.items, times.count);
	return times.count;
}

bool records_unpack(uint8_t *records, size_t size, size_t times_size)
{
	struct cursor in = cursor_over((struct bytes){records, size});
	struct cursor times = cursor_over((struct bytes){records + size, times_size});
	struct history histories[HISTORY_COUNT] = {0};
	uint64_t time_ns = 0;

	for (struct event_record *record; (record = next_record(records, &in));) {
		record->time_ns = time_ns += cursor_varint(&times);
		exchange_expected(histories, record, true);
	}
	return !times.overrun;
}
