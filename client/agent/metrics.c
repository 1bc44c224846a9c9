#include "client/agent/metrics.h"

#include "base/clock.h"
#include "client/agent/sessions.h"

#include <pthread.h>

enum { STATUS_END = 600 };

static const double bucket_seconds[] = {0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30};
static const char *const purposes[CONVERSION_PURPOSES] = {"pull", "push"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct conversion_counts {
	uint64_t buckets[ARRAY_LENGTH(bucket_seconds)], count, failed_count;
	double seconds;
} conversions[CONVERSION_PURPOSES];
static uint64_t responses[STATUS_END];
static VECTOR(struct push_progress) pushes;

static double seconds_of(int64_t duration_ns)
{
	return (double)duration_ns / NS_PER_SECOND;
}

void metrics_count_conversion(enum conversion_purpose purpose, uint64_t start_ns, bool has_failed)
{
	struct conversion_counts *counts = &conversions[purpose];
	double seconds = seconds_of((int64_t)(clock_now_ns() - start_ns));

	pthread_mutex_lock(&lock);
	for (size_t index = 0; index < ARRAY_LENGTH(bucket_seconds); index++)
		counts->buckets[index] += seconds <= bucket_seconds[index];
	counts->count++;
	counts->failed_count += has_failed;
	counts->seconds += seconds;
	pthread_mutex_unlock(&lock);
}

void metrics_count_response(unsigned status)
{
	pthread_mutex_lock(&lock);
	responses[status % STATUS_END]++;
	pthread_mutex_unlock(&lock);
}

void metrics_set_push(struct push_progress progress)
{
	size_t index = 0;

	pthread_mutex_lock(&lock);
	while (index < pushes.count && pushes.items[index].settings != progress.settings)
		index++;
	*vector_slot(&pushes, index) = progress;
	pthread_mutex_unlock(&lock);
}

struct page {
	byte_vector *text;
	const char *name; /* of the metric that is being written */
};

static void begin(struct page *page, const char *name, const char *type, const char *help)
{
	page->name = name;
	text_append_format(page->text, "# HELP tracectl_%s %s\n# TYPE tracectl_%s %s\n", name, help, name, type);
}

/* The labels are names and values in turn, up to a NULL. */
static void put(struct page *page, const char *suffix, double value, const char *const *labels)
{
	text_append_format(page->text, "tracectl_%s%s", page->name, suffix);
	for (const char *const *label = labels; *label; label += 2) {
		text_append_format(page->text, "%c%s=\"", label == labels ? '{' : ',', label[0]);
		for (const char *next = label[1]; *next; next++)
			text_append_format(page->text, "%s%c", strchr("\\\"\n", *next) ? "\\" : "",
					   *next == '\n' ? 'n' : *next);
		text_append_raw(page->text, label[2] ? "\"" : "\"}");
	}
	text_append_format(page->text, " %.16g\n", value);
}

#define PUT_PART(page, suffix, value, ...) put(page, suffix, (double)(value), (const char *const[]){__VA_ARGS__, NULL})
#define PUT(page, value, ...) PUT_PART(page, "", value, __VA_ARGS__)

static const char *state_of(const json_t *session)
{
	return json_get_boolean(session, "paused") ? "paused" : json_get_string(session, "state", "absent");
}

static void write_states(struct page *page, json_t *sessions)
{
	static const char *const states[] = {"running", "paused", "finished", "interrupted", "failed", "absent"};

	begin(page, "session_state", "gauge", "1 for the state that the session is in.");
	json_for_each_member(name, session, sessions)
		for (size_t index = 0; index < ARRAY_LENGTH(states); index++)
			PUT(page, !strcmp(state_of(session), states[index]), "session", name, "state", states[index]);
}

static void write_records(struct page *page, json_t *sessions)
{
	begin(page, "session_records_total", "counter", "Records that the session has captured.");
	json_for_each_member(name, session, sessions)
		PUT(page, json_get_integer(session, "records") + json_get_integer(session, "expired"), "session", name);
	begin(page, "session_kept_records", "gauge", "Records that the session still has.");
	json_for_each_member(name, session, sessions)
		json_for_each_member(event, count, json_object_get(session, "events"))
			PUT(page, json_integer_value(count), "session", name, "event", event);
	begin(page, "session_lost_records", "gauge", "Records that were lost in the time that the session still has.");
	json_for_each_member(name, session, sessions)
		PUT(page, json_get_integer(session, "lost"), "session", name);
	begin(page, "session_expired_records_total", "counter", "Records that have rolled off.");
	json_for_each_member(name, session, sessions)
		PUT(page, json_get_integer(session, "expired"), "session", name);
	begin(page, "session_expired_lost_records_total", "counter",
	      "Records that were lost in the time that has rolled off.");
	json_for_each_member(name, session, sessions)
		PUT(page, json_get_integer(session, "expired_lost"), "session", name);
}

static void write_sessions(struct page *page, json_t *sessions)
{
	static const char *const losses[] = {
		"skipped",	    "throttled",	  "unread_strings", "lost_process_changes",
		"late_attachments", "withheld_processes", "shed_stacks"};

	write_states(page, sessions);
	write_records(page, sessions);
	begin(page, "session_other_losses", "gauge",
	      "Its other losses in that time, as 'tracectl info --json' names them.");
	json_for_each_member(name, session, sessions)
		for (size_t index = 0; index < ARRAY_LENGTH(losses); index++)
			PUT(page, json_get_integer(session, losses[index]), "session", name, "kind", losses[index]);
	begin(page, "session_expired_other_losses_total", "counter",
	      "Its other losses in the time that has rolled off.");
	json_for_each_member(name, session, sessions) {
		for (size_t index = 0; index < ARRAY_LENGTH(losses); index++) {
			AUTO_FREE char *key = string_format("expired_%s", losses[index]);

			PUT(page, json_get_integer(session, key), "session", name, "kind", losses[index]);
		}
	}
	begin(page, "session_spool_bytes", "gauge", "The session's event data on disk.");
	json_for_each_member(name, session, sessions)
		PUT(page, json_get_integer(session, "bytes"), "session", name);
	begin(page, "session_kept_seconds", "gauge", "How much time the session still has.");
	json_for_each_member(name, session, sessions)
		PUT(page, seconds_of(json_get_integer(session, "duration_ns") - json_get_integer(session, "oldest_ns")),
		    "session", name);
}

static void write_work(struct page *page)
{
	char text[16];

	begin(page, "conversion_duration_seconds", "histogram", "How long the agent's conversions took.");
	for (size_t purpose = 0; purpose < CONVERSION_PURPOSES; purpose++) {
		const struct conversion_counts *counts = &conversions[purpose];

		for (size_t index = 0; index < ARRAY_LENGTH(bucket_seconds); index++) {
			snprintf(text, sizeof(text), "%g", bucket_seconds[index]);
			PUT_PART(page, "_bucket", counts->buckets[index], "purpose", purposes[purpose], "le", text);
		}
		PUT_PART(page, "_bucket", counts->count, "purpose", purposes[purpose], "le", "+Inf");
		PUT_PART(page, "_sum", counts->seconds, "purpose", purposes[purpose]);
		PUT_PART(page, "_count", counts->count, "purpose", purposes[purpose]);
	}
	begin(page, "conversion_failures_total", "counter", "Those of them that failed.");
	for (size_t purpose = 0; purpose < CONVERSION_PURPOSES; purpose++)
		PUT(page, conversions[purpose].failed_count, "purpose", purposes[purpose]);
	begin(page, "http_responses_total", "counter", "The agent's answers, by status.");
	for (int status = 0; status < STATUS_END; status++)
		if (responses[status] && snprintf(text, sizeof(text), "%d", status))
			PUT(page, responses[status], "code", text);
}

static void write_pushes(struct page *page, const json_t *list)
{
	begin(page, "push_backlog_seconds", "gauge", "The session's time that is still to be pushed.");
	vector_for_each(push, &pushes) {
		const json_t *session = sessions_find(list, push->settings->source);
		int64_t pushed_ns =
			json_get_integer(session, "created_unix_us") == push->created_unix_us ? push->pushed_ns : 0;

		if (session)
			PUT(page, seconds_of(MAX(0, json_get_integer(session, "duration_ns") - pushed_ns)), "push",
			    push->settings->name);
	}
	begin(page, "push_profiles_total", "counter",
	      "Profiles that the server took or refused for good, or that grew too old.");
	vector_for_each(push, &pushes) {
		PUT(page, push->counts.profiles, "push", push->settings->name, "result", "taken");
		PUT(page, push->counts.refused_profiles, "push", push->settings->name, "result", "refused");
		PUT(page, push->counts.expired_profiles, "push", push->settings->name, "result", "expired");
	}
	begin(page, "push_records_total", "counter", "The records in those profiles.");
	vector_for_each(push, &pushes) {
		PUT(page, push->counts.records, "push", push->settings->name, "result", "taken");
		PUT(page, push->counts.refused_records, "push", push->settings->name, "result", "refused");
		PUT(page, push->counts.expired_records, "push", push->settings->name, "result", "expired");
		PUT(page, push->counts.uncertain_records, "push", push->settings->name, "result", "uncertain");
	}
	begin(page, "push_bytes_total", "counter", "The bodies of the requests that the server took.");
	vector_for_each(push, &pushes)
		PUT(page, push->counts.bytes, "push", push->settings->name);
	begin(page, "push_retries_total", "counter", "Requests that failed, and are repeated.");
	vector_for_each(push, &pushes)
		PUT(page, push->counts.retries, "push", push->settings->name);
	begin(page, "push_skipped_seconds_total", "counter",
	      "The session's time that was too old, had rolled off or could not be converted.");
	vector_for_each(push, &pushes)
		PUT(page, seconds_of((int64_t)push->skipped_ns), "push", push->settings->name);
}

/* Without a daemon, nothing is known of it. */
static void add_session(json_t *sessions, const json_t *list, const char *name)
{
	if (list)
		json_object_set(sessions, name, sessions_find(list, name) ?: json_null());
}

void metrics_write(const string_vector *published, byte_vector *out)
{
	AUTO_JSON json_t *list = NULL, *sessions = json_object();
	struct page page = {out};

	error_free(sessions_list(&list));
	pthread_mutex_lock(&lock);
	vector_for_each(name, published)
		add_session(sessions, list, *name);
	vector_for_each(push, &pushes)
		add_session(sessions, list, push->settings->source);
	begin(&page, "daemon_up", "gauge", "1 if the daemon answers.");
	PUT(&page, list != NULL, NULL);
	write_sessions(&page, sessions);
	write_work(&page);
	write_pushes(&page, list);
	pthread_mutex_unlock(&lock);
}
