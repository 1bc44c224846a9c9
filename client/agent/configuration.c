#include "client/agent/configuration.h"

#include "client/agent/destination.h"
#include "client/agent/sessions.h"
#include "client/agent_commands.h"
#include "client/view_options.h"
#include "protocol/config_files.h"

/* Each has a connection to the daemon, which gives a user 16. */
enum { PUSHES_MAX = 8 };

static const struct option_spec session_specs[] = {{"--session", "NAME"}, {0}};
static const struct option_spec *const serve_tables[] = {serve_option_specs, NULL};
static const struct option_spec *const push_tables[] = {
	session_specs, destination_option_specs, pace_option_specs, selection_option_specs, naming_option_specs, NULL};

static struct error *add_option(struct invocation *invocation, option_tables tables, const struct config_entry *entry)
{
	struct spelling spelling = {.typed = entry->key};
	/* An empty value takes back what an earlier file has set. */
	bool is_on = *entry->value;
	const struct option_spec *spec = options_find(tables, &spelling);

	if (!spec)
		return config_refuse_key(&spelling, "see tracectl-agent(8)");
	if (is_on && !spec->value_name)
		TRY(config_parse_switch(entry->value, &is_on));
	if (is_on)
		vector_push(&invocation->options, {spec, entry->value});
	return NULL;
}

/* The line of the option that the message starts with, or of the file that it names; else the heading's. */
static struct config_place blame(const struct config_section *section, const struct error *error)
{
	vector_for_each(entry, &section->entries) {
		AUTO_FREE char *option = string_format("--%s", entry->key);

		if (string_starts_with(error->message, option) ||
		    (error->system_code && *entry->value == '/' && strstr(error->message, entry->value)))
			return entry->place;
	}
	return section->place;
}

static struct error *add_push(struct configuration *configuration, const struct invocation *invocation,
			      const char *name)
{
	if (configuration->pushes.count == PUSHES_MAX)
		return error_new("there can be at most %d pushes", PUSHES_MAX);
	if (name[strspn(name, SESSION_NAME_LETTERS)])
		return error_new("'%s' cannot name a push; use letters, digits, '_' and '-'", name);
	struct push_settings *push = vector_extend(&configuration->pushes, 1);
	struct error *error =
		push_settings_parse(invocation, invocation_value(invocation, "--session") ?: name, true, push);

	push->name = string_copy(name);
	return error;
}

static struct error *add_section(struct configuration *configuration, const struct config_section *section,
				 const char *headings)
{
	bool is_push = !strcmp(section->kind, "push") && *section->name;
	/* Its options come first. */
	AUTO_VECTOR struct invocation invocation = {0};

	if (!is_push && (strcmp(section->kind, "serve") != 0 || *section->name))
		return config_place_error(section->place, error_new("a heading is %s", headings));
	vector_for_each(entry, &section->entries)
		TRY(config_entry_error(entry, add_option(&invocation, is_push ? push_tables : serve_tables, entry)));
	struct error *error = is_push ? add_push(configuration, &invocation, section->name)
				      : serve_settings_parse(&invocation, &configuration->serve);

	return error ? config_place_error(blame(section, error), error) : NULL;
}

struct error *configuration_load(const char *path, struct configuration *out)
{
	CLEANUP(config_files_free) struct config_files files = {{"agent.d", "[serve] or [push NAME]"}};

	TRY(config_files_read(&files, path, false));
	vector_for_each(section, &files.sections)
		TRY(add_section(out, section, files.dialect.headings));
	return files.sections.count
		       ? NULL
		       : error_new("%s gives the agent nothing to do; add %s", path, files.dialect.headings);
}

static json_t *describe_serving(const struct serve_settings *serve)
{
	AUTO_FREE char *url = serve_settings_describe(serve, serve->address->ai_addr);
	json_t *sessions = json_array();

	vector_for_each(name, &serve->sessions)
		json_array_append_new(sessions, json_text(*name));
	return json_pack("{s:s, s:o, s:b}", "url", url, "sessions", sessions, "demands_token", serve->token != NULL);
}

json_t *configuration_describe(const struct configuration *configuration)
{
	json_t *pushes = json_object();

	vector_for_each(push, &configuration->pushes)
		json_object_set_new(pushes, push->name,
				    json_pack("{s:o, s:o, s:s, s:O, s:O, s:o?, s:s?, s:I, s:I}", "session",
					      json_text(push->source), "url", json_text(push->url), "protocol",
					      push->destination->protocol, "labels", push->labels, "view", push->view,
					      "tenant", push->tenant ? json_text(push->tenant) : NULL, "authentication",
					      push->token  ? "bearer"
					      : push->user ? "basic"
							   : NULL,
					      "interval_ns", (json_int_t)push->interval_ns, "catch_up_ns",
					      (json_int_t)push->catch_up_ns));
	return json_pack("{s:o?, s:o}", "serve",
			 configuration->serve.address ? describe_serving(&configuration->serve) : NULL, "pushes",
			 pushes);
}

void configuration_free(struct configuration *configuration)
{
	serve_settings_free(&configuration->serve);
	vector_for_each(push, &configuration->pushes)
		push_settings_free(push);
	vector_free(&configuration->pushes);
}
