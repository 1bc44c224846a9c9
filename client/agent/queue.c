#include "client/agent/queue.h"

#include "base/file.h"

#include <sys/file.h>

/* Earlier releases have written these four keys. They kept one window, whose parts were done in order. */
#define POSITION_FORMAT "{s:I, s:I, s:I, s:I}"

static struct error *read_parts(const struct queue *queue, const struct position *position, struct parts *out)
{
	const char *name = queue->parts_names[position->file_index];
	AUTO_CLOSE int fd = openat(queue->folder, name, O_RDONLY | O_CLOEXEC);

	TRY_WRAP(fd < 0 ? error_errno("cannot open it") : parts_open(out, fd), "%s", name);
	vector_for_each(part, &out->list) {
		if (json_object_get(part->head, "start_ns"))
			continue;
		part->start_ns = position->pushed_ns;
		part->duration_ns = position->converted_ns - position->pushed_ns;
	}
	return NULL;
}

static struct error *read_state(struct queue *queue)
{
	AUTO_VECTOR byte_vector text = {0};
	struct position *position = &queue->position;
	json_int_t created_unix_us, pushed_ns, end_ns, done_count;

	if (faccessat(queue->folder, queue->position_name, F_OK, 0) && errno == ENOENT)
		return NULL;
	TRY(file_read(queue->folder, queue->position_name, &text));
	AUTO_JSON json_t *saved = json_loads(text_terminate(&text), 0, NULL);

	if (json_unpack(saved, POSITION_FORMAT, "created_unix_us", &created_unix_us, "pushed_ns", &pushed_ns,
			"window_end_ns", &end_ns, "done_count", &done_count) ||
	    pushed_ns < 0 || end_ns < 0 || done_count < 0)
		return error_new("%s is damaged", queue->position_name);
	*position = (struct position){
		.created_unix_us = created_unix_us,
		.pushed_ns = pushed_ns,
		.converted_ns = MAX(pushed_ns, end_ns),
		.has_parts = end_ns || json_object_get(saved, "file_index"),
		.file_index = json_get_integer(saved, "file_index") != 0,
	};
	TRY(position->has_parts ? read_parts(queue, position, queue->parts) : NULL);
	vector_for_each(part, &queue->parts->list)
		part->is_done = part - queue->parts->list.items < done_count;
	json_for_each(index, json_object_get(saved, "also_done")) {
		if (!json_is_integer(index) || (uint64_t)json_integer_value(index) >= queue->parts->list.count)
			return error_new("%s is damaged", queue->position_name);
		queue->parts->list.items[json_integer_value(index)].is_done = true;
	}
	return NULL;
}

struct error *queue_open(struct queue *queue, const char *folder, const char *name, struct parts *parts)
{
	AUTO_FREE char *lock_name = string_format("%s.lock", name);

	queue->folder_path = string_copy(folder);
	queue->position_name = string_format("%s.json", name);
	queue->parts_names[0] = string_format("%s.window", name);
	queue->parts_names[1] = string_format("%s.window2", name);
	queue->parts = parts;
	struct error *error = folder_create(folder, 0700) ?: folder_open(AT_FDCWD, folder, &queue->folder);

	if (error)
		return error_advise(error, "choose another --state-dir");
	queue->lock = openat(queue->folder, lock_name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (queue->lock < 0)
		return error_advise(error_errno("cannot write in %s", folder), "choose another --state-dir");
	if (flock(queue->lock, LOCK_EX | LOCK_NB))
		return error_new("another agent already does the push '%s' from %s", name, folder);
	error = read_state(queue);
	return error ? error_advise(error_wrap(error, "%s", folder), "remove %s there to push the session anew",
				    queue->position_name)
		     : NULL;
}

static struct error *save(const struct queue *queue, const char *name, struct bytes content)
{
	TRY_WRAP(file_replace(queue->folder, name, content), "the state folder %s", queue->folder_path);
	return NULL;
}

static char *describe(const struct position *position, const struct parts *parts)
{
	const struct part *waiting = parts_first_waiting(parts);
	json_int_t done_count = waiting ? waiting - parts->list.items : 0;
	AUTO_JSON json_t *saved =
		json_pack(POSITION_FORMAT, "created_unix_us", (json_int_t)position->created_unix_us, "pushed_ns",
			  (json_int_t)position->pushed_ns, "window_end_ns",
			  (json_int_t)(waiting ? position->converted_ns : 0), "done_count", done_count);
	AUTO_JSON json_t *also_done = json_array();

	if (!waiting)
		return json_dumps(saved, 0);
	for (size_t index = done_count; index < parts->list.count; index++)
		if (parts->list.items[index].is_done)
			json_array_append_new(also_done, json_integer((json_int_t)index));
	json_object_set(saved, "also_done", also_done);
	json_set_integer(saved, "file_index", position->file_index);
	return json_dumps(saved, 0);
}

/* Works out the rest of the position from the parts, and removes the file that it no longer refers to. */
static struct error *commit(struct queue *queue, struct position position, const struct parts *parts)
{
	const struct part *waiting = parts_first_waiting(parts);
	struct position before = queue->position;

	position.has_parts = waiting;
	position.pushed_ns = waiting ? MIN(MAX(waiting->start_ns, 0), position.converted_ns) : position.converted_ns;
	AUTO_FREE char *text = describe(&position, parts);

	TRY(save(queue, queue->position_name, bytes_of_string(text)));
	queue->position = position;
	if (before.has_parts && (!waiting || before.file_index != position.file_index))
		unlinkat(queue->folder, queue->parts_names[before.file_index], 0);
	return NULL;
}

struct error *queue_move(struct queue *queue, int64_t created_unix_us, int64_t converted_ns)
{
	struct position position = {.created_unix_us = created_unix_us,
				    .converted_ns = converted_ns,
				    .file_index = queue->position.file_index};

	TRY(commit(queue, position, queue->parts));
	if (!queue->position.has_parts)
		parts_free(queue->parts);
	return NULL;
}

struct error *queue_save(struct queue *queue)
{
	return queue_move(queue, queue->position.created_unix_us, queue->position.converted_ns);
}

struct error *queue_add(struct queue *queue, struct bytes added, int64_t end_ns)
{
	struct position position = queue->position;
	AUTO_VECTOR byte_vector content = {0};
	CLEANUP(parts_free) struct parts parts = {0};

	if (!added.size)
		return queue_move(queue, position.created_unix_us, end_ns);
	vector_for_each(part, &queue->parts->list)
		if (!part->is_done)
			byte_vector_append(&content, part->whole.data, part->whole.size);
	byte_vector_append(&content, added.data, added.size);
	position.file_index = position.has_parts && !position.file_index;
	TRY(save(queue, queue->parts_names[position.file_index], vector_bytes(&content)));
	TRY(read_parts(queue, &position, &parts));
	position.converted_ns = end_ns;
	TRY(commit(queue, position, &parts));
	parts_free(queue->parts);
	*queue->parts = parts;
	parts = (struct parts){0};
	return NULL;
}

void queue_close(struct queue *queue)
{
	cleanup_close(&queue->folder);
	cleanup_close(&queue->lock);
	free(queue->folder_path);
	free(queue->position_name);
	free(queue->parts_names[0]);
	free(queue->parts_names[1]);
}
