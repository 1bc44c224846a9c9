/* Follows the processes that have loaded HotSpot. It gathers the addresses that their records use, asks the inspector
 * about them while the process still runs, and writes the answers as notes. docs/guides/java.md has the whole story. */
#include "base/clock.h"
#include "base/processor/processor.h"
#include "capture/runtimes/hotspot/frames.h"
#include "capture/runtimes/hotspot/inquiry.h"
#include "capture/runtimes/hotspot/records.h"
#include "capture/sources.h"

#include <elf.h>

/* What a JVM first does just before its exit stays unnamed, but each inquiry costs time. So they come after a small
 * part of the time for which it has been followed, within bounds. */
struct pace {
	uint64_t divisor, min_ns, max_ns;
};

static const struct pace asking_pace = {.divisor = 64, .min_ns = 20 * NS_PER_MS, .max_ns = 250 * NS_PER_MS};
static const struct pace looking_pace = {.divisor = 16, .min_ns = 40 * NS_PER_MS, .max_ns = NS_PER_SECOND};

struct followed_jvm {
	int pid;
	struct jvm_access access; /* belongs to the tasks while there are any */
	struct questions questions;
	size_t task_count;
	uint64_t found_ns;
	uint64_t ask_due_ns, look_due_ns; /* for the open questions, and for a look at the blocked threads */
	bool needs_all_sleepers;
	bool has_ended, is_dropped;
	char *problem;
	uint64_t problem_ns; /* from when on the segment has the problem's note, or UINT64_MAX */
};

struct follower {
	struct runtimes *runtimes;
	VECTOR(struct followed_jvm *) jvms;
	struct record_scanner scanner;
	int64_t last_serial;
	bool has_waits;
};

struct task {
	struct inspector_task common;
	struct follower *follower;
	struct followed_jvm *jvm;
	struct inquiry inquiry;
	uint64_t start_ns;
};

static void *open_follower(struct runtimes *runtimes)
{
	struct follower *follower = NEW(struct follower);

	follower->runtimes = runtimes;
	vector_for_each(event, &runtimes->sources->events)
		follower->has_waits |= event->source == SOURCE_OFF_CPU;
	return follower;
}

static struct followed_jvm **find_jvm(struct follower *follower, int pid)
{
	vector_for_each(jvm, &follower->jvms)
		if ((*jvm)->pid == pid)
			return jvm;
	return NULL;
}

static void free_if_unused(struct followed_jvm *jvm)
{
	if (!jvm->is_dropped || jvm->task_count)
		return;
	jvm_access_close(&jvm->access);
	questions_free(&jvm->questions);
	free(jvm->problem);
	free(jvm);
}

static void note_mapping(void *self, const struct change_record *mapping, const char *path)
{
	struct follower *follower = self;
	struct process *process = process_table_find(follower->runtimes->table, mapping->pid);

	if (!process || !process_is_described(process) || find_jvm(follower, mapping->pid))
		return;
	struct followed_jvm *jvm = NEW(struct followed_jvm);

	*jvm = (struct followed_jvm){.pid = mapping->pid,
				     .access = {.owner = &follower->runtimes->request->owner,
						.serial = ++follower->last_serial,
						.mapping = *mapping,
						.path = string_copy(path),
						.library = -1,
						.memory = -1},
				     .found_ns = mapping->time_ns,
				     .problem_ns = UINT64_MAX};
	if (PROCESSOR_NATIVE.elf_machine == EM_X86_64)
		process->runtime_words = &hotspot_words;
	vector_push(&follower->jvms, jvm);
}

static void note_end(void *self, int pid, uint64_t time_ns)
{
	struct follower *follower = self;
	struct followed_jvm **place = find_jvm(follower, pid);

	if (!place)
		return;
	(*place)->is_dropped = true;
	free_if_unused(*place);
	*place = follower->jvms.items[--follower->jvms.count];
}

/* A note must come before the record that needs it, and not at the same time. */
static void write_note(struct follower *follower, int pid, uint64_t key, uint64_t time_ns, const char *text)
{
	runtimes_write_note(follower->runtimes, RUNTIME_HOTSPOT, pid, key, time_ns - 1, bytes_of_string(text));
}

static void tell_problem(struct follower *follower, struct followed_jvm *jvm, uint64_t time_ns)
{
	if (time_ns >= jvm->problem_ns)
		return;
	jvm->problem_ns = time_ns;
	write_note(follower, jvm->pid, RUNTIME_PROBLEM_KEY, time_ns, jvm->problem);
}

static void note_record(void *self, const struct event_record *record)
{
	struct follower *follower = self;
	struct followed_jvm **jvm = find_jvm(follower, record->pid);

	if (jvm && (*jvm)->problem)
		tell_problem(follower, *jvm, record->time_ns);
	else if (jvm && !(*jvm)->has_ended)
		record_scanner_scan(&follower->scanner, follower->runtimes->table, record, &(*jvm)->questions);
}

static void note_segment(void *self)
{
	struct follower *follower = self;

	record_scanner_forget(&follower->scanner);
	vector_for_each(jvm, &follower->jvms) {
		questions_forget_answers(&(*jvm)->questions);
		(*jvm)->problem_ns = UINT64_MAX;
		(*jvm)->needs_all_sleepers = true;
		(*jvm)->look_due_ns = 0;
	}
}

