/* The daemon's folder: sessions/NAME for each session, and store/ for the files that they share. */
#pragma once

#include "base/error.h"
#include "base/json.h"

struct state_folder {
	int root, sessions, store;
};

#define STATE_FOLDER_CLOSED ((struct state_folder){.root = -1, .sessions = -1, .store = -1})

/* Locks it against other daemons, and clears away what an earlier one left half made or half removed. */
struct error *state_folder_open(struct state_folder *state, const char *path);
void state_folder_close(struct state_folder *state);

/* The manifest of a stored session. One that was running is marked as interrupted; one that cannot be read is given as
 * failed, with the cause. */
json_t *state_folder_load(const struct state_folder *state, const char *name);

/* A session's folder has a hidden name until it is whole, and again from when it is to be removed. */
struct error *state_folder_create_hidden(const struct state_folder *state, char **hidden_name, int *folder);
struct error *state_folder_reveal(const struct state_folder *state, const char *hidden_name, const char *name);
struct error *state_folder_hide(const struct state_folder *state, const char *name, char **hidden_name);
struct error *state_folder_remove_hidden(const struct state_folder *state, const char *hidden_name);
