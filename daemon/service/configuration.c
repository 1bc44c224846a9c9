#include "service/configuration.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/quantity.h"
#include "cache/cache_server.h"
#include "capture/capture.h"
#include "service/headings.h"
#include "service/sessions.h"

#include <fnmatch.h>
#include <grp.h>

static const char *const daemon_keys[] = {"max-spool-size", "min-free",	  "keep-finished", "group",
					  "read-group",	    "user-quota", "cache-size",	   NULL};

static struct error *parse_size(const char *text, int64_t *out)
{
	uint64_t size;

	TRY(size_parse(text, &size));
	*out = (int64_t)size;
	return NULL;
}

static struct error *parse_age(const char *text, uint64_t *out_ns)
{
	*out_ns = 0;
	if (!strcasecmp(text, "forever"))
		return NULL;
	TRY(duration_parse(text, out_ns));
	/* A month taken for a minute, or a day for a second, would remove sessions for good. */
	if (!fnmatch("*[0-9.]", text, 0) || !fnmatch("*[0-9. ][mM]?([!a-zA-Z]*)", text, FNM_EXTMATCH))
		return error_new("'%s' could be misread; spell out its unit, as in 30d, 12h or 90min", text);
	return *out_ns >= NS_PER_SECOND ? NULL : error_new("it must be at least 1s, or 'forever'");
}

static struct error *apply_daemon_key(struct configuration *configuration, const struct config_entry *entry)
{
	struct budget_limits *limits = &configuration->limits;
	struct spelling spelling = {.typed = entry->key};

	if (!strcmp(entry->key, "max-spool-size")) {
		TRY(parse_size(entry->value, &limits->spool_size));
		return limits->spool_size >= 1 << 20 ? NULL : error_new("it must be at least 1M");
	}
	if (!strcmp(entry->key, "min-free"))
		return strcasecmp(entry->value, "auto") != 0 ? parse_size(entry->value, &limits->free_min) : NULL;
	if (!strcmp(entry->key, "user-quota"))
		return parse_size(entry->value, &limits->user_quota);
	if (!strcmp(entry->key, "cache-size"))
		return size_parse(entry->value, &configuration->cache_size);
	if (!strcmp(entry->key, "keep-finished"))
		return parse_age(entry->value, &configuration->keep_finished_ns);
	if (STRING_IS_ONE_OF(entry->key, "group", "read-group")) {
		char **group = strcmp(entry->key, "group") != 0 ? &configuration->read_group : &configuration->group;

		free(*group);
		*group = string_copy(entry->value);
		return NULL;
	}
	for (const char *const *key = daemon_keys; *key; key++)
		spelling_consider(&spelling, *key);
	return config_refuse_key(
		&spelling,
		"[daemon] takes max-spool-size, min-free, keep-finished, group, read-group, user-quota and cache-size");
}

static bool names_a_probe(const char *list)
{
	AUTO_STRINGS string_vector events = {0};

	text_split_list(list, &events);
	vector_for_each(event, &events)
		if (session_event_is_probe(*event))
			return true;
	return false;
}

static struct error *apply_option(json_t *settings, const struct option_spec *spec, char *value)
{
	struct option option = {spec, value};
	bool is_on = true;

	if (option_is(&option, "--name"))
		return error_new("the heading names the session");
	if (option_is(&option, "--pid"))
		return error_new("process ids do not outlast a restart; give 'unit' or 'cgroup'");
	if (option_is(&option, "--events") && names_a_probe(value))
		return error_new("the daemon reads no program files; start a session with probes by 'tracectl start'");
	if (option_is(&option, "--events") || option_is(&option, "--unit"))
		string_lower(value);
	if (!spec->value_name)
		TRY(config_parse_switch(value, &is_on));
	if (is_on &&
	    (option_is(&option, "--cgroup") || option_is(&option, "--unit") || option_is(&option, "--system"))) {
		if (json_object_get(settings, "cgroup") || json_object_get(settings, "unit") ||
		    json_object_get(settings, "system"))
			return error_new("a session has one target; keep one of 'unit', 'cgroup' and 'system'");
		json_set_string(settings, spec->name + strlen("--"), value);
	}
	return is_on && spec->key ? option_to_parameter(&option, settings) : NULL;
}

static struct error *apply_session_key(json_t *settings, const struct config_entry *entry, bool *is_enabled)
{
	struct spelling spelling = {.typed = entry->key};

	if (!strcmp(entry->key, "enabled"))
		return config_parse_switch(entry->value, is_enabled);
	spelling_consider(&spelling, "enabled");
	const struct option_spec *spec = options_find(SESSION_OPTIONS, &spelling);

	/* An empty value takes back what an earlier file has set. */
	if (spec)
		return *entry->value ? apply_option(settings, spec, entry->value) : NULL;
	return config_refuse_key(&spelling,
				 "a session takes 'enabled' and the options that 'tracectl start --help' lists");
}

struct error *configuration_start_request(const json_t *settings, bool opens_cgroup, struct capture_request *request)
{
	json_t *parameters = json_deep_copy(settings);
	AUTO_MESSAGE struct message message = {json_pack("{s:o}", "parameters", parameters)};
	int fd = -1;

