#include "convert/decode/constants.h"

#include "base/text.h"
#include "convert/model/futex.h"

#include <fnmatch.h>

enum { FIRST_REALTIME_SIGNAL = 32, LAST_SIGNAL = 64, CURRENT_FOLDER = -100 };

struct flag {
	uint64_t bits;
	const char *name;
};

/* Each after a bar, and then any bits without a name. The list ends with an entry without bits. */
static void append_flags(byte_vector *out, uint64_t value, const struct flag *flags)
{
	for (; flags->bits; flags++) {
		if ((value & flags->bits) == flags->bits) {
			text_append_format(out, "|%s", flags->name);
			value &= ~flags->bits;
		}
	}
	if (value) {
		vector_push(out, '|');
		text_append_hex(out, value);
	}
}

#define EXPLAINER(name)                                                                   \
	static void name(byte_vector *out, struct value value, const struct event *event, \
			 const struct processor *processor)

EXPLAINER(explain_futex_operation)
{
	static const char *const commands[] = {"WAIT",		 "WAKE",	"FD",	       "REQUEUE",
					       "CMP_REQUEUE",	 "WAKE_OP",	"LOCK_PI",     "UNLOCK_PI",
					       "TRYLOCK_PI",	 "WAIT_BITSET", "WAKE_BITSET", "WAIT_REQUEUE_PI",
					       "CMP_REQUEUE_PI", "LOCK_PI2"};
	uint32_t command = value.number & FUTEX_COMMAND_MASK;

	if (command >= ARRAY_LENGTH(commands))
		return;
	text_append_raw(out, "FUTEX_");
	text_append_raw(out, commands[command]);
	text_append_raw(out, value.number & FUTEX_FLAG_PRIVATE ? "_PRIVATE" : "");
	append_flags(out, (uint32_t)value.number & ~(FUTEX_COMMAND_MASK | FUTEX_FLAG_PRIVATE),
		     (const struct flag[]){{FUTEX_FLAG_REALTIME, "FUTEX_CLOCK_REALTIME"}, {0}});
}

EXPLAINER(explain_futex_flags)
{
	text_append_format(out, "FUTEX2_SIZE_U%d", 8 << (value.number & 3));
	append_flags(out, value.number & ~3ULL,
		     (const struct flag[]){
			     {4, "FUTEX2_NUMA"}, {8, "FUTEX2_MPOL"}, {FUTEX_FLAG_PRIVATE, "FUTEX2_PRIVATE"}, {0}});
}

EXPLAINER(explain_futex_waiters)
{
	struct futex_waiter waiter;

	for (size_t index = 0; futex_waiter_read(event, index, &waiter); index++) {
		text_append_format(out, "%s{uaddr=0x%llx val=%llu flags=", index ? " " : "",
				   (unsigned long long)waiter.address, (unsigned long long)waiter.value);
		explain_futex_flags(out, (struct value){VALUE_UNSIGNED, waiter.flags}, event, processor);
		vector_push(out, '}');
	}
}

EXPLAINER(explain_result)
{
	/* The kernel's own, which a program never sees: the call is restarted, or fails with EINTR. */
	static const char *const restarts[] = {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND", "ENOIOCTLCMD",
					       "ERESTART_RESTARTBLOCK"};
	uint64_t code = -value.number;

	if (code - 512 < ARRAY_LENGTH(restarts))
		text_append_raw(out, restarts[code - 512]);
	else if (code && code <= ERROR_NUMBER_MAX)
		text_append_raw(out, strerrorname_np((int)code) ?: "");
}

