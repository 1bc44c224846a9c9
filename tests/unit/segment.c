#include "spool/segment.h"
#include "spool/packing.h"
#include "spool/record.h"
#include "unit.h"

enum { CHUNK_COUNT = 3, SIGNATURE_SIZE = 16 };

static const char content[] = "the records of a chunk";

static void make_segment(byte_vector *out)
{
	CLEANUP(chunk_encoder_free) struct chunk_encoder encoder = {0};
	counter_vector counters = {(struct counter[]){{COUNTER_RECORDS, 0, 5}}, 1};

	byte_vector_append(out, segment_signature().data, segment_signature().size);
	for (int index = 0; index < CHUNK_COUNT; index++) {
		struct bytes chunk = chunk_encode(&encoder, (struct chunk_header){.kind = CHUNK_EVENTS}, &counters,
						  bytes_of_string(content));

		byte_vector_append(out, chunk.data, chunk.size);
	}
}

/* Returns the number of sound chunks, and says whether any harm was noticed. */
static int read_segment(struct bytes segment, bool *is_harmed)
{
	struct segment_reader reader;
	struct chunk chunk;
	int sound = 0;

	*is_harmed = false;
	reader = segment_reader_over(segment);
	while (segment_next_chunk(&reader, &chunk)) {
		AUTO_FREE uint8_t *raw = NULL;

		error_free(chunk_decode(&chunk, NULL, &raw));
		if (raw)
			assert_memory_equal(raw, content, strlen(content));
		sound += raw != NULL;
		*is_harmed |= !raw;
	}
	*is_harmed |= reader.torn || reader.damaged_spans;
	return sound;
}

static void the_layouts_are_those_that_the_manual_gives(void **state)
{
	assert_memory_equal(segment_signature().data, "tracectl-seg\2\0\0\0", SIGNATURE_SIZE);
	assert_int_equal(sizeof(struct chunk_header), 72);
	assert_int_equal(sizeof(struct counter), 16);
	assert_int_equal(sizeof(struct event_record), 32);
	assert_int_equal(sizeof(struct change_record), 88);
}

static void any_changed_byte_is_noticed_and_costs_one_chunk(void **state)
{
	AUTO_VECTOR byte_vector segment = {0};
	bool is_harmed;

	make_segment(&segment);
	for (size_t place = SIGNATURE_SIZE; place < segment.count; place++) {
		segment.items[place] ^= 0x10;
		assert_int_equal(read_segment((struct bytes){segment.items, segment.count}, &is_harmed),
				 CHUNK_COUNT - 1);
		assert_true(is_harmed);
		segment.items[place] ^= 0x10;
	}
}

static void a_torn_segment_is_read_up_to_its_tear(void **state)
{
	AUTO_VECTOR byte_vector segment = {0};
	bool is_harmed;

	make_segment(&segment);
	size_t chunk_size = (segment.count - SIGNATURE_SIZE) / CHUNK_COUNT;

	for (size_t size = 0; size <= CHUNK_COUNT * chunk_size; size++) {
		assert_int_equal(read_segment((struct bytes){segment.items, SIGNATURE_SIZE + size}, &is_harmed),
				 size / chunk_size);
		assert_int_equal(is_harmed, size % chunk_size != 0);
	}
}

static void times_are_stored_behind_their_records_as_the_manual_says(void **state)
{
	const struct event_record records[] = {{32, .time_ns = 300}, {32, .time_ns = 305}, {32, .time_ns = 304}};
	const uint8_t times[] = {0xac, 2, 5, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1};
	CLEANUP(chunk_encoder_free) struct chunk_encoder encoder = {0};
	AUTO_VECTOR byte_vector raw = {0};
	AUTO_FREE uint8_t *decoded = NULL;
	uint8_t stored[sizeof(records) + sizeof(times)];
	struct chunk chunk;

	byte_vector_append(&raw, records, sizeof(records));
	assert_true(chunk_parse(chunk_encode_records(&encoder, (struct chunk_header){.kind = CHUNK_EVENTS}, NULL, &raw),
				&chunk));
	assert_int_equal(ZSTD_decompress(stored, sizeof(stored), chunk.body.data, chunk.body.size), sizeof(stored));
	assert_memory_equal(stored + sizeof(records), times, sizeof(times));
	assert_null(chunk_decode(&chunk, NULL, &decoded));
	assert_int_equal(chunk.header.raw_size, sizeof(records));
	assert_memory_equal(decoded, records, sizeof(records));
}

static void arguments_are_packed_as_the_manual_says(void **state)
{
	const uint64_t expected = 0xa5a5a5a5a5a5a5a5, given[] = {7, 7, 10, 13, 16, expected, 4},
		       stored[] = {7, 7, 10, expected, expected, 19, 4};
	struct {
		struct event_record header;
		uint64_t argument;
	} records[ARRAY_LENGTH(given)], *packed;
	AUTO_VECTOR byte_vector raw = {0};

	for (size_t index = 0; index < ARRAY_LENGTH(given); index++)
		records[index] = (typeof(*records)){{sizeof(*records), .payload_size = 8}, given[index]};
	byte_vector_append(&raw, records, sizeof(records));
	size_t times_size = records_pack(&raw);

	packed = (void *)raw.items;
	for (size_t index = 0; index < ARRAY_LENGTH(given); index++)
		assert_int_equal(packed[index].argument, stored[index]);
	assert_true(records_unpack(raw.items, sizeof(records), times_size));
	assert_memory_equal(raw.items, records, sizeof(records));
	assert_false(records_unpack(raw.items, sizeof(records), times_size - 1));
}

static void a_wrong_version_is_damage(void **state)
{
	struct bytes start = {(const uint8_t *)"tracectl-seg\x63\0\0\0", SIGNATURE_SIZE};

	assert_int_equal(segment_reader_over(start).damaged_spans, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_layouts_are_those_that_the_manual_gives),
		cmocka_unit_test(any_changed_byte_is_noticed_and_costs_one_chunk),
		cmocka_unit_test(a_torn_segment_is_read_up_to_its_tear),
		cmocka_unit_test(times_are_stored_behind_their_records_as_the_manual_says),
		cmocka_unit_test(arguments_are_packed_as_the_manual_says),
		cmocka_unit_test(a_wrong_version_is_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
