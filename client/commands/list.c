#include "base/log.h"
#include "base/quantity.h"
#include "client/command.h"
#include "client/connection.h"
#include "client/printing.h"

static void add_row(struct table *table, const json_t *session)
{
	json_t *events = json_object_get(session, "events");
	const char *first_event = json_object_iter_key(json_object_iter(events));
	int64_t start_us = json_get_integer(session, "start_unix_us");

	table_add(table, "%s", json_get_string(session, "name", ""));
	table_add(table, "%s", json_get_boolean(session, "paused") ? "paused" : json_get_string(session, "state", ""));
	table_add(table, "%s", start_us ? local_time_text(start_us * 1000).text : "-");
	table_add(table, "%s", duration_text(json_get_integer(session, "duration_ns")).text);
	table_add(table, "%s", count_text(json_get_integer(session, "records")).text);
	table_add(table, "%s", count_text(json_get_integer(session, "lost")).text);
	table_add(table, "%s", count_text(json_get_integer(session, "skipped")).text);
	table_add(table, "%s", size_text(json_get_integer(session, "bytes")).text);
	if (json_object_size(events) > 1)
		table_add(table, "%s and %zu more", first_event, json_object_size(events) - 1);
	else
		table_add(table, "%s", first_event ?: "-");
}

static void print_notes(const json_t *session)
{
	const char *name = json_get_string(session, "name", "");

	if (json_get_string(session, "problem", NULL))
		log_message("session %s: %s", name, json_get_string(session, "problem", ""));
	print_further_losses(session);
}

static struct error *run(struct invocation *invocation)
{
	struct table table = {"lllrrrrrl"};
	AUTO_JSON json_t *reply = NULL;

	TRY(daemon_call(invocation->socket_path, "List", NULL, &reply));
	const json_t *sessions = json_object_get(reply, "sessions");

	if (invocation->wants_json) {
		print_json(sessions);
		return NULL;
	}
	text_split_list("NAME, STATE, STARTED, DURATION, RECORDS, LOST, SKIPPED, SIZE, EVENTS", &table.cells);
	json_for_each(session, sessions)
		add_row(&table, session);
	table_print(&table);
	fflush(stdout);
	json_for_each(session, sessions)
		print_notes(session);
	return NULL;
}

const struct command list_command = {
	.name = "list", .usage = "[OPTION]...", .summary = "List the daemon's sessions, oldest first", .run = run};
