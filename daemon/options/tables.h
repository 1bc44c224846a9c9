/* The tables of `tracectl table`. The client takes their names from this list, and the converter their makers. */
#pragma once

/* X(kind, name, the choices of --by or NULL) */
#define TABLES(X)                                      \
	X(syscalls_table, "syscalls", "call, thread")  \
	X(locks_table, "locks", "lock, site")          \
	X(files_table, "files", "file, call, process") \
	X(disk_table, "disk", NULL)                    \
	X(sched_table, "sched", NULL)                  \
	X(cpu_frequency_table, "cpu-frequency", NULL)  \
	X(cpu_usage_table, "cpu-usage", NULL)          \
	X(slices_table, "slices", NULL)                \
	X(counters_table, "counters", NULL)            \
	X(log_table, "log", NULL)                      \
	X(processes_table, "processes", NULL)

/* A row of `top` may also be a value of a field. */
#define TOP_ROWS "function, module, thread, process"
