/* How far a push has come, on disk. The spool holds what is still to be converted. The parts that wait to be sent are
 * kept here, so that after a restart the same bytes go out under the same ids. */
#pragma once

#include "client/agent/parts.h"

/* Times are the session's own. */
struct position {
	int64_t created_unix_us; /* of the session, since its name may be used again */
	int64_t pushed_ns;	 /* all before it is dealt with */
	int64_t converted_ns;	 /* all before it is dealt with, or is among the parts */
	bool has_parts;
	int file_index; /* of the file with the parts */
};

struct queue {
	int folder, lock;
	char *folder_path, *position_name;
	/* New parts go into the file that is not in use, so the position and its parts change in one step. */
	char *parts_names[2];
	struct position position;
	struct parts *parts;
};

#define NO_QUEUE                         \
	{                                \
		.folder = -1, .lock = -1 \
	}

/* Fills `parts` with those that were waiting, and keeps them up to date. Even after an error there is a queue to close.
 */
struct error *queue_open(struct queue *queue, const char *folder, const char *name, struct parts *parts);
/* With these, the position changes only once it is on disk. Each also notes which parts are done. */
struct error *queue_save(struct queue *queue);
struct error *queue_move(struct queue *queue, int64_t created_unix_us, int64_t converted_ns);
/* Puts the converter's parts, of the time up to end_ns, behind those that wait. */
struct error *queue_add(struct queue *queue, struct bytes added, int64_t end_ns);
void queue_close(struct queue *queue);
