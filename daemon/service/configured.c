#include "service/configured.h"

#include "base/log.h"
#include "service/task.h"

#include <sys/stat.h>

/* The first is also the time between tries that cost nothing, as for a cgroup that is not there. */
enum { WATCH_MS = 2000, RETRY_MS = 30000 };

/* For a session that the configuration names, or did before the last reload. */
struct plan {
	char *name;
	json_t *running;    /* the settings that it was last started with, or NULL */
	bool is_due;	    /* it has yet to be brought in line */
	const char *change; /* since the last reload */
	char *problem;
	uint64_t retry_ms; /* on the loop's clock */
};

struct loading {
	struct configured *configured;
	struct configuration configuration;
	call_vector calls;
};

static struct plan *find_plan(const struct configured *configured, const char *name)
{
	vector_for_each(plan, &configured->plans)
		if (!strcmp(plan->name, name))
			return plan;
	return NULL;
}

/* A container that restarts gets a new cgroup under the old path. */
static bool has_lost_cgroup(const struct session *session, const json_t *settings)
{
	const char *path = json_get_string(settings, "cgroup", NULL);
	struct stat captured, present;
	AUTO_CLOSE int fd = -1;

	if (!path || !session || session->phase != PHASE_RUNNING)
		return false;
	error_free(session_options_open_cgroup(path, &fd));
	return fd < 0 || fstat(fd, &present) || fstat(session->request.cgroup_fd, &captured) ||
	       present.st_ino != captured.st_ino;
}

static void watch(uv_timer_t *timer)
{
	struct configured *configured = timer->data;

	vector_for_each(plan, &configured->plans)
		plan->is_due |=
			plan->running ? has_lost_cgroup(sessions_named(configured->sessions, plan->name), plan->running)
				      : plan->problem && uv_now(timer->loop) >= plan->retry_ms;
	configured_reconcile(configured);
}

const char *configured_problem(const struct configured *configured, const char *name)
{
	const struct plan *plan = find_plan(configured, name);

	return plan && !plan->running ? plan->problem : NULL;
}

void configured_note_failure(struct configured *configured, const char *name, const struct error *error)
{
	struct plan *plan = sessions_is_reserved(configured->sessions, name) ? find_plan(configured, name) : NULL;

	if (!plan || configured->sessions->is_shutting_down)
		return;
	if (!plan->problem || strcmp(plan->problem, error->message) != 0)
		log_about(LOG_LEVEL_ERROR, "session-failed", name, "it cannot start, and will be tried again: %s",
			  error->message);
	free(plan->problem);
	plan->problem = string_copy(error->message);
	plan->change = "failed";
	json_decref(TAKE(plan->running));
	plan->retry_ms = uv_now(configured->sessions->loop) + RETRY_MS;
}

static struct error *start(struct configured *configured, struct session *session, const char *name,
			   const json_t *settings)
{
	CLEANUP(start_request_free) struct capture_request request;

	TRY(configuration_start_request(settings, true, &request));
	TRY(sessions_check_limits(configured->sessions, &request.owner));
	if (session && !session_is_configured(session) && !json_get_boolean(session->manifest, "rebuilt"))
		return error_of_kind(
			ERROR_NAME_IN_USE,
			"another session has that name; 'tracectl snapshot' can copy it, and 'tracectl rm' remove it");
	session = session ?: session_new(configured->sessions, name, geteuid(), PHASE_STARTING);
	json_object_set_new(session->manifest, "configured", json_true());
	session_start(session, &request, NULL);
	return NULL;
}

/* Says whether there is nothing more to wait for. */
static bool reconcile(struct configured *configured, struct plan *plan)
{
	json_t *wanted = json_object_get(configured->current.sessions, plan->name);
	struct session *session = sessions_named(configured->sessions, plan->name);
	bool is_ours = session && session_is_configured(session);

	if (is_ours && session->phase != PHASE_RUNNING && (session->phase != PHASE_STORED || session->capture))
		return false;
	if (!plan->is_due)
		return true;
	if (is_ours && session->phase == PHASE_RUNNING) {
		plan->is_due = session->is_stop_pending || !json_equal(wanted, plan->running) ||
			       has_lost_cgroup(session, wanted);
		if (plan->is_due) {
			plan->change = wanted ? "restarted" : "stopped";
			session_stop(session, NULL);
		}
		return !plan->is_due;
	}
	plan->is_due = false;
	json_decref(plan->running);
	plan->running = json_incref(wanted);
	if (!wanted)
		return true;
	plan->change = strcmp(plan->change, "restarted") != 0 ? "started" : plan->change;
	struct error *error = start(configured, session, plan->name, wanted);

	if (error) {
		configured_note_failure(configured, plan->name, error);
		plan->retry_ms = 0;
	}
	error_free(error);
	return error;
}

