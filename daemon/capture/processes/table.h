/* What is known of processes, in memory that follows the number of live ones. processes.c keeps it up to date. */
#pragma once

#include "base/range_map.h"
#include "capture/store/binaries.h"

struct thread {
	int tid;
	char name[RECORD_COMM_SIZE];
};

struct process {
	int pid, parent_pid;
	bool is_own, awaits_executable, is_missed;
	char name[RECORD_COMM_SIZE];
	uint32_t executable, cgroup; /* in `texts` */
	byte_vector command_line;
	uint64_t uid_plus_one;	       /* as it was when the command line was read; or 0 */
	VECTOR(struct thread) threads; /* by tid */
	range_map mappings;	       /* ids are in `files` */
	range_map earlier_mappings;    /* those before known_ns; only their addresses count */
	uint64_t known_ns;	       /* since when the mappings are those of this program */
	uint64_t seen_ns;	       /* a time at which it was running */
	uint64_t reread_ns;	       /* when it was read from /proc after a loss, or 0 */
	uint64_t program_start_ns;     /* its fork or its last exec */
	uint64_t renamed_ns, ended_ns, command_line_due_ns;
	uint64_t withheld_ns; /* from then on nothing of it is recorded; UINT64_MAX for never */
	size_t command_line_reads;
	const struct runtime_words *runtime_words; /* set by the follower of its runtime; or NULL */
};

struct mapped_file {
	struct file_identity identity;
	uint64_t path; /* in `texts` */
};

struct process_entry {
	int pid;
	struct process *process;
};

struct process_table {
	VECTOR(struct process_entry) entries; /* by pid */
	range_map kernel_code;		      /* ids are in `texts` */
	struct intern_table texts, files;
	size_t compacted_size; /* of those two */
};

void process_table_init(struct process_table *table);
struct process *process_table_find(const struct process_table *table, int pid);
/* All zeroes but for its pid, and at the address of any earlier one with that. */
struct process *process_table_renew(struct process_table *table, int pid);
uint32_t process_table_add_text(struct process_table *table, const char *text);
void process_table_map(struct process_table *table, struct process *process, const struct change_record *mapping,
		       const char *path);
/* Says whether it forgot files too, which changes the ids of all texts and files. */
bool process_table_forget_ended(struct process_table *table, uint64_t before_ns);
/* Whether the process has the same program and vDSO as before, at the same addresses. */
bool process_table_has_same_image(const struct process_table *table, const struct process *process,
				  uint32_t executable_before, const range_map *mappings_before);
/* Whether another program could well come to lie where its own is: the kernel did not choose that place at random. */
bool process_table_has_fixed_image(const struct process_table *table, const struct process *process);
/* These two append change records. A process's description starts with CHANGE_FOUND. */
void process_table_describe(const struct process_table *table, const struct process *process, uint64_t time_ns,
			    byte_vector *out);
void process_table_describe_all(const struct process_table *table, byte_vector *out);
live_file_vector process_table_list_files(const struct process_table *table);
void process_table_free(struct process_table *table);

struct thread *process_find_thread(const struct process *process, int tid);
/* Adds the thread if need be. */
void process_name_thread(struct process *process, int tid, const char *name);

/* Appends the record with its text, filling in the sizes. */
void change_record_append(byte_vector *out, struct change_record record, struct bytes text);

static inline struct change_record process_change_record(const struct process *process, enum change_kind kind,
							 uint64_t time_ns)
{
	return (struct change_record){.kind = kind, .time_ns = time_ns, .pid = process->pid, .tid = process->pid};
}

static inline struct change_record process_command_line_record(const struct process *process, uint64_t time_ns)
{
	struct change_record change = process_change_record(process, CHANGE_COMMAND_LINE, time_ns);

	change.parent_pid = process->parent_pid;
	change.start = process->uid_plus_one;
	return change;
}

static inline bool process_is_withheld(const struct process *process)
{
	return process->withheld_ns != UINT64_MAX;
}

static inline bool process_is_described(const struct process *process)
{
	return !process->is_own && !process_is_withheld(process);
}
