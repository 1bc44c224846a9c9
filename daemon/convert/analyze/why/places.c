#include "convert/analyze/why/places.h"

#include "convert/model/own_frames.h"

#include <fnmatch.h>

enum {
	FRAMES_WITH_LINES = 2,
	/* How far above its wait a program's frames are taken to say what it waits for. */
	TELLING_FRAMES = 5,
	NAME_LENGTH_MAX = 60,
};

struct listed_frame {
	const struct location *location;
	const struct line *line;
};

typedef VECTOR(struct listed_frame) listed_frames;

static void list_frames(const struct pool *pool, uint32_t stack, listed_frames *out)
{
	for (; stack; stack = frames_stack(&pool->frames, stack)->parent) {
		const struct location *location =
			frames_location(&pool->frames, frames_stack(&pool->frames, stack)->location);

		for (size_t line = 0; line < location->line_count; line++)
			vector_push(out, {location, &location->lines[line]});
	}
}

static const char *name_of(const struct pool *pool, struct listed_frame frame)
{
	return (const char *)pool_function_name(pool, frame.line->function).data;
}

static bool is_called(const struct pool *pool, struct listed_frame frame, const char *pattern)
{
	return !fnmatch(pattern, name_of(pool, frame), FNM_EXTMATCH);
}

/* A long C++ name is cut where its template arguments begin. */
static void append_frame(byte_vector *out, const struct pool *pool, struct listed_frame frame, bool with_line)
{
	const char *name = name_of(pool, frame);
	size_t length = strlen(name), before_arguments = strcspn(name, "<");
	bool is_cut = length > NAME_LENGTH_MAX && before_arguments && before_arguments < length;

	text_append(out, (struct bytes){(const uint8_t *)name, is_cut ? before_arguments : length}, TEXT_TERMINAL);
	text_append_raw(out, is_cut ? "<...>" : "");
	if (!with_line || !frame.line->number)
		return;
	text_append_raw(out, " (");
	text_append(out,
		    bytes_of_string(
			    basename(pool_string(pool, frames_function(&pool->frames, frame.line->function)->file))),
		    TEXT_TERMINAL);
	text_append_format(out, ":%u)", frame.line->number);
}

/* The frames that start every thread, and those of the scheduler, say nothing. */
static bool is_commonplace(const struct pool *pool, struct listed_frame frame)
{
	return is_called(pool, frame,
			 "@(_start|__libc_start*|start_thread|*(_)clone?(3)|runtime.goexit*|\\[truncated\\]|"
			 "*(_)schedule*|ret_from_fork*|kthread|std::@(__invoke*|thread::*))");
}

void place_append(byte_vector *out, const struct pool *pool, uint32_t stack, size_t own_count)
{
	AUTO_VECTOR listed_frames frames = {0};
	uint32_t user_stack = pool_user_stack(pool, stack);
	size_t shown = 0, own_shown = 0;

	list_frames(pool, user_stack, &frames);
	/* A kernel thread has only the kernel's frames, and perhaps the mark of a stack that is cut short. */
	if (!frames.count || (frames.count == 1 && !frames.items->location->module)) {
		frames.count = 0;
		list_frames(pool, stack, &frames);
		user_stack = 0;
	}
	size_t own = user_stack ? pool_own_frame(pool, user_stack).depth : 0;

	for (size_t index = own ? own - 1 : 0; index < frames.count && own_shown < own_count; index++) {
		struct listed_frame frame = frames.items[index];

		if (is_commonplace(pool, frame) || (index > own && !frame.location->is_named && own_shown))
			continue;
		text_append_raw(out, shown++ ? " < " : "");
		append_frame(out, pool, frame, index >= own && own_shown < FRAMES_WITH_LINES);
		own_shown += index >= own;
	}
}

/* A row that names one frame must get past more than a place does, which also shows that frame's callers. */
static bool is_of_platform(const struct pool *pool, struct listed_frame frame)
{
	return is_called(pool, frame,
			 "@(@(sync|time|net|io|bufio|fmt).*|net/"
			 "*|__gthread_*|__gnu_cxx::*|*(_)cond_resched*|preempt_schedule*)") ||
	       !fnmatch("@(lib@(stdc++|c++|gcc_s).so*|ld-linux*|\\[vdso\\]|@(ntdll|kernel32|kernelbase|win32u|user32|"
			"wow64*).dll)",
			pool_module_name(pool, frame.location->module), FNM_EXTMATCH | FNM_CASEFOLD);
}

/* An offset alone says nothing, so a frame without a name is given that of the function which it called. */
static uint32_t name_after_callee(struct pool *pool, uint32_t own_stack, uint32_t whole_stack)
{
	struct stack own = *frames_stack(&pool->frames, own_stack);
	struct location location = *frames_location(&pool->frames, own.location);
	struct line line = frames_location(&pool->frames, own.location)->lines[0];
	struct function function = *frames_function(&pool->frames, line.function);
	const struct location *callee = NULL;

	if (location.is_named || !location.module)
		return own_stack;
	for (uint32_t id = whole_stack; id > own_stack; id = frames_stack(&pool->frames, id)->parent) {
		const struct location *inner =
			frames_location(&pool->frames, frames_stack(&pool->frames, id)->location);

		callee = inner->is_named ? inner : callee;
	}
	if (!callee)
		return own_stack;
	AUTO_FREE char *name =
		string_format("%s (in %s)", pool_string(pool, function.name),
			      pool_function_name(pool, callee->lines[callee->line_count - 1].function).data);

	function.name = pool_add_string(pool, name);
	line.function = frames_add_function(&pool->frames, function);
	location.line_count = 1;
	return frames_push(&pool->frames, own.parent, frames_add_location(&pool->frames, &location, &line));
}

