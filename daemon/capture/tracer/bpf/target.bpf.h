/* Which tasks are captured, and their ids in the daemon's pid namespace. */
#pragma once

#include "capture/tracer/bpf/kernel.bpf.h"
#include "capture/tracer/bpf/shared.h"

/* Each has a section to itself, which the loader maps as that structure. */
const volatile struct tracer_settings settings SEC(SETTINGS_SECTION) = {};
const volatile struct tracer_tables tables SEC(TABLES_SECTION) = {};
struct tracer_shared shared SEC(SHARED_SECTION) = {};

/* Learned by seed_targets(), which runs as the daemon. */
int daemon_tgid = 0;
__u32 daemon_level = 0;
__u64 daemon_namespace = 0;
bool awaited_exec_seen = false;

/* A bit per kernel thread id. It marks the targets or, when all is captured, the daemon's own tasks. Every new task
 * has its bit set or cleared, so an id that is used again needs no clean-up. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PID_LIMIT / 64);
	__type(key, __u32);
	__type(value, __u64);
} marks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} target_cgroup SEC(".maps");

static __always_inline bool is_marked(__u32 tid)
{
	__u32 index = tid / 64;
	__u64 *word = bpf_map_lookup_elem(&marks, &index);

	return word && *word >> (tid % 64) & 1;
}

static __always_inline void mark(__u32 tid, bool wanted)
{
	__u32 index = tid / 64;
	__u64 *word = bpf_map_lookup_elem(&marks, &index), bit = 1ULL << (tid % 64);

	if (!word || !!(*word & bit) == wanted)
		return;
	if (wanted)
		__sync_fetch_and_or(word, bit);
	else
		__sync_fetch_and_and(word, ~bit);
}

static __always_inline struct upid id_at_level(struct pid *pid, __u32 level)
{
	struct upid id = {};

	if (pid && pid->level >= level)
		bpf_probe_read_kernel(&id, sizeof(id),
				      (void *)pid + bpf_core_field_offset(pid->numbers) + level * sizeof(id));
	return id;
}

static __always_inline int visible_tid(struct task_struct *task)
{
	if (settings.in_root_namespace)
		return task->pid;
	struct upid id = id_at_level(task->thread_pid, daemon_level);

	return (__u64)id.ns == daemon_namespace ? id.nr : RECORD_ID_UNKNOWN;
}

static __always_inline int visible_pid(struct task_struct *task)
{
	return settings.in_root_namespace ? task->tgid : visible_tid(task->group_leader);
}

/* The daemon, or a converter that it started. */
static __always_inline bool is_own(struct task_struct *task)
{
	return task->tgid == daemon_tgid || task->real_parent->tgid == daemon_tgid;
}

static __always_inline bool is_in_cgroup(struct task_struct *task)
{
	struct cgroup_subsys_state *state = BPF_CORE_READ(task, cgroups, dfl_cgrp, self.cgroup, self.parent);

	if (BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id) == shared.cgroup_id)
		return true;
	for (int depth = 0; depth < 32 && state; depth++, state = BPF_CORE_READ(state, parent))
		if (BPF_CORE_READ(state, cgroup, kn, id) == shared.cgroup_id)
			return true;
	return false;
}

static __always_inline bool is_plain_owner(const struct cred *cred)
{
	__u64 capabilities = -1;

	bpf_core_read(&capabilities, sizeof(capabilities), &cred->cap_permitted);
	return cred->euid.val == settings.owner_uid && cred->egid.val == cred->gid.val && !capabilities;
}

/* Whether the session's owner may see the task's name and memory, at any point in the kernel. Inside an exec, those may
 * be a privileged program's before its credentials are. */
static __always_inline bool may_inspect(struct task_struct *task)
{
	return !settings.is_restricted ||
	       (is_plain_owner(task->real_cred) && task->real_cred->uid.val == settings.owner_uid &&
		!BPF_CORE_READ_BITFIELD_PROBED(task, in_execve));
}

/* Not left to guard_exec() alone, since the kernel may skip a program's run. It is for a system call's two ends: in
 * between, a task may act under other credentials. */
static __always_inline bool stays_unprivileged(struct task_struct *task)
{
	if (!settings.is_restricted || is_plain_owner(task->cred))
		return true;
	mark(task->tgid, false);
	__sync_fetch_and_add(&shared.withheld, 1);
	return false;
}

static __always_inline bool current_is_target(struct task_struct *task)
{
	if (settings.target == TARGET_PROCESSES)
		return is_marked(task->tgid);
	if (settings.target == TARGET_CGROUP && bpf_current_task_under_cgroup(&target_cgroup, 0) != 1)
		return false;
	return !is_own(task);
}

/* For a task that a scheduler event names. */
static __always_inline bool tid_is_target(__u32 tid)
{
	return tid && is_marked(tid) != (settings.target == TARGET_SYSTEM);
}

static __always_inline bool is_listed(struct task_struct *task)
{
	int pid = visible_pid(task);

	for (__u32 index = 0; index < shared.listed_count && index < TRACER_PIDS_MAX; index++)
		if (shared.listed_pids[index] == pid)
			return true;
	return false;
}

static __always_inline bool deserves_mark(struct task_struct *task)
{
	return settings.target == TARGET_SYSTEM ? is_own(task)
						: shared.cgroup_id && is_in_cgroup(task) && !is_own(task);
}

SEC("iter/task")
int seed_targets(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!daemon_tgid) {
		struct task_struct *daemon = bpf_get_current_task_btf();

		daemon_level = daemon->thread_pid->level;
		daemon_namespace = (__u64)id_at_level(daemon->thread_pid, daemon_level).ns;
		daemon_tgid = daemon->tgid;
	}
	if (task &&
	    (settings.target == TARGET_PROCESSES ? !settings.from_exec && is_listed(task) : deserves_mark(task)))
		mark(task->pid, true);
	return 0;
}

static __always_inline int mark_new_task(struct task_struct *child)
{
	mark(child->pid,
	     settings.target == TARGET_PROCESSES ? is_marked(bpf_get_current_pid_tgid() >> 32) : deserves_mark(child));
	return 0;
}

/* A kernel that preempts a program skips that program's other runs on the CPU meanwhile. A missed birth would hide a
 * task for good, so two hooks see each one. */
SEC("tp_btf/task_newtask")
int follow_new_task(__u64 *context)
{
	return mark_new_task((struct task_struct *)context[0]);
}

SEC("tp_btf/sched_process_fork")
int follow_fork(__u64 *context)
{
	return mark_new_task((struct task_struct *)context[1]);
}

/* The program gains privileges, or is one that its user may run but not read. */
static __always_inline bool is_guarded(const struct linux_binprm *program)
{
	return BPF_CORE_READ_BITFIELD_PROBED(program, secureexec) ||
	       program->interp_flags & BINPRM_FLAGS_ENFORCE_NONDUMP;
}

SEC("tp_btf/sched_process_exec")
int guard_exec(__u64 *context)
{
	if (is_guarded((const struct linux_binprm *)context[2]))
		mark(((struct task_struct *)context[0])->tgid, false);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int follow_exec(__u64 *context)
{
	struct task_struct *task = (struct task_struct *)context[0];

	if (!awaited_exec_seen && is_listed(task)) {
		mark(task->tgid, !settings.is_restricted || !is_guarded((const struct linux_binprm *)context[2]));
		awaited_exec_seen = true;
	}
	return 0;
}
