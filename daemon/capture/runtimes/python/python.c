/* Follows CPython. The inspector says of each file that may be one how that build lays things out. The BPF programs are
 * then told of every process that maps it, and read the frames themselves. */
#include "base/clock.h"
#include "base/log.h"
#include "capture/runtimes/python/codes.h"
#include "capture/runtimes/python/sampling.h"
#include "capture/store/mapped_file.h"

#include <sys/param.h>

/* Past this, all code objects are forgotten, and the BPF programs send those anew that are still in use. */
enum { CODES_SIZE_MAX = 24 << 20 };

/* A process's last records come after its end. */
#define LINGER_NS (2 * NS_PER_SECOND)

struct build_key {
	struct file_identity file;
	uint64_t file_offset;
};

/* What is known of one mapping of one file. Its addresses count from the mapping's start. */
struct build {
	enum { BUILD_NEW, BUILD_ASKED_ABOUT, BUILD_IS_OTHER, BUILD_IS_PYTHON, BUILD_IS_UNREADABLE } state;
	struct python_process relative;
	char *problem;
};

struct followed_process {
	int pid;
	uint32_t build;
	uint64_t start; /* of the mapping */
	uint64_t salt, sampled_from_ns, ended_ns;
};

struct python {
	struct runtimes *runtimes;
	MAP(struct build) builds;
	VECTOR(struct followed_process) processes;
	struct python_codes codes;
	uint64_t last_salt, next_sweep_ns;
	bool has_asked_for_twin;
	uint64_t twin_added_ns; /* or 0 */
	char *sampling_problem;
	bool owes_problems; /* to this segment */
};

static void set_in_tracers(const struct python *python, int pid, const struct python_process *settings)
{
	const struct sources *sources = python->runtimes->sources;

	if (sources->tracer)
		tracer_set_python(sources->tracer, pid, settings);
	vector_for_each(sampler, &sources->samplers)
		if (sampler->tracer)
			tracer_set_python(sampler->tracer, pid, settings);
}

static void tell_problem(struct python *python, const struct followed_process *process)
{
	const char *problem = python->builds.items[process->build].problem ?: python->sampling_problem;

	if (problem && !process->ended_ns)
		runtimes_write_note(python->runtimes, RUNTIME_PYTHON, process->pid, RUNTIME_PROBLEM_KEY, clock_now_ns(),
				    bytes_of_string(problem));
}

static void tell_tracers(struct python *python, struct followed_process *process)
{
	const struct build *build = &python->builds.items[process->build];
	struct python_process settings = build->relative;

	tell_problem(python, process);
	if (build->state != BUILD_IS_PYTHON || process->ended_ns)
		return;
	process->salt = process->salt ?: (python->last_salt += 0x9e3779b97f4a7c15ULL);
	if (python->twin_added_ns && !process->sampled_from_ns)
		process->sampled_from_ns = clock_now_ns();
	settings.first_interpreter += process->start;
	settings.code_type += process->start;
	settings.string_type += process->start;
	settings.bytes_type += process->start;
	settings.salt = process->salt;
	settings.sampled_from_ns = process->sampled_from_ns;
	set_in_tracers(python, process->pid, &settings);
}

struct twin_task {
	struct inspector_task task;
	struct python *python;
	uint16_t event;
	struct tracer *tracer;
};

static struct error *open_twin(void *self, struct inspector *inspector)
{
	struct twin_task *task = self;

	return sampling_open_tracer(task->python->runtimes->sources, task->event, &task->tracer);
}

static void add_twin(void *self, struct error *error)
{
	AUTO_FREE struct twin_task *task = self;
	struct python *python = task->python;

	error = error ?: python_codes_listen(&python->codes, tracer_python_codes_fd(task->tracer));
	if (error)
		tracer_free(task->tracer);
	else
		error = sampling_add_twin(python->runtimes, task->event, task->tracer);
	if (!error)
		python->twin_added_ns = clock_now_ns();
	else if (!python->sampling_problem)
		python->sampling_problem = string_format("its samples need a BPF program: %s", error->message);
	error_free(error);
	vector_for_each(process, &python->processes)
		tell_tracers(python, process);
}