uint32_t place_own_stack(struct pool *pool, uint32_t stack)
{
	struct frames *frames = &pool->frames;
	uint32_t user_stack = pool_user_stack(pool, stack);
	const struct stack *leaf = frames_stack(frames, user_stack);
	bool is_kernel_thread = !leaf->parent && !frames_location(frames, leaf->location)->module;

	for (uint32_t rest = is_kernel_thread ? stack : user_stack; rest;
	     rest = frames_drop_functions(frames, rest, 1)) {
		if (!is_kernel_thread)
			rest = frames_drop_functions(frames, rest, pool_own_frame(pool, rest).depth);
		uint32_t id = frames_stack(frames, rest)->location;
		const struct location *location = frames_location(frames, id);
		struct listed_frame frame = {location, location->lines};

		if (!is_commonplace(pool, frame) && !is_of_platform(pool, frame) && !pool_is_in_c_library(pool, id))
			return name_after_callee(pool, rest, user_stack);
	}
	return is_kernel_thread ? stack : user_stack;
}

/* The kernel's functions, and for stacks without those the C library's and Go's. */
#define IDLE_FUNCTIONS                                                                                               \
	"*(_)?(GI_)*(_)?(libc_)?(do_|x64_sys_|arm64_sys_)"                                                           \
	"@(epoll_?(p)wait?(2)|?(p)poll|?(p)select?(6)|accept?(4)|?(clock_)nanosleep*|?(rt_)sig@(timedwait|suspend)|" \
	"pause|pthread_cond_*wait*|io_?(p)getevents|io_uring_enter|inotify_read|n_tty_read|worker_thread|"           \
	"rescuer_thread|smpboot_thread_fn|kthread|runtime.@(notesleep|notetsleep*|netpoll|usleep*)|"                 \
	"std::*@(Condvar|thread::park)*)"
/* These wait for work by means of a lock. */
#define WORK_FUNCTIONS "@(*[Qq]ueue*_get*|runtime.@(stopm|stoplockedm|templateThread|sysmon))"
#define REAPING_FUNCTIONS "*(_)?(GI_)*(_)?(do_|x64_sys_|arm64_sys_)@(wait4|waitid|waitpid|pthread_*join*)"

static bool is_about_lock(const struct pool *pool, struct listed_frame frame)
{
	const char *name = name_of(pool, frame);

	return strstr(name, "Lock") || strcasestr(name, "acquire") ||
	       (strstr(name, "lock") && !strstr(name, "clock") && !strstr(name, "block") && !strstr(name, "Block") &&
		!strstr(name, "Clock") && !strstr(name, "unique_lock"));
}

/* A JVM waits for everything on a condition of the C library. */
static enum wait_manner manner_of_java(enum java_wait wait)
{
	switch (wait) {
	case JAVA_WAIT_SLEEP:
	case JAVA_WAIT_WORK:
	case JAVA_WAIT_CONDITION:
	case JAVA_WAIT_PARK:
		return MANNER_IDLE;
	case JAVA_WAIT_JOIN:
		return MANNER_REAPING;
	default:
		return MANNER_STALLED;
	}
}

/* Some programs, such as PostgreSQL, wait for their own locks in the call in which they wait for work. */
enum wait_manner place_manner(const struct pool *pool, uint32_t stack)
{
	AUTO_VECTOR listed_frames frames = {0};
	enum wait_manner manner = MANNER_STALLED;
	enum java_wait java = pool_java_wait(pool, stack);
	enum python_wait python = pool_python_wait(pool, stack);

	if (java != JAVA_WAIT_NONE)
		return manner_of_java(java);
	if (python == PYTHON_WAIT_CONDITION || python == PYTHON_WAIT_JOIN)
		return python == PYTHON_WAIT_JOIN ? MANNER_REAPING : MANNER_IDLE;
	list_frames(pool, stack, &frames);
	size_t own = frames.count ? pool_own_frame(pool, stack).depth ?: frames.count : 0;

	for (size_t index = 0; index < frames.count && index < own + TELLING_FRAMES; index++)
		if (is_called(pool, frames.items[index], WORK_FUNCTIONS))
			return MANNER_IDLE;
	for (size_t index = 0; index < frames.count && index < own + TELLING_FRAMES; index++) {
		if (index >= own && is_about_lock(pool, frames.items[index]))
			return MANNER_STALLED;
		if (index < own && is_called(pool, frames.items[index], "*(_)lll_lock_wait*"))
			return MANNER_STALLED;
		if (index <= own && is_called(pool, frames.items[index], IDLE_FUNCTIONS))
			manner = MANNER_IDLE;
		else if (index <= own && is_called(pool, frames.items[index], REAPING_FUNCTIONS))
			manner = MANNER_REAPING;
	}
	return manner;
}
