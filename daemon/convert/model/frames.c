#include "convert/model/frames.h"

void frames_init(struct frames *frames)
{
	*frames = (struct frames){0};
	frames_add_function(frames, (struct function){0});
	frames_add_location(frames, &(struct location){0}, NULL);
	frames_push(frames, 0, 0);
}

uint32_t frames_add_function(struct frames *frames, struct function function)
{
	return intern(&frames->functions, &function, sizeof(function));
}

uint32_t frames_add_location(struct frames *frames, const struct location *location, const struct line *lines)
{
	AUTO_VECTOR byte_vector key = {0};

	byte_vector_append(&key, location, sizeof(*location));
	if (lines)
		byte_vector_append(&key, lines, location->line_count * sizeof(*lines));
	return intern(&frames->locations, key.items, key.count);
}

uint32_t frames_add_label(struct frames *frames, uint32_t name)
{
	struct line line = {frames_add_function(frames, (struct function){.name = name}), 0};

	return frames_add_location(frames, &(struct location){.line_count = 1}, &line);
}

uint32_t frames_push(struct frames *frames, uint32_t parent, uint32_t location)
{
	return intern(&frames->stacks, &(struct stack){parent, location}, sizeof(struct stack));
}

uint32_t frames_drop_functions(struct frames *frames, uint32_t stack, size_t count)
{
	for (; stack && count; stack = frames_stack(frames, stack)->parent) {
		const struct location *location = frames_location(frames, frames_stack(frames, stack)->location);
		struct location rest = *location;

		if (count < location->line_count) {
			rest.line_count -= count;
			return frames_push(frames, frames_stack(frames, stack)->parent,
					   frames_add_location(frames, &rest, location->lines + count));
		}
		count -= location->line_count;
	}
	return stack;
}

void frames_list_locations(const struct frames *frames, uint32_t stack, id_vector *out)
{
	for (; stack; stack = frames_stack(frames, stack)->parent)
		vector_push(out, frames_stack(frames, stack)->location);
}

void frames_list_functions(const struct frames *frames, uint32_t stack, id_vector *out)
{
	for (; stack; stack = frames_stack(frames, stack)->parent) {
		const struct location *location = frames_location(frames, frames_stack(frames, stack)->location);

		for (size_t index = 0; index < location->line_count; index++)
			vector_push(out, location->lines[index].function);
	}
}

void frames_free(struct frames *frames)
{
	intern_table_free(&frames->functions);
	intern_table_free(&frames->locations);
	intern_table_free(&frames->stacks);
}