static json_t *describe_plans(const struct configured *configured)
{
	json_t *list = json_array(), *warnings = json_array();

	vector_for_each(warning, &configured->current.warnings)
		json_array_append_new(warnings, json_text(*warning));
	vector_for_each(plan, &configured->plans)
		json_array_append_new(
			list, json_pack("{s:s, s:s, s:o*}", "name", plan->name, "change", plan->change, "problem",
					plan->problem && !plan->running ? json_text(plan->problem) : NULL));
	return json_pack("{s:o, s:o}", "sessions", list, "warnings", warnings);
}

bool configured_reconcile(struct configured *configured)
{
	bool is_settled = true;

	vector_for_each(plan, &configured->plans)
		is_settled &= reconcile(configured, plan);
	while (is_settled && configured->settling.count)
		call_reply(configured->settling.items[--configured->settling.count], NULL, describe_plans(configured));
	return is_settled;
}

static void plan_free(struct plan *plan)
{
	free(plan->name);
	free(plan->problem);
	json_decref(plan->running);
}

static void renew_plans(struct configured *configured)
{
	string_vector *names = &configured->sessions->reserved_names;
	size_t kept = 0;

	vector_for_each(plan, &configured->plans) {
		if (plan->running)
			configured->plans.items[kept++] = *plan;
		else
			plan_free(plan);
	}
	configured->plans.count = kept;
	string_vector_free(names);
	json_for_each_member(name, settings, configured->current.sessions) {
		vector_push(names, string_copy(name));
		if (!find_plan(configured, name))
			vector_push(&configured->plans, {string_copy(name)});
	}
	vector_for_each(plan, &configured->plans) {
		plan->is_due = true;
		plan->change = "unchanged";
	}
}

static void put_in_force(struct configured *configured)
{
	configured->sessions->quotas.limits = configured->current.limits;
	configured->retention->keep_finished_ns = configured->current.keep_finished_ns;
	renew_plans(configured);
	configured_reconcile(configured);
	if (configured->plans.count)
		uv_timer_start(&configured->watch, watch, WATCH_MS, WATCH_MS);
	quotas_refresh(&configured->sessions->quotas, NULL, NULL);
	retention_reschedule(configured->retention);
}

void configured_open(struct configured *configured)
{
	uv_timer_init(configured->sessions->loop, &configured->watch);
	configured->watch.data = configured;
	put_in_force(configured);
}

static struct error *load(void *context)
{
	struct loading *loading = context;

	return configuration_load(loading->configured->source, true, &loading->configuration);
}

static void finish_loading(void *context, struct error *error)
{
	AUTO_FREE struct loading *loading = context;
	struct configured *configured = loading->configured;

	if (configured->sessions->is_shutting_down)
		error = error_first(error, error_new("the daemon is ending"));
	vector_for_each(call, &loading->calls) {
		if (error)
			call_reply(*call, error_new("%s; the old settings stay", error->message), NULL);
		else
			vector_push(&configured->settling, *call);
	}
	if (error) {
		log_about(LOG_LEVEL_ERROR, "config-refused", NULL, "%s; the old settings stay", error->message);
		configuration_free(&loading->configuration);
	} else {
		log_about(LOG_LEVEL_NOTICE, "config-reloaded", NULL, "the configuration was read again");
		configuration_free(&configured->current);
		configured->current = loading->configuration;
		put_in_force(configured);
	}
	error_free(error);
	vector_free(&loading->calls);
	configured->is_loading = false;
	if (configured->is_wanted_again)
		configured_reload(configured, NULL);
}

void configured_reload(struct configured *configured, struct call *call)
{
	if (call)
		vector_push(&configured->asking, call);
	configured->is_wanted_again = configured->is_loading;
	if (configured->is_loading)
		return;
	struct loading *loading = NEW(struct loading);

	*loading = (struct loading){.configured = configured, .calls = configured->asking};
	configured->asking = (call_vector){0};
	configured->is_loading = true;
	task_run(configured->sessions->loop, load, finish_loading, loading);
}

void configured_close(struct configured *configured)
{
	uv_close((uv_handle_t *)&configured->watch, NULL);
	while (configured->settling.count)
		call_reply(configured->settling.items[--configured->settling.count], error_new("the daemon is ending"),
			   NULL);
}

void configured_free(struct configured *configured)
{
	vector_for_each(plan, &configured->plans)
		plan_free(plan);
	vector_free(&configured->plans);
	vector_free(&configured->settling);
	configuration_free(&configured->current);
}
