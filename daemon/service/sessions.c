#include "service/sessions.h"

#include "base/file.h"

static void attend(uv_async_t *handle)
{
	struct sessions *sessions = handle->data;

	/* A snapshot adds to the list. */
	for (size_t index = 0; index < sessions->list.count; index++) {
		struct session *session = sessions->list.items[index];

		if (session->phase != PHASE_RUNNING)
			continue;
		session_check_trigger(session);
		session_save_new_outage(session);
	}
	quotas_refresh(&sessions->quotas, NULL, NULL);
}

static int compare_creations(const void *left, const void *right)
{
	const struct session *a = *(struct session *const *)left, *b = *(struct session *const *)right;

	return COMPARE(json_get_integer(a->manifest, "created_unix_us"),
		       json_get_integer(b->manifest, "created_unix_us"));
}

static void begin_measurement(void *context, struct budget *budget)
{
	struct sessions *sessions = context;

	budget->state = &sessions->state;
	vector_for_each(session, &sessions->list)
		if ((*session)->phase != PHASE_STARTING)
			vector_push(&budget->sessions, session_begin_measuring(*session));
	sessions->busy_count++;
}

static void end_measurement(void *sessions)
{
	sessions_end_busy(sessions);
}

struct error *sessions_open(struct sessions *sessions)
{
	AUTO_STRINGS string_vector names = {0};

	TRY(folder_list(sessions->state.sessions, ".", &names));
	vector_for_each(name, &names) {
		if (!session_name_is_valid(*name))
			continue;
		json_t *manifest = state_folder_load(&sessions->state, *name);
		struct session *session =
			session_new(sessions, *name, json_get_integer(manifest, "owner_uid"), PHASE_STORED);

		json_decref(session->manifest);
		session->manifest = manifest;
	}
	vector_sort(&sessions->list, compare_creations);
	uv_async_init(sessions->loop, &sessions->attention, attend);
	sessions->attention.data = sessions;
	sessions->quotas.loop = sessions->loop;
	sessions->quotas.hooks = (struct quotas_hooks){.begin = begin_measurement,
						       .apply = session_end_measuring,
						       .end = end_measurement,
						       .context = sessions};
	return NULL;
}

bool session_is_visible(const struct session *session, const struct user *user)
{
	return session->phase != PHASE_STARTING && (!user->is_restricted || session->owner_uid == user->uid);
}

/* What the daemon makes by itself is never meant by "last", or by no name. */
static bool was_made_by(const struct session *session, const struct user *user)
{
	return session->phase != PHASE_STARTING && session->owner_uid == user->uid && !session_is_configured(session) &&
	       !json_get_boolean(session->manifest, "automatic");
}

static struct error *find_running(const struct sessions *sessions, const struct user *user, struct session **out)
{
	AUTO_VECTOR byte_vector names = {0};
	size_t count = 0;

	vector_for_each(session, &sessions->list) {
		if (was_made_by(*session, user) && (*session)->phase == PHASE_RUNNING) {
			text_append_format(&names, "%s%s", count++ ? ", " : "", (*session)->name);
			*out = *session;
		}
	}
	if (!count)
		return error_of_kind(ERROR_NO_SUCH_SESSION,
				     "no session of yours is running; 'tracectl list' shows them all");
	if (count > 1)
		return error_of_kind(ERROR_WRONG_STATE, "%zu sessions of yours are running (%s); name one", count,
				     text_terminate(&names));
	return NULL;
}

struct session *sessions_named(const struct sessions *sessions, const char *name)
{
	struct session *found = NULL;

	/* In the configuration, letter case makes no difference. */
	vector_for_each(session, &sessions->list)
		if (!strcmp((*session)->name, name) ||
		    (!found && session_is_configured(*session) && !strcasecmp((*session)->name, name)))
			found = *session;
	return found;
}

struct error *sessions_find(const struct sessions *sessions, const char *name, const struct user *user,
			    struct session **out)
{
	struct spelling spelling = {.typed = name};

