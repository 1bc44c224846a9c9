#include "client/agent/pull.h"

#include "base/clock.h"
#include "base/quantity.h"
#include "client/agent/metrics.h"
#include "client/agent/stopping.h"
#include "client/view_options.h"

#include <pthread.h>
#include <stdatomic.h>

enum { REQUESTS_MAX = 64, CONVERSIONS_MAX = 2, TURN_SECONDS_MAX = 30, SECONDS_DEFAULT = 30, SECONDS_MAX = 3600 };

struct query {
	uint64_t next_ns; /* 0 where `seconds` is not given */
	bool is_of_past;
};

static struct error *parse_seconds(const char *text, uint64_t *out_ns)
{
	struct error *error = duration_parse(text, out_ns);

	if (!error && *out_ns && *out_ns <= SECONDS_MAX * NS_PER_SECOND)
		return NULL;
	error_free(error);
	return error_usage("seconds must be a number above 0, and at most %d", SECONDS_MAX);
}

static struct error *parse_query(const json_t *parameters, struct query *out, json_t **view)
{
	const struct option_spec *tables[] = {time_option_specs, selection_option_specs, NULL};
	/* Its options come first. */
	AUTO_VECTOR struct invocation invocation = {0};

	json_for_each_member(name, value, parameters) {
		out->is_of_past |= STRING_IS_ONE_OF(name, "since", "until", "last");
		if (!strcmp(name, "seconds"))
			TRY(parse_seconds(json_string_value(value), &out->next_ns));
		else if (STRING_IS_ONE_OF(name, "since", "until", "last", "event", "process"))
			vector_push(&invocation.options, {options_find(tables, &(struct spelling){.typed = name}),
							  json_string_value(value)});
		/* Tools send these two to any of Go's endpoints. */
		else if (!STRING_IS_ONE_OF(name, "debug", "gc"))
			return error_usage(
				"no parameter '%s'; there are seconds, since, until, last, event and process", name);
	}
	if (out->next_ns && out->is_of_past)
		return error_usage("seconds asks for what comes next, and since, until and last for the past; give one "
				   "or the other");
	return view_options_parse(&invocation, view);
}

/* With or without its system. */
static const char *find_event(const json_t *session, const char *name)
{
	json_for_each_member(event, count, json_object_get(session, "events"))
		if (!strcasecmp(event, name) || (strchr(event, ':') && !strcasecmp(strchr(event, ':') + 1, name)))
			return event;
	return NULL;
}

/* Says the same of a session that is not published as of one that does not exist. */
static struct error *find_session(const struct pull_request *request, const json_t *list, json_t *view, json_t **out)
{
	const char *chosen =
		!strcmp(request->name, "profile") && request->published->count ? request->published->items[0] : NULL;

	vector_for_each(name, request->published)
		if (!strcmp(*name, request->name) || (!chosen && !strcasecmp(*name, request->name)))
			chosen = *name;
	if (chosen)
		return (*out = sessions_find(list, chosen)) ? NULL : sessions_refuse_absent(chosen);
	vector_for_each(name, request->published) {
		const char *event = find_event(*out = sessions_find(list, *name), request->name);

		if (event && json_object_get(view, "events"))
			return error_usage("the path names the event already; leave the parameter out");
		if (event) {
			json_object_set_new(view, "events", json_pack("[s]", event));
			return NULL;
		}
	}
	return error_of_kind(ERROR_NO_SUCH_SESSION,
			     "no session or event '%s' is published; /debug/pprof/ lists those that are",
			     request->name);
}

static struct error *await_range(const json_t *session, const struct query *query, json_t *view, int socket)
{
	uint64_t length_ns = query->next_ns ?: SECONDS_DEFAULT * NS_PER_SECOND;
	int64_t now_ns = json_get_integer(session, "duration_ns");

	if (query->is_of_past || (!query->next_ns && !session_is_running(session)))
		return NULL;
	if (!session_is_running(session))
		return error_of_kind(ERROR_WRONG_STATE,
				     "session '%s' is not running; leave seconds out for what it has",
				     json_get_string(session, "name", ""));
	json_set_integer(view, "since_ns", now_ns);
	json_set_integer(view, "until_ns", now_ns + (int64_t)length_ns);
	json_object_set_new(view, "whole_waits", json_true());
	return stopping_sleep(length_ns + SETTLING_NS, socket)
		       ? NULL
		       : error_of_kind(ERROR_NO_DAEMON, "the agent is stopping, or the client has hung up");
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_is_free = PTHREAD_COND_INITIALIZER;
static int conversion_count;

static bool take_turn(void)
{
	struct timespec deadline = {(time_t)(clock_now_ns() / NS_PER_SECOND) + TURN_SECONDS_MAX};

	pthread_mutex_lock(&lock);
	while (conversion_count == CONVERSIONS_MAX &&
	       !pthread_cond_clockwait(&turn_is_free, &lock, CLOCK_MONOTONIC, &deadline))
		continue;
	bool is_taken = conversion_count < CONVERSIONS_MAX;

	conversion_count += is_taken;
	pthread_mutex_unlock(&lock);
	return is_taken;
}

static void end_turn(void)
{
	pthread_mutex_lock(&lock);
	conversion_count--;
	pthread_cond_signal(&turn_is_free);
	pthread_mutex_unlock(&lock);
}

static struct error *convert(const json_t *session, json_t *view, int socket, struct converted *out)
{
	if (!take_turn())
		return error_of_kind(ERROR_LIMIT, "other conversions kept this one waiting for %d s; try again later",
				     TURN_SECONDS_MAX);
	uint64_t start_ns = clock_now_ns();
	bool is_wanted = stopping_sleep(0, socket);
	struct error *error =
		is_wanted ? sessions_convert(session, "pprof", view, out)
			  : error_of_kind(ERROR_NO_DAEMON, "the agent is stopping, or the client has hung up");

	end_turn();
	if (is_wanted)
		metrics_count_conversion(CONVERSION_FOR_PULL, start_ns, error);
	return error;
}

static struct error *answer(const struct pull_request *request, struct converted *out)
{
	struct query query = {0};
	AUTO_JSON json_t *list = NULL, *view = NULL;
	json_t *session = NULL;

	TRY(parse_query(request->query, &query, &view));
	TRY(sessions_list(&list));
	TRY(find_session(request, list, view, &session));
	TRY(await_range(session, &query, view, request->socket));
	json_object_set_new(view, "names_for_stores", json_true());
	return convert(session, view, request->socket, out);
}

struct error *pull_profile(const struct pull_request *request, struct converted *out)
{
	static atomic_int request_count;
	struct error *error =
		++request_count > REQUESTS_MAX
			? error_of_kind(ERROR_LIMIT, "at most %d profiles can be asked for at once; try again later",
					REQUESTS_MAX)
			: answer(request, out);

	request_count--;
	return error;
}

struct error *pull_list(const string_vector *published, byte_vector *out)
{
	AUTO_JSON json_t *list = NULL;

	TRY(sessions_list(&list));
	vector_for_each(name, published) {
		const json_t *session = sessions_find(list, *name);

		if (name == published->items)
			text_append_format(out, "profile\tsession %s\n", *name);
		text_append_format(out, "%s\t%s\n", *name, json_get_string(session, "state", "absent"));
		json_for_each_member(event, count, json_object_get(session, "events"))
			text_append_format(out, "%s\tevent of %s\n", event, *name);
	}
	return NULL;
}
