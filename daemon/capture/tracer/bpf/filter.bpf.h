/* --filter. Each comparison gives a bit, and the loader has worked out the verdict for every combination of them. */
#pragma once

#include "capture/tracer/bpf/ring.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1); /* the loader sets the real number */
	__type(key, __u32);
	__type(value, struct filter_comparison);
} comparisons SEC(".maps");

/* For each event and comparison. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct filter_operand);
} operands SEC(".maps");

/* Values that change from step to step are in the ring, where the verifier does not follow them. */
struct judge {
	struct ring *ring;
	struct event_record *record;
	const struct filter_comparison *comparison;
};

static __always_inline const void *in_record(const struct judge *judge, __u64 offset)
{
	OPAQUE(offset);
	return (const __u8 *)judge->record + (offset & 0x7fff);
}

/* Bit N of the state says that the pattern's first N characters match the text so far. */
static long match_byte(__u64 index, struct judge *judge)
{
	struct filter_state *state = &judge->ring->filter;
	__u8 byte = *(const __u8 *)in_record(judge, state->text_offset++);
	__u64 low = state->matched[0], high = state->matched[1];

	if (!byte)
		return 1;
	state->matched[0] = (low << 1 & judge->comparison->accepts[byte][0]) | (low & judge->comparison->stars[0]);
	state->matched[1] =
		((high << 1 | low >> 63) & judge->comparison->accepts[byte][1]) | (high & judge->comparison->stars[1]);
	return !(state->matched[0] | state->matched[1]);
}

/* Sets where the text is. Says whether there is one. */
static __always_inline bool locate_text(const struct judge *judge, const struct filter_operand *operand)
{
	volatile struct filter_state *state = &judge->ring->filter;

	state->text_offset = operand->offset;
	state->text_size = operand->size;
	if (operand->source == OPERAND_LOCATED_TEXT) {
		__u32 location = *(const __u32 *)in_record(judge, operand->offset);

		state->text_offset = operand->size + (location & 0xffff);
		state->text_size = location >> 16;
	} else if (operand->source == OPERAND_STRING) {
		state->text_offset = sizeof(*judge->record) + judge->record->payload_size;
		for (int index = 0; index < STRINGS_MAX; index++) {
			__u16 length = *(const __u16 *)in_record(judge, state->text_offset);

			state->text_offset += sizeof(length);
			state->text_size = length;
			if (index == operand->size)
				return length < RECORD_STRING_UNREAD;
			state->text_offset += length < RECORD_STRING_UNREAD ? length : 0;
		}
	}
	return true;
}

static __always_inline bool holds_for_text(struct judge *judge, const struct filter_operand *operand)
{
	volatile struct filter_state *state = &judge->ring->filter;
	const struct filter_comparison *comparison = judge->comparison;

	if (!locate_text(judge, operand))
		return false;
	state->matched[0] = 1;
	state->matched[1] = 0;
	bpf_loop(state->text_size, match_byte, judge, 0);
	return comparison->relation >>
		       ((state->matched[0] & comparison->whole[0]) | (state->matched[1] & comparison->whole[1]) ? 1
														: 0) &
	       1;
}

static __always_inline bool holds_for_number(const struct judge *judge, const struct filter_operand *operand)
{
	const struct filter_comparison *comparison = judge->comparison;
	__u64 unused_bits = (64 - 8 * operand->size) & 63, raw = *(const __u64 *)in_record(judge, operand->offset)
								 << unused_bits;
	__u64 value = operand->source == OPERAND_UNSIGNED ? raw >> unused_bits : (__u64)((__s64)raw >> unused_bits);
	bool is_negative = operand->source != OPERAND_UNSIGNED && (__s64)value < 0;

	if (is_negative && operand->source == OPERAND_ID)
		return false;
	is_negative &= !comparison->has_mask;
	value &= comparison->mask;
	if (is_negative != comparison->is_negative)
		return comparison->relation >> (is_negative ? 0 : 2) & 1;
	return comparison->relation >> (value < comparison->number ? 0 : value == comparison->number ? 1 : 2) & 1;
}

static long compare(__u64 index, const struct judge *outer)
{
	__u32 key = index, operand_key = outer->record->event * settings.comparison_count + key;
	struct judge judge = {outer->ring, outer->record, bpf_map_lookup_elem(&comparisons, &key)};
	const struct filter_operand *operand = bpf_map_lookup_elem(&operands, &operand_key);

	if (!operand || !judge.comparison || operand->source == OPERAND_FALSE ||
	    (operand->null_mask && *(const __u16 *)in_record(&judge, operand->null_offset) & operand->null_mask))
		return 0;
	if (operand->source == OPERAND_TRUE ||
	    (operand->source >= OPERAND_TEXT ? holds_for_text(&judge, operand) : holds_for_number(&judge, operand)))
		judge.ring->filter.outcomes |= 1ULL << (key & 63);
	return 0;
}

/* What is not in the record goes into the room that is reserved behind it. */
static __always_inline struct filter_input *filter_input_of(const struct reservation *place)
{
	return (struct filter_input *)((__u8 *)place->record + FILTER_INPUT_OFFSET);
}

static __always_inline bool filter_rejects_input(const struct reservation *place)
{
	struct judge judge = {place->ring, place->record};

	place->ring->filter.outcomes = 0;
	bpf_loop(settings.comparison_count, compare, &judge, 0);
	__u64 outcomes = *(volatile __u64 *)&place->ring->filter.outcomes & ((1 << FILTER_COMPARISONS_MAX) - 1);

	if (tables.filter_verdicts[outcomes / 8] >> outcomes % 8 & 1)
		return false;
	place->ring->filtered++;
	record_cancel(place);
	return true;
}

/* For a record of the running task that has no duration. Cancels one that it rejects. */
static __always_inline bool filter_rejects(const struct reservation *place)
{
	if (!settings.comparison_count)
		return false;
	bpf_get_current_comm(filter_input_of(place)->comm, RECORD_COMM_SIZE);
	filter_input_of(place)->is_untimed = true;
	return filter_rejects_input(place);
}