/* Only the first sampled event gets one, so that a process's samples change their way at one moment. */
static void ask_for_twin(struct python *python)
{
	if (python->has_asked_for_twin)
		return;
	python->has_asked_for_twin = true;
	vector_for_each(sampler, &python->runtimes->sources->samplers) {
		if (!sampling_needs_twin(sampler))
			continue;
		struct twin_task *task = NEW(struct twin_task);

		*task = (struct twin_task){{open_twin, add_twin}, python, sampler->event};
		inspector_add(python->runtimes->inspector, &task->task);
		return;
	}
}

/* Both take longer than a short script runs. */
static void expect(void *self)
{
	inspector_start(((struct python *)self)->runtimes->inspector);
	ask_for_twin(self);
}

struct build_task {
	struct inspector_task task;
	struct python *python;
	uint32_t build;
	struct change_record mapping;
	char *path;
	struct message reply;
};

static struct error *inspect_build(void *self, struct inspector *inspector)
{
	struct build_task *task = self;
	AUTO_DESCRIPTORS int_vector descriptors = {0};
	int fd = mapped_file_open(&task->mapping, task->path);

	if (fd < 0)
		return error_new("%s could not be opened", task->path);
	return inspector_call(inspector, "InspectPython",
			      json_pack("{s:o, s:I}", "file", descriptors_add(&descriptors, fd), "file_offset",
					(json_int_t)task->mapping.file_offset),
			      &descriptors, &task->reply);
}

/* The BPF programs bound every number themselves. */
static void read_build(const json_t *reply, struct python_process *out)
{
	const json_t *layout = json_object_get(reply, "layout");

	out->first_interpreter = json_get_integer(reply, "first_interpreter");
	out->code_type = json_get_integer(reply, "code_type");
	out->string_type = json_get_integer(reply, "string_type");
	out->bytes_type = json_get_integer(reply, "bytes_type");
#define READ_MEMBER(name) out->layout.name = json_get_integer(layout, #name);
	PYTHON_LAYOUT(READ_MEMBER)
}

/* Without an answer, the next process that maps the file asks again. */
static void take_build(void *self, struct error *error)
{
	AUTO_FREE struct build_task *task = self;
	struct python *python = task->python;
	struct build *build = &python->builds.items[task->build];
	const json_t *reply = error ? NULL : message_parameters(&task->reply);

	free(build->problem);
	build->problem = error ? string_copy(error->message) : NULL;
	if (error)
		build->state = task->reply.body ? BUILD_IS_UNREADABLE : BUILD_NEW;
	else
		build->state = json_object_get(reply, "layout") ? BUILD_IS_PYTHON : BUILD_IS_OTHER;
	read_build(reply, &build->relative);
	vector_for_each(process, &python->processes)
		if (process->build == task->build)
			tell_tracers(python, process);
	if (build->state == BUILD_IS_PYTHON)
		ask_for_twin(python);
	error_free(error);
	message_free(&task->reply);
	free(task->path);
}

static void follow(struct python *python, int pid, uint32_t build, uint64_t start)
{
	vector_for_each(process, &python->processes)
		if (process->pid == pid && process->build == build && !process->ended_ns)
			return;
	vector_push(&python->processes, {.pid = pid, .build = build, .start = start});
	tell_tracers(python, &python->processes.items[python->processes.count - 1]);
}

static void note_mapping(void *self, const struct change_record *mapping, const char *path)
{
	struct python *python = self;
	struct build_key key = {mapping->file, mapping->file_offset};
	struct build *build = map_slot(&python->builds, key);
	uint32_t id = build - python->builds.items;

	if (build->state != BUILD_IS_OTHER)
		follow(python, mapping->pid, id, mapping->start);
	if (build->state != BUILD_NEW)
		return;
	struct build_task *task = NEW(struct build_task);

	build->state = BUILD_ASKED_ABOUT;
	*task = (struct build_task){{inspect_build, take_build}, python, id, *mapping, string_copy(path)};
	inspector_add(python->runtimes->inspector, &task->task);
}

