/* The few members of kernel structures that the programs read. libbpf fits them to the running kernel, so the build
 * needs no kernel's BTF. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define RELOCATED __attribute__((preserve_access_index))

#include "base/processor/arm64.h"
#include "base/processor/x86_64.h"

enum { PID_LIMIT = 4 << 20, PAGE_SIZE = 4096, PF_EXITING = 0x4, PF_IO_WORKER = 0x10, PF_KTHREAD = 0x200000 };
enum { BINPRM_FLAGS_ENFORCE_NONDUMP = 1 };

struct upid {
	int nr;
	void *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
} RELOCATED;

struct mm_struct {
	unsigned long start_code, end_code, start_brk, brk, start_stack, env_end;
} RELOCATED;

struct kernfs_node {
	__u64 id;
} RELOCATED;

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
} RELOCATED;

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
} RELOCATED;

struct css_set {
	struct cgroup *dfl_cgrp;
} RELOCATED;

typedef struct {
	__u32 val;
} kuid_t, kgid_t;

struct cred {
	kuid_t uid, euid;
	kgid_t gid, egid;
	struct {
		__u64 val;
	} cap_permitted; /* 64 bits, under a type that differs between kernels */
} RELOCATED;

struct linux_binprm {
	unsigned int secureexec : 1;
	unsigned int interp_flags;
} RELOCATED;

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state, flags; /* NOLINT(bugprone-reserved-identifier): the kernel's name */
	void *stack;
	int on_cpu;
	unsigned int in_execve : 1, in_iowait : 1;
	unsigned long nvcsw, nivcsw;
	int pid, tgid;
	char comm[16];
	struct mm_struct *mm;
	struct files_struct *files;
	const struct cred *cred, *real_cred;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	struct css_set *cgroups;
	int *clear_child_tid;
	unsigned long sas_ss_size;
	struct thread_struct thread;
} RELOCATED;

struct bpf_iter__task {
	struct task_struct *task;
} RELOCATED;

/* Hides a value's origin from the compiler, which would otherwise drop or move a bound that the verifier needs. */
#define OPAQUE(variable) asm volatile("" : "+r"(variable))
/* Lowers a 64-bit variable to at most that. In C, the compiler may check one copy of it and use another, of which older
 * verifiers know no bound. */
#define LIMIT(variable, most) asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+&r"(variable) : "r"((__u64)(most)))
#define PADDED(size) (((size) + 7) & ~7ULL)

/* As the task has entered the kernel. They lie at the top of its stack there. */
static __always_inline const struct pt_regs *registers_of(struct task_struct *task)
{
	return (const struct pt_regs *)bpf_task_pt_regs(task);
}
