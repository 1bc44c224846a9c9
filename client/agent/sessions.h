/* All that the agent asks of the daemon: it lists and it converts. For any thread. */
#pragma once

#include "base/error.h"
#include "base/json.h"

#define SESSION_NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

/* By then, the records up to a moment are in the daemon's buffers. */
enum { SETTLING_NS = 100 * 1000 * 1000 };

void sessions_set_socket(const char *path);
/* Refuses what would not always mean the same session. */
struct error *sessions_check_name(const char *name);
struct error *sessions_list(json_t **out);
/* In any letter case, unless one has just that. NULL when it is not there. */
json_t *sessions_find(const json_t *list, const char *name);
struct error *sessions_refuse_absent(const char *name);

static inline bool session_is_running(const json_t *session)
{
	return !strcmp(json_get_string(session, "state", ""), "running");
}

struct converted {
	int fd; /* of a file in memory */
	json_t *description;
};

#define NOT_CONVERTED \
	{             \
		-1    \
	}

/* A selection of nothing gives an empty result. */
struct error *sessions_convert(const json_t *session, const char *format, json_t *view, struct converted *out);
void converted_free(struct converted *converted);