	*out = NULL;
	if (!name)
		return find_running(sessions, user, out);
	if (!strcmp(name, "last")) {
		vector_for_each(session, &sessions->list)
			*out = was_made_by(*session, user) ? *session : *out;
		return *out ? NULL
			    : error_of_kind(ERROR_NO_SUCH_SESSION,
					    "you have no session yet; 'tracectl start' or 'tracectl record' makes one");
	}
	if ((*out = sessions_named(sessions, name)) && session_is_visible(*out, user))
		return NULL;
	vector_for_each(session, &sessions->list)
		if (session_is_visible(*session, user))
			spelling_consider(&spelling, (*session)->name);
	if (spelling.best)
		return error_of_kind(ERROR_NO_SUCH_SESSION, "no session '%s'; did you mean '%s'?", name, spelling.best);
	return error_of_kind(ERROR_NO_SUCH_SESSION, "no session '%s'; 'tracectl list' shows those that %s", name,
			     user->is_restricted ? "you may see, which are your own" : "there are");
}

bool sessions_is_reserved(const struct sessions *sessions, const char *name)
{
	vector_for_each(reserved, &sessions->reserved_names)
		if (!strcasecmp(*reserved, name))
			return true;
	return false;
}

static char *choose_name(const struct sessions *sessions, const char *prefix)
{
	time_t now = time(NULL);
	struct tm parts;
	char stamp[32];

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&now, &parts));
	AUTO_FREE char *plain = string_format("%.40s%s%s", prefix, *prefix ? "-" : "", stamp);
	char *name = string_copy(plain);

	for (unsigned number = 2; sessions_named(sessions, name) || sessions_is_reserved(sessions, name); number++) {
		free(name);
		name = string_format("%s-%u", plain, number);
	}
	return name;
}

struct error *sessions_check_limits(const struct sessions *sessions, const struct user *user)
{
	size_t running = 0, restricted = 0, own = 0;

	vector_for_each(session, &sessions->list) {
		if ((*session)->phase == PHASE_STORED)
			continue;
		running++;
		restricted += session_has_quota(*session);
		own += (*session)->owner_uid == user->uid;
	}
	if (user->is_restricted && own >= RUNNING_SESSIONS_PER_USER_MAX)
		return error_of_kind(ERROR_LIMIT, "at most %d sessions of yours can run at once; stop one",
				     RUNNING_SESSIONS_PER_USER_MAX);
	if (user->is_restricted && restricted >= RUNNING_SESSIONS_MAX / 2)
		return error_of_kind(ERROR_LIMIT,
				     "at most %d sessions of users without privileges can run at once; try again later",
				     RUNNING_SESSIONS_MAX / 2);
	if (running >= RUNNING_SESSIONS_MAX)
		return error_of_kind(ERROR_LIMIT, "at most %d sessions can run at once; stop one",
				     RUNNING_SESSIONS_MAX);
	return NULL;
}

struct error *sessions_add(struct sessions *sessions, const char *name, const char *prefix, const struct user *user,
			   struct session **out)
{
	AUTO_FREE char *chosen = name ? string_copy(name) : choose_name(sessions, prefix);
	const struct session *namesake = sessions_named(sessions, chosen);

	if (sessions_is_reserved(sessions, chosen) ||
	    (namesake && user->is_restricted && namesake->owner_uid != user->uid))
		return error_of_kind(ERROR_NAME_IN_USE, "the name '%s' is taken; choose another", chosen);
	if (namesake)
		return error_of_kind(
			ERROR_NAME_IN_USE,
			"there is already a session '%s'; choose another name, or remove it with 'tracectl rm %s'",
			chosen, chosen);
	*out = session_new(sessions, chosen, user->uid, PHASE_STARTING);
	if (user->is_restricted)
		json_object_set_new((*out)->manifest, "restricted", json_true());
	return NULL;
}

void sessions_stop_with_client(struct sessions *sessions, uint64_t client_id)
{
	vector_for_each(session, &sessions->list)
		if ((*session)->client_id == client_id)
			session_stop(*session, NULL);
}

void sessions_shut_down(struct sessions *sessions)
{
	sessions->is_shutting_down = true;
	sessions->busy_count++;
	sessions->quotas.is_closed = true;
	vector_for_each(session, &sessions->list)
		session_stop(*session, NULL);
	sessions_end_busy(sessions);
}

void sessions_free(struct sessions *sessions)
{
	vector_for_each(session, &sessions->list)
		session_free(*session);
	vector_free(&sessions->list);
	string_vector_free(&sessions->reserved_names);
	quotas_free(&sessions->quotas);
	state_folder_close(&sessions->state);
}