EXPLAINER(explain_open_flags)
{
	const struct flag flags[] = {
		{0100, "O_CREAT"},
		{0200, "O_EXCL"},
		{0400, "O_NOCTTY"},
		{01000, "O_TRUNC"},
		{02000, "O_APPEND"},
		{04000, "O_NONBLOCK"},
		{04010000, "O_SYNC"},
		{010000, "O_DSYNC"},
		{020000, "O_ASYNC"},
		{processor->open_direct, "O_DIRECT"},
		{processor->open_large_file, "O_LARGEFILE"},
		{processor->open_no_follow, "O_NOFOLLOW"},
		{01000000, "O_NOATIME"},
		{02000000, "O_CLOEXEC"},
		{010000000, "O_PATH"},
		{020000000 | processor->open_directory, "O_TMPFILE"},
		{processor->open_directory, "O_DIRECTORY"},
		{0},
	};

	text_append_raw(out, (const char *const[]){"O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE"}[value.number & 3]);
	append_flags(out, (uint32_t)value.number & ~3U, flags);
}

EXPLAINER(explain_folder)
{
	text_append_raw(out, (int32_t)value.number == CURRENT_FOLDER ? "AT_FDCWD" : "");
}

EXPLAINER(explain_signal)
{
	if (value.number >= FIRST_REALTIME_SIGNAL && value.number <= LAST_SIGNAL)
		text_append_format(out, "SIGRT_%d", (int)value.number - FIRST_REALTIME_SIGNAL);
	else if (value.number < FIRST_REALTIME_SIGNAL && sigabbrev_np((int)value.number))
		text_append_format(out, "SIG%s", sigabbrev_np((int)value.number));
}

/* The letters of ps. The bit after them marks a task that was preempted. */
EXPLAINER(explain_task_state)
{
	static const char letters[] = "SDTtXZPI";
	uint8_t state = value.number;

	if (value.kind == VALUE_TEXT)
		return;
	vector_push(out, state ? letters[__builtin_ctz(state)] : 'R');
	text_append_raw(out, value.number >> strlen(letters) ? "+" : "");
}

/* Globs with ksh's @(a|b), for the event and the field. */
static const struct {
	const char *event, *field;
	value_explainer *explain;
} meanings[] = {
	{"syscalls:sys_enter_futex?(_time32)", "op", explain_futex_operation},
	{"syscalls:sys_enter_futex_@(wait|wake)", "flags", explain_futex_flags},
	{"syscalls:sys_enter_futex_waitv", "waiters", explain_futex_waiters},
	{"?(raw_)syscalls:sys_exit*", "ret", explain_result},
	{"syscalls:sys_enter_@(open|openat|open_by_handle_at|mq_open)", "@(flags|oflag)", explain_open_flags},
	{"syscalls:*", "?(old|new)dfd", explain_folder},
	{"@(syscalls|signal):*", "sig", explain_signal},
	{"sched:sched_switch", "prev_state", explain_task_state},
	{"off-cpu", "state", explain_task_state},
};

void constants_attach(struct schema *schema)
{
	if (!fnmatch("syscalls:sys_@(enter|exit)_*", schema->name, FNM_EXTMATCH))
		schema->call = strchr(schema->name + strlen("syscalls:sys_"), '_') + 1;
	vector_for_each(field, &schema->fields)
		for (size_t index = 0; index < ARRAY_LENGTH(meanings); index++)
			if (!fnmatch(meanings[index].field, field->name, FNM_EXTMATCH) &&
			    !fnmatch(meanings[index].event, schema->name, FNM_EXTMATCH))
				field->explain = meanings[index].explain;
}

const char *constants_counter_name(bool is_hardware, uint64_t config)
{
	static const char *const hardware[] = {
		"cycles",	 "instructions", "cache-references",	    "cache-misses",	      "branches",
		"branch-misses", "bus-cycles",	 "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"};
	static const char *const software[] = {"cpu-clock",	   "task-clock",   "page-faults",  "context-switches",
					       "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
					       "emulation-faults", "dummy",	   "bpf-output",   "cgroup-switches"};

	if (is_hardware)
		return config < ARRAY_LENGTH(hardware) ? hardware[config] : NULL;
	return config < ARRAY_LENGTH(software) ? software[config] : NULL;
}