	*request = CAPTURE_REQUEST_EMPTY;
	json_object_del(parameters, "cgroup");
	if (opens_cgroup && json_object_get(settings, "cgroup")) {
		TRY(session_options_open_cgroup(json_get_string(settings, "cgroup", ""), &fd));
		json_object_set_new(parameters, "cgroup", descriptors_add(&message.descriptors, fd));
	}
	TRY(start_request_parse(&message, &(struct user){.uid = geteuid()}, request));
	request->is_configured = true;
	return NULL;
}

/* The line of the option that the message starts with; else that of the events, or the heading. */
static struct config_place blame(const struct config_section *section, const struct error *error)
{
	struct config_place place = section->place;

	vector_for_each(entry, &section->entries) {
		AUTO_FREE char *option = string_format("--%s", entry->key);

		if (string_starts_with(error->message, option))
			return entry->place;
		if (!strcmp(entry->key, "events") && (error->kind == ERROR_NO_SUCH_EVENT || error->kind == ERROR_LIMIT))
			place = entry->place;
	}
	return place;
}

static struct error *check_session(const struct config_section *section, const json_t *settings, bool checks_events)
{
	CLEANUP(start_request_free) struct capture_request request;
	struct error *error = configuration_start_request(settings, false, &request);

	if (!error && checks_events)
		error = capture_check(&request);
	/* Whoever checks a file need not be allowed to see the kernel's events. */
	if (error && error->kind == ERROR_PERMISSION)
		error_free(TAKE(error));
	return error ? config_place_error(blame(section, error), error) : NULL;
}

static struct error *add_session(struct configuration *configuration, const struct config_section *section,
				 bool checks_events)
{
	AUTO_JSON json_t *settings = json_pack("{s:s}", "name", section->name);
	bool is_enabled = true;

	vector_for_each(entry, &section->entries)
		TRY(config_entry_error(entry, apply_session_key(settings, entry, &is_enabled)));
	json_object_del(settings, "system");
	TRY(check_session(section, settings, checks_events && is_enabled));
	if (is_enabled)
		json_object_set(configuration->sessions, section->name, settings);
	if (json_object_size(configuration->sessions) > RUNNING_SESSIONS_MAX)
		return config_place_error(section->place,
					  error_new("at most %d sessions can run at once", RUNNING_SESSIONS_MAX));
	return NULL;
}

static int64_t find_group(const char *name)
{
	AUTO_FREE char *lower = string_lower(string_copy(name));
	const struct group *group = getgrnam(name) ?: getgrnam(lower);

	return group ? (int64_t)group->gr_gid : -1;
}

struct error *configuration_load(struct configuration_source source, bool checks_events, struct configuration *out)
{
	CLEANUP(config_files_free)
	struct config_files files = {.dialect = {.folder = "conf.d", .headings = "[daemon] or [session NAME]"}};

	*out = (struct configuration){
		.limits = {.spool_size = 10LL << 30, .free_min = FREE_MIN_AUTO, .user_quota = 256 << 20},
		.group = string_copy(DEFAULT_GROUP),
		.read_group = string_copy(DEFAULT_READ_GROUP),
		.group_id = -1,
		.read_group_id = -1,
		.sessions = json_object()};
	TRY(cache_size_from_environment(&out->cache_size));
	if (source.path)
		TRY(config_files_read(&files, source.path, source.may_be_missing));
	vector_for_each(section, &files.sections) {
		if (!strcmp(section->kind, "session") && *section->name) {
			TRY(add_session(out, section, checks_events));
			continue;
		}
		if (strcmp(section->kind, "daemon") != 0 || *section->name)
			return config_place_error(section->place, error_new("a heading is %s", files.dialect.headings));
		vector_for_each(entry, &section->entries)
			TRY(config_entry_error(entry, *entry->value ? apply_daemon_key(out, entry) : NULL));
	}
	headings_find_misspelt(&files, &out->warnings);
	vector_for_each(warning, &out->warnings)
		log_about(LOG_LEVEL_WARNING, "config-doubted", NULL, "warning: %s", *warning);
	out->group_id = find_group(out->group);
	out->read_group_id = find_group(out->read_group);
	return NULL;
}

json_t *configuration_describe(const struct configuration *configuration)
{
	const struct budget_limits *limits = &configuration->limits;

	return json_pack("{s:{s:I, s:o?, s:o?, s:s, s:s, s:I, s:I}, s:O}", "daemon", "max_spool_size",
			 (json_int_t)limits->spool_size, "min_free",
			 limits->free_min != FREE_MIN_AUTO ? json_integer(limits->free_min) : NULL, "keep_finished_ns",
			 configuration->keep_finished_ns ? json_integer((json_int_t)configuration->keep_finished_ns)
							 : NULL,
			 "group", configuration->group, "read_group", configuration->read_group, "user_quota",
			 (json_int_t)limits->user_quota, "cache_size", (json_int_t)configuration->cache_size,
			 "sessions", configuration->sessions);
}

void configuration_free(struct configuration *configuration)
{
	free(TAKE(configuration->group));
	free(TAKE(configuration->read_group));
	json_decref(TAKE(configuration->sessions));
	string_vector_free(&configuration->warnings);
}