static void write_answers(struct task *task)
{
	struct followed_jvm *jvm = task->jvm;

	vector_for_each(question, &task->inquiry.questions) {
		const json_t *answer = json_array_get(task->inquiry.answers, question - task->inquiry.questions.items);
		const char *text = json_string_value(json_array_get(answer, 1));

		if (!text)
			continue;
		questions_note_answer(&jvm->questions, question, json_integer_value(json_array_get(answer, 0)));
		/* What only looked like an interpreted frame must not replace the note of a real one. */
		if (*text || !question->method)
			write_note(task->follower, jvm->pid, hotspot_frame_key(question->method, question->address),
				   question->time_ns, text);
	}
}

static void note_sleeping_frames(struct task *task)
{
	const json_t *numbers = task->inquiry.frames;

	for (size_t index = 0; index + 1 < json_array_size(numbers); index += 2) {
		uint64_t address = json_integer_value(json_array_get(numbers, index));
		uint64_t method = json_integer_value(json_array_get(numbers, index + 1));

		if (hotspot_frame_key(method, address) != RUNTIME_PROBLEM_KEY)
			questions_note_use(&task->jvm->questions, address, method, task->start_ns);
	}
}

/* Until the process has run generated code, its libjvm.so may still be being loaded. */
static void note_failure(struct task *task, const struct error *error)
{
	uint64_t first_ns = UINT64_MAX;

	vector_for_each(question, &task->inquiry.questions)
		if (!question->method)
			first_ns = MIN(first_ns, question->time_ns);
	if (first_ns == UINT64_MAX || task->jvm->problem)
		return;
	task->jvm->problem = string_copy(error->message);
	tell_problem(task->follower, task->jvm, first_ns);
}

static struct error *work(void *self, struct inspector *inspector)
{
	return inquiry_run(&((struct task *)self)->inquiry, inspector);
}

static void ask(struct follower *follower, struct followed_jvm *jvm, uint64_t now_ns, bool is_urgent);

static void finish(void *self, struct error *error)
{
	struct task *task = self;
	struct followed_jvm *jvm = task->jvm;

	jvm->task_count--;
	jvm->has_ended |= task->inquiry.has_ended;
	write_answers(task);
	note_sleeping_frames(task);
	if (error)
		note_failure(task, error);
	if (json_array_size(task->inquiry.frames))
		ask(task->follower, jvm, task->start_ns, true);
	error_free(error);
	inquiry_free(&task->inquiry);
	free(task);
	free_if_unused(jvm);
}

static uint64_t next_due_ns(const struct followed_jvm *jvm, struct pace pace, uint64_t now_ns)
{
	uint64_t interval_ns = (now_ns - MIN(jvm->found_ns, now_ns)) / pace.divisor;

	return now_ns + MIN(MAX(interval_ns, pace.min_ns), pace.max_ns);
}

/* With `is_urgent`, it asks even if earlier questions are on their way or it is not yet time. */
static void ask(struct follower *follower, struct followed_jvm *jvm, uint64_t now_ns, bool is_urgent)
{
	bool looks = follower->has_waits && now_ns >= jvm->look_due_ns;

	if (jvm->problem || jvm->has_ended || jvm->is_dropped || (!looks && !jvm->questions.open.count))
		return;
	if (!is_urgent && (jvm->task_count || now_ns < jvm->ask_due_ns))
		return;
	struct task *task = NEW(struct task);

	*task = (struct task){.common = {.work = work, .done = finish},
			      .follower = follower,
			      .jvm = jvm,
			      .inquiry = {.access = &jvm->access, .questions = questions_take(&jvm->questions)},
			      .start_ns = now_ns};
	if (looks) {
		task->inquiry.sleepers = jvm->needs_all_sleepers ? "all" : "moved";
		jvm->needs_all_sleepers = false;
		jvm->look_due_ns = next_due_ns(jvm, looking_pace, now_ns);
	}
	jvm->task_count++;
	inspector_add(follower->runtimes->inspector, &task->common);
}

static uint64_t maintain(void *self, uint64_t now_ns, bool is_sync)
{
	struct follower *follower = self;
	uint64_t due_ns = UINT64_MAX;

	vector_for_each(place, &follower->jvms) {
		struct followed_jvm *jvm = *place;

		ask(follower, jvm, now_ns, is_sync);
		if (now_ns >= jvm->ask_due_ns)
			jvm->ask_due_ns = next_due_ns(jvm, asking_pace, now_ns);
		if (!jvm->problem && !jvm->has_ended)
			due_ns = MIN(due_ns, jvm->ask_due_ns);
	}
	return due_ns;
}

static void free_follower(void *self)
{
	struct follower *follower = self;

	while (follower->jvms.count)
		note_end(follower, follower->jvms.items[0]->pid, 0);
	vector_free(&follower->jvms);
	record_scanner_free(&follower->scanner);
	free(follower);
}

const struct runtime_follower hotspot_follower = {.files = "libjvm.so",
						  .open = open_follower,
						  .free = free_follower,
						  .note_mapping = note_mapping,
						  .note_end = note_end,
						  .note_record = note_record,
						  .note_segment = note_segment,
						  .maintain = maintain};