/* The BPF program has taken its samples up to this moment, whenever it ended. */
static void note_end(void *self, int pid, uint64_t time_ns)
{
	struct python *python = self;

	vector_for_each(process, &python->processes) {
		if (process->pid != pid || process->ended_ns)
			continue;
		set_in_tracers(python, pid, NULL);
		process->ended_ns = clock_now_ns();
	}
}

static void note_fork(void *self, int parent_pid, int pid, uint64_t time_ns)
{
	struct python *python = self;

	if (time_ns < python->twin_added_ns)
		sampling_attach_late(python->runtimes->sources, pid);
	for (size_t index = python->processes.count; index-- > 0;) {
		struct followed_process parent = python->processes.items[index];

		if (parent.pid == parent_pid && !parent.ended_ns)
			follow(python, pid, parent.build, parent.start);
	}
}

static void note_record(void *self, const struct event_record *record)
{
	if (record->flags & RECORD_HAS_RUNTIME_FRAMES)
		python_codes_note_record(&((struct python *)self)->codes, record);
}

static bool takes_samples(void *self, int pid, uint64_t time_ns)
{
	vector_for_each(process, &((struct python *)self)->processes)
		if (process->pid == pid && process->sampled_from_ns && time_ns >= process->sampled_from_ns &&
		    time_ns < (process->ended_ns ?: UINT64_MAX))
			return true;
	return false;
}

static void note_segment(void *self)
{
	struct python *python = self;

	python_codes_note_segment(&python->codes);
	python->owes_problems = true;
}

static bool is_followed(void *self, int pid)
{
	vector_for_each(process, &((struct python *)self)->processes)
		if (process->pid == pid)
			return true;
	return false;
}

static void forget_ended(struct python *python, uint64_t now_ns)
{
	size_t count = python->processes.count;

	python->processes.count = 0;
	for (const struct followed_process *process = python->processes.items;
	     count && process < python->processes.items + count; process++)
		if (!process->ended_ns || process->ended_ns + LINGER_NS > now_ns)
			python->processes.items[python->processes.count++] = *process;
	if (python->processes.count < count)
		python_codes_retain(&python->codes, is_followed, python);
}

/* A new salt gives every code object a new id. */
static void start_afresh(struct python *python)
{
	python_codes_retain(&python->codes, NULL, NULL);
	vector_for_each(process, &python->processes) {
		process->salt = 0;
		tell_tracers(python, process);
	}
}

static uint64_t maintain(void *self, uint64_t now_ns, bool is_sync)
{
	struct python *python = self;

	python_codes_receive(&python->codes);
	for (size_t index = 0; python->owes_problems && index < python->processes.count; index++)
		tell_problem(python, &python->processes.items[index]);
	python->owes_problems = false;
	if (now_ns >= python->next_sweep_ns) {
		python->next_sweep_ns = now_ns + LINGER_NS;
		forget_ended(python, now_ns);
	}
	if (python->codes.size > CODES_SIZE_MAX)
		start_afresh(python);
	return UINT64_MAX;
}

static void *open_python(struct runtimes *runtimes)
{
	struct python *python = NEW(struct python);

	python->runtimes = python->codes.runtimes = runtimes;
	python->last_salt = clock_now_ns();
	if (runtimes->sources->tracer)
		log_error(python_codes_listen(&python->codes, tracer_python_codes_fd(runtimes->sources->tracer)));
	return python;
}

static void free_python(void *self)
{
	struct python *python = self;

	vector_for_each(build, &python->builds)
		free(build->problem);
	map_free(&python->builds);
	vector_free(&python->processes);
	python_codes_free(&python->codes);
	free(python->sampling_problem);
	free(python);
}

const struct runtime_follower python_follower = {
	.files = PYTHON_FILES,
	.open = open_python,
	.free = free_python,
	.note_mapping = note_mapping,
	.note_end = note_end,
	.commands = "@(*python*|*.py*|*[ /]@(uv|uvx|poetry|pdm|pipenv|hatch) *)",
	.expect = expect,
	.note_fork = note_fork,
	.note_record = note_record,
	.takes_samples = takes_samples,
	.note_segment = note_segment,
	.maintain = maintain,
};
