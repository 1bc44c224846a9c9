#include "capture/runtimes/hotspot/inquiry.h"

#include "base/hotspot.h"
#include "capture/access.h"
#include "capture/processes/procfs.h"
#include "capture/store/mapped_file.h"

#include <fcntl.h>

enum { QUESTIONS_PER_CALL = 2048 };

/* A process may gain privileges, or forbid inspection, at any time. */
static struct error *check_access(const struct jvm_access *access)
{
	enum access_verdict verdict = access_judge_task(access->owner, access->mapping.tid);

	if (verdict == ACCESS_GRANTED ||
	    (verdict == ACCESS_TASK_ENDED && access_grants_process(access->owner, access->mapping.pid)))
		return NULL;
	return error_new("it has privileges, or forbids inspection");
}

/* The descriptor stays with the memory that the process has now, whatever it runs later. */
static struct error *open_process(struct inquiry *inquiry)
{
	struct jvm_access *access = inquiry->access;

	/* The thread that loaded the library may have ended. */
	if (procfs_status_number(access->mapping.tid, "Tgid:") != access->mapping.pid)
		access->mapping.tid = access->mapping.pid;
	AUTO_FREE char *path = string_format("/proc/%d/mem", access->mapping.tid);

	TRY(check_access(access));
	AUTO_CLOSE int memory = open(path, O_RDONLY | O_CLOEXEC);

	if (memory < 0 && errno != ENOENT && errno != ESRCH)
		return error_errno("cannot open its memory");
	AUTO_CLOSE int library = mapped_file_open(&access->mapping, access->path);

	TRY(check_access(access));
	inquiry->has_ended = memory < 0 || procfs_status_number(access->mapping.tid, "Tgid:") < 0 ||
			     access_judge_task(access->owner, access->mapping.tid) != ACCESS_GRANTED;
	if (inquiry->has_ended)
		return NULL;
	if (library < 0)
		return error_new("cannot open %s", access->path);
	access->memory = take_fd(&memory);
	access->library = take_fd(&library);
	return NULL;
}

static json_t *list_questions(const struct inquiry *inquiry, size_t first)
{
	json_t *numbers = json_array();

	for (size_t index = first; index < MIN(inquiry->questions.count, first + QUESTIONS_PER_CALL); index++) {
		const struct question *question = &inquiry->questions.items[index];

		json_array_append_new(numbers, json_integer((json_int_t)question->address));
		json_array_append_new(numbers, json_integer((json_int_t)question->method));
		json_array_append_new(numbers, json_integer(question->stamp));
	}
	return numbers;
}

static struct error *call(struct inquiry *inquiry, struct inspector *inspector)
{
	const struct jvm_access *access = inquiry->access;
	size_t first = json_array_size(inquiry->answers);
	AUTO_VECTOR int_vector descriptors = {0};
	AUTO_MESSAGE struct message reply = {0};
	json_t *parameters =
		json_pack("{s:I, s:I, s:I, s:o, s:s*}", "serial", (json_int_t)access->serial, "start",
			  (json_int_t)access->mapping.start, "file_offset", (json_int_t)access->mapping.file_offset,
			  "questions", list_questions(inquiry, first), "sleepers", first ? NULL : inquiry->sleepers);

	json_object_set_new(parameters, "library", descriptors_add(&descriptors, access->library));
	json_object_set_new(parameters, "memory", descriptors_add(&descriptors, access->memory));
	TRY(inspector_call(inspector, HOTSPOT_METHOD, parameters, &descriptors, &reply));
	TRY(check_access(access));
	json_array_extend(inquiry->answers, json_object_get(message_parameters(&reply), "answers"));
	json_array_extend(inquiry->frames, json_object_get(message_parameters(&reply), "frames"));
	inquiry->has_ended = json_get_boolean(message_parameters(&reply), "has_ended");
	if (!inquiry->has_ended && first < inquiry->questions.count && json_array_size(inquiry->answers) == first)
		return error_new("the inspector has given no answer");
	return NULL;
}

struct error *inquiry_run(struct inquiry *inquiry, struct inspector *inspector)
{
	inquiry->answers = json_array();
	inquiry->frames = json_array();
	if (inquiry->access->memory < 0)
		TRY(open_process(inquiry));
	while (!inquiry->has_ended) {
		TRY(call(inquiry, inspector));
		if (json_array_size(inquiry->answers) >= inquiry->questions.count)
			break;
	}
	return NULL;
}

void inquiry_free(struct inquiry *inquiry)
{
	vector_free(&inquiry->questions);
	json_decref(inquiry->answers);
	json_decref(inquiry->frames);
}

void jvm_access_close(struct jvm_access *access)
{
	cleanup_close(&access->library);
	cleanup_close(&access->memory);
	free(TAKE(access->path));
}
