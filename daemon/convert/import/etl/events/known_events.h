/* The events of the kernel, and those that merging adds. No trace describes them. Names are as PerfView has them. */
#pragma once

#include "convert/decode/layout.h"
#include "convert/import/etl/file/records.h"

enum etl_role {
	ETL_PLAIN,
	ETL_SAMPLE,
	ETL_COUNTER_SAMPLE,
	ETL_INTERVAL,
	ETL_INTERVAL_CHANGE,
	ETL_SWITCH,
	ETL_SWITCH_BATCH,
	/* Of each subject: it begins, it ends, or a rundown finds it. */
	ETL_PROCESS_START,
	ETL_PROCESS_END,
	ETL_PROCESS_FOUND,
	ETL_THREAD_START,
	ETL_THREAD_END,
	ETL_THREAD_FOUND,
	ETL_THREAD_NAME,
	ETL_IMAGE_START,
	ETL_IMAGE_END,
	ETL_IMAGE_FOUND,
	ETL_IMAGE_PDB,
	ETL_IMAGE_WITHOUT_PDB,
	ETL_VOLUME,
	ETL_DESCRIPTION,
	ETL_STACK,
	ETL_STACK_BY_KEY,
	ETL_KEY_START,
	ETL_KEY_END,
};

/* A list of them ends with one that has no name. */
struct etl_known_event {
	uint16_t id;
	const char *name;
	const struct layout_field *fields; /* NULL where only the name is known */
	enum etl_role role;
};

/* Groups past the kernel's own, for the providers of merging. */
enum { GROUP_IMAGE_ID = 0x80, GROUP_CONFIGURATION, GROUP_METADATA, GROUP_LOSS };
enum { ID_SWITCH = 0x0524 };

extern const struct etl_known_event etl_task_events[], etl_io_events[], etl_session_events[];

/* Gives the name of the record's group, or NULL for another provider's; and its event, or NULL for an unknown one. */
const char *etl_known_event_find(const struct etl_key *key, const struct etl_known_event **out);
