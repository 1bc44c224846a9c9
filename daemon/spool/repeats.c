#include "spool/repeats.h"

#include "base/intern.h"

bool repeats_find_stack(const uint8_t *chunk, struct bytes record, struct bytes *out)
{
	const struct event_record *header = (const struct event_record *)record.data;
	struct stack_reference reference;

	if (record.size < sizeof(*header))
		return false;
	struct cursor in = cursor_at(record, event_record_head_size(header));

	if (!(header->flags & RECORD_STACK_REPEATED)) {
		*out = cursor_take(&in, in.left);
		return !in.overrun;
	}
	if (!cursor_read(&in, &reference, sizeof(reference)) || reference.size % sizeof(uint64_t))
		return false;
	in = cursor_at((struct bytes){chunk, record.data - chunk}, reference.offset);
	*out = cursor_take(&in, reference.size);
	return !in.overrun;
}

void repeats_append(struct repeats *repeats, byte_vector *chunk, const struct event_record *record, struct bytes stack)
{
	size_t start = chunk->count, head_size = event_record_head_size(record);
	uint16_t flags = record->flags & ~RECORD_STACK_REPEATED;

	if (flags & RECORD_STACK_REDUCED) {
		struct stack_reference *slot =
			&repeats->slots[intern_hash_bytes(stack.data, stack.size) % REPEATS_SLOTS];

		if (slot->size == stack.size && slot->offset + slot->size <= start &&
		    !memcmp(chunk->items + slot->offset, stack.data, stack.size)) {
			flags |= RECORD_STACK_REPEATED;
			stack = (struct bytes){(const uint8_t *)slot, sizeof(*slot)};
		} else {
			*slot = (struct stack_reference){.offset = start + head_size, .size = stack.size};
		}
	}
	struct event_record *stored = memcpy(vector_extend(chunk, head_size + stack.size), record, head_size);

	memcpy((uint8_t *)stored + head_size, stack.data, stack.size);
	stored->size = head_size + stack.size;
	stored->flags = flags;
}
