/* An entry is the number of places, the places in the order of their offsets, and then the data: answers, and texts
 * that end in a NUL byte. A position counts from the data's start. */
#include "convert/resolve/elf/name_index.h"

#define NO_TEXT UINT32_MAX

/* Each addition copies the whole index. One that has grown past this is begun anew. */
enum { DATA_SIZE_MAX = 16 << 20 };

struct indexed_place {
	uint64_t offset;
	uint64_t answer; /* its position */
};

/* Followed by its frames. */
struct answer {
	uint64_t function_offset;
	uint32_t function, frame_count;
};

struct indexed_frame {
	uint32_t function, folder, file;
	uint32_t line, start_line;
};

void name_index_read(struct name_index *index, struct bytes entry)
{
	struct cursor in = cursor_over(entry);
	struct bytes places = cursor_take_array(&in, cursor_u64(&in), sizeof(*index->items));

	/* With a NUL byte at the end, every position in the data starts a text that ends in it. */
	if (!in.left || in.left > DATA_SIZE_MAX || in.next[in.left - 1])
		return;
	index->items = (const struct indexed_place *)places.data;
	index->count = places.size / sizeof(*index->items);
	index->data = cursor_rest(&in);
}

void name_index_open(struct name_index *index, struct cache_key key)
{
	*index = (struct name_index){.key = key, .cached = cache_map(key)};
	name_index_read(index, index->cached);
}

static const char *text_at(const struct name_index *index, uint32_t position)
{
	return position < index->data.size ? (const char *)index->data.data + position : NULL;
}

bool name_index_find(const struct name_index *index, uint64_t offset, struct code_name *out)
{
	size_t count = vector_count_up_to(index, offset, offset);
	struct indexed_frame frame;
	struct answer answer;

	if (!count || index->items[count - 1].offset != offset)
		return false;
	struct cursor in = cursor_at(index->data, index->items[count - 1].answer);

	cursor_read(&in, &answer, sizeof(answer));
	struct cursor frames = cursor_over(cursor_take_array(&in, answer.frame_count, sizeof(frame)));

	if (in.overrun)
		return false;
	out->function = bytes_of_string(text_at(index, answer.function) ?: "");
	out->function_offset = answer.function_offset;
	while (cursor_read(&frames, &frame, sizeof(frame)))
		vector_push(&out->frames, {.function = text_at(index, frame.function),
					   .folder = text_at(index, frame.folder),
					   .file = text_at(index, frame.file),
					   .line = frame.line,
					   .start_line = frame.start_line});
	return true;
}

static uint32_t next_position(const struct name_index *index)
{
	return index->data.size + index->new_data.count;
}

static uint32_t add_bytes(struct name_index *index, struct bytes text)
{
	uint32_t id = intern(&index->new_texts.keys, text.data, text.size);

	if (id == index->new_texts.count) {
		vector_push(&index->new_texts, next_position(index));
		byte_vector_append(&index->new_data, text.data, text.size);
		vector_push(&index->new_data, '\0');
	}
	return index->new_texts.items[id];
}

static uint32_t add_text(struct name_index *index, const char *text)
{
	return text ? add_bytes(index, bytes_of_string(text)) : NO_TEXT;
}

void name_index_add(struct name_index *index, uint64_t offset, const struct code_name *name)
{
	AUTO_VECTOR VECTOR(struct indexed_frame) frames = {0};

	if (!fingerprint_is_set(index->key.hash) || index->new_data.count > DATA_SIZE_MAX / 2)
		return;
	struct answer answer = {.function_offset = name->function_offset,
				.function = add_bytes(index, name->function),
				.frame_count = name->frames.count};

	vector_for_each(frame, &name->frames)
		vector_push(&frames, {.function = add_text(index, frame->function),
				      .folder = add_text(index, frame->folder),
				      .file = add_text(index, frame->file),
				      .line = frame->line,
				      .start_line = frame->start_line});
	vector_push(&index->new_places, {offset, next_position(index)});
	byte_vector_append(&index->new_data, &answer, sizeof(answer));
	byte_vector_append(&index->new_data, frames.items, frames.count * sizeof(*frames.items));
}

static int compare_places(const void *left, const void *right)
{
	return COMPARE(((const struct indexed_place *)left)->offset, ((const struct indexed_place *)right)->offset);
}

static void keep(struct name_index *index)
{
	AUTO_VECTOR byte_vector entry = {0};
	uint64_t count = index->count + index->new_places.count;
	size_t old = 0;

	vector_sort(&index->new_places, compare_places);
	byte_vector_append(&entry, &count, sizeof(count));
	vector_for_each(place, &index->new_places) {
		for (; old < index->count && index->items[old].offset < place->offset; old++)
			byte_vector_append(&entry, &index->items[old], sizeof(*place));
		byte_vector_append(&entry, place, sizeof(*place));
	}
	for (; old < index->count; old++)
		byte_vector_append(&entry, &index->items[old], sizeof(*index->items));
	byte_vector_append(&entry, index->data.data, index->data.size);
	byte_vector_append(&entry, index->new_data.items, index->new_data.count);
	vector_push(&entry, '\0');
	cache_keep(index->key, vector_bytes(&entry));
}

void name_index_close(struct name_index *index)
{
	if (index->new_places.count)
		keep(index);
	cache_unmap(&index->cached);
	vector_free(&index->new_places);
	vector_free(&index->new_data);
	map_free(&index->new_texts);
}
