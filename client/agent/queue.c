#include "client/agent/queue.h"

#include "base/file.h"

#include <sys/file.h>

#define POSITION_FORMAT "{s:I, s:I, s:I, s:I}"
#define POSITION_MEMBERS(access, position)                                                                             \
	"created_unix_us", access(position).created_unix_us, "pushed_ns", access(position).pushed_ns, "window_end_ns", \
		access(position).window_end_ns, "done_count", access(position).done_count

static struct error *read_position(struct queue *queue)
{
	AUTO_VECTOR byte_vector text = {0};
	struct position *position = &queue->position;

	if (faccessat(queue->folder, queue->position_name, F_OK, 0) && errno == ENOENT)
		return NULL;
	TRY(file_read(queue->folder, queue->position_name, &text));
	AUTO_JSON json_t *saved = json_loads(text_terminate(&text), 0, NULL);

	if (json_unpack(saved, POSITION_FORMAT, POSITION_MEMBERS(&, *position)) || position->pushed_ns < 0 ||
	    position->done_count < 0)
		return error_new("%s is damaged", queue->position_name);
	return NULL;
}

static struct error *read_window(const struct queue *queue, struct parts *parts)
{
	AUTO_CLOSE int fd = openat(queue->folder, queue->window_name, O_RDONLY | O_CLOEXEC);

	TRY_WRAP(fd < 0 ? error_errno("cannot open it") : parts_open(parts, fd), "%s", queue->window_name);
	return NULL;
}

struct error *queue_open(struct queue *queue, const char *folder, const char *name, struct parts *parts)
{
	AUTO_FREE char *lock_name = string_format("%s.lock", name);

	queue->folder_path = string_copy(folder);
	queue->position_name = string_format("%s.json", name);
	queue->window_name = string_format("%s.window", name);
	struct error *error = folder_create(folder, 0700) ?: folder_open(AT_FDCWD, folder, &queue->folder);

	if (error)
		return error_advise(error, "choose another --state-dir");
	queue->lock = openat(queue->folder, lock_name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (queue->lock < 0)
		return error_advise(error_errno("cannot write in %s", folder), "choose another --state-dir");
	if (flock(queue->lock, LOCK_EX | LOCK_NB))
		return error_new("another agent already does the push '%s' from %s", name, folder);
	error = read_position(queue) ?: queue->position.window_end_ns ? read_window(queue, parts) : NULL;
	return error ? error_advise(error_wrap(error, "%s", folder), "remove %s there to push the session anew",
				    queue->position_name)
		     : NULL;
}

static struct error *save(const struct queue *queue, const char *name, struct bytes content)
{
	TRY_WRAP(file_replace(queue->folder, name, content), "the state folder %s", queue->folder_path);
	return NULL;
}

struct error *queue_move(struct queue *queue, struct position position)
{
	AUTO_JSON json_t *saved = json_pack(POSITION_FORMAT, POSITION_MEMBERS(+, position));
	AUTO_FREE char *text = json_dumps(saved, 0);

	TRY(save(queue, queue->position_name, bytes_of_string(text)));
	queue->position = position;
	return NULL;
}

struct error *queue_begin_window(struct queue *queue, int64_t end_ns, const struct parts *parts)
{
	TRY(save(queue, queue->window_name, parts->mapped));
	return queue_move(queue, (struct position){queue->position.created_unix_us, queue->position.pushed_ns, end_ns});
}

struct error *queue_end_window(struct queue *queue, int64_t end_ns)
{
	TRY(queue_move(queue, (struct position){queue->position.created_unix_us, end_ns}));
	unlinkat(queue->folder, queue->window_name, 0);
	return NULL;
}

void queue_close(struct queue *queue)
{
	cleanup_close(&queue->folder);
	cleanup_close(&queue->lock);
	free(queue->folder_path);
	free(queue->position_name);
	free(queue->window_name);
}
