#include "service/state_folder.h"

#include "base/file.h"
#include "base/log.h"
#include "spool/manifest.h"
#include "spool/recount.h"
#include "spool/store.h"

#include <sys/file.h>
#include <sys/stat.h>

#define HIDDEN_PREFIX ".unlisted-"

static struct error *open_parts(struct state_folder *state)
{
	AUTO_STRINGS string_vector names = {0};

	TRY(folder_ensure(state->root, "sessions", &state->sessions));
	TRY(folder_ensure(state->root, "store", &state->store));
	TRY(folder_list(state->sessions, ".", &names));
	vector_for_each(name, &names)
		if (string_starts_with(*name, HIDDEN_PREFIX))
			log_error(state_folder_remove_hidden(state, *name));
	return NULL;
}

/* This happens when root runs a daemon by hand where the service has been. The converter has no privileges. */
static void warn_of_other_owner(const struct state_folder *state, const char *path)
{
	struct stat status;

	if (!fstat(state->store, &status) && status.st_uid != geteuid())
		log_about(LOG_LEVEL_WARNING, "state-foreign", NULL,
			  "the state folder %s belongs to user %u, whose stored binaries cannot be read for names, and "
			  "whose daemon cannot change what this one adds; choose another --state-dir",
			  path, status.st_uid);
}

struct error *state_folder_open(struct state_folder *state, const char *path)
{
	*state = STATE_FOLDER_CLOSED;
	TRY(folder_create(path, 0700));
	TRY(folder_open(AT_FDCWD, path, &state->root));
	if (flock(state->root, LOCK_EX | LOCK_NB))
		return errno == EWOULDBLOCK ? error_new("another daemon is using the state folder %s; stop it or "
							"choose another --state-dir",
							path)
					    : error_errno("cannot lock %s", path);
	TRY_WRAP(open_parts(state), "%s", path);
	warn_of_other_owner(state, path);
	return NULL;
}

void state_folder_close(struct state_folder *state)
{
	cleanup_close(&state->sessions);
	cleanup_close(&state->store);
	cleanup_close(&state->root);
}

/* Whose it was is no longer known, so it becomes the daemon's own. Consumes the error that made this necessary. */
static struct error *rebuild(int folder, const char *name, struct error *cause, json_t **out)
{
	AUTO_JSON json_t *manifest = manifest_new(name, geteuid(), 0);

	if (cause->kind != ERROR_FAILED || (cause->system_code && cause->system_code != ENOENT))
		return cause;
	error_free(manifest_recount(folder, manifest, NULL));
	int64_t start_ns = json_get_integer(manifest, "end_unix_us") * 1000 - json_get_integer(manifest, "duration_ns");

	if (!json_object_get(manifest, "end_unix_us"))
		return cause;
	AUTO_FREE char *problem = string_format("its manifest was made anew from its records: %s", cause->message);

	error_free(cause);
	manifest_set_start(manifest, start_ns);
	json_set_integer(manifest, "created_unix_us", start_ns / 1000);
	json_set_string(manifest, "problem", problem);
	json_object_set_new(manifest, "rebuilt", json_true());
	log_about(LOG_LEVEL_WARNING, "session-rebuilt", name, "%s", problem);
	*out = TAKE(manifest);
	return NULL;
}

static struct error *load(const struct state_folder *state, const char *name, json_t **out)
{
	AUTO_CLOSE int folder = -1;

	TRY(folder_open(state->sessions, name, &folder));
	struct error *error = manifest_load(folder, out);

	if (error)
		TRY(rebuild(folder, name, error, out));
	json_set_string(*out, "name", name);
	if (!manifest_is_running(*out))
		return NULL;
	json_object_set_new(*out, "paused", json_false());
	TRY(manifest_recount(folder, *out, NULL));
	json_set_string(*out, "state", "interrupted");
	log_about(LOG_LEVEL_WARNING, "session-interrupted", name, "it was interrupted; what it had written is kept");
	log_error(manifest_save(folder, *out));
	return NULL;
}

json_t *state_folder_load(const struct state_folder *state, const char *name)
{
	json_t *manifest = NULL;
	struct error *error = load(state, name, &manifest);

	if (!error)
		return manifest;
	if (!manifest) {
		manifest = manifest_new(name, getuid(), 0);
		json_object_set_new(manifest, "start_time", json_null());
	}
	json_set_string(manifest, "state", "failed");
	json_set_string(manifest, "problem", error->message);
	log_error(error_wrap(error, "session %s", name));
	return manifest;
}

static char *new_hidden_name(void)
{
	static unsigned long count;

	return string_format(HIDDEN_PREFIX "%d-%lu", getpid(), __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED));
}

struct error *state_folder_create_hidden(const struct state_folder *state, char **hidden_name, int *folder)
{
	AUTO_FREE char *name = new_hidden_name();

	if (mkdirat(state->sessions, name, 0700))
		return error_errno("cannot create the session's folder");
	*hidden_name = TAKE(name);
	return folder_open(state->sessions, *hidden_name, folder);
}

struct error *state_folder_reveal(const struct state_folder *state, const char *hidden_name, const char *name)
{
	if (renameat(state->sessions, hidden_name, state->sessions, name) || fsync(state->sessions))
		return error_errno("cannot name the session's folder");
	return NULL;
}

struct error *state_folder_hide(const struct state_folder *state, const char *name, char **hidden_name)
{
	AUTO_FREE char *hidden = new_hidden_name();

	if (renameat(state->sessions, name, state->sessions, hidden) && errno != ENOENT)
		return error_errno("cannot remove session %s", name);
	*hidden_name = TAKE(hidden);
	return NULL;
}

struct error *state_folder_remove_hidden(const struct state_folder *state, const char *hidden_name)
{
	struct error *error = faccessat(state->sessions, hidden_name, F_OK, AT_EACCESS)
				      ? NULL
				      : folder_remove(state->sessions, hidden_name);

	return error_first(error, store_sweep(state->store));
}
