/* Processes and threads. Those that were there before the trace are listed by a rundown, which comes after the first
 * samples, or only at the end. So the first pass finds them, and they are announced before all. */
#pragma once

#include "convert/import/etl/events/kinds.h"

/* What is known under one id: first from its oldest record, and then as time goes on. Texts are ids of strings. */
struct etl_task {
	int64_t first_ticks;
	int32_t parent; /* of a thread: its process */
	uint32_t name, command_line;
	bool is_known, starts_in_trace, has_ended;
};

typedef MAP(struct etl_task) etl_task_map;

/* All zeroes but the pool is an empty one. */
struct etl_tasks {
	struct pool *pool;
	etl_task_map processes, threads;
};

static inline bool etl_role_is_of_task(enum etl_role role)
{
	return role >= ETL_PROCESS_START && role <= ETL_THREAD_NAME;
}

/* Says whether the record has what it must. */
bool etl_tasks_survey(struct etl_tasks *tasks, enum etl_role role, struct etl_fields fields, int64_t ticks);
void etl_tasks_announce(struct etl_tasks *tasks, struct stage *sink);
void etl_tasks_apply(struct etl_tasks *tasks, enum etl_role role, struct etl_fields fields, int64_t time_ns,
		     struct stage *sink);
/* Sets the event's process and thread: those that the record is about, and else those that logged it. */
void etl_tasks_identify(const struct etl_tasks *tasks, const struct etl_kind *kind, const struct etl_record *record,
			struct event *event);
/* Until time goes on, this is about the first process with that id. */
bool etl_tasks_process_starts_in_trace(const struct etl_tasks *tasks, int32_t pid);
/* These two give ID_UNKNOWN and "" for what is not known. */
int32_t etl_tasks_process_of(const struct etl_tasks *tasks, int32_t tid);
const char *etl_tasks_process_name(const struct etl_tasks *tasks, int32_t pid);
void etl_tasks_free(struct etl_tasks *tasks);
