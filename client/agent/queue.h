/* How far a push has come, on disk. The spool holds what is still to be pushed; only the window that is under way is
 * kept here, so that after a restart the same bytes go out under the same ids. */
#pragma once

#include "client/agent/parts.h"

/* Times are the session's own. */
struct position {
	int64_t created_unix_us; /* of the session, since its name may be used again */
	int64_t pushed_ns;	 /* all before it is dealt with */
	int64_t window_end_ns;	 /* of the window that is under way, or 0 */
	int64_t done_count;	 /* of its parts */
};

struct queue {
	int folder, lock;
	char *folder_path, *position_name, *window_name;
	struct position position;
};

#define NO_QUEUE       \
	{              \
		-1, -1 \
	}

/* Gives the parts of a window that was under way. Even after an error there is a queue to close. */
struct error *queue_open(struct queue *queue, const char *folder, const char *name, struct parts *parts);
/* The position changes only once it is on disk. */
struct error *queue_move(struct queue *queue, struct position position);
struct error *queue_begin_window(struct queue *queue, int64_t end_ns, const struct parts *parts);
struct error *queue_end_window(struct queue *queue, int64_t end_ns);
void queue_close(struct queue *queue);
