/* The options that say what a session captures. `start` and `record` take them on the command line, the daemon's
 * configuration has them as keys, and they are the parameters of the socket's method Start. */
#pragma once

#include "options/option.h"

/* The targets that travel as descriptors, processes and cgroups, are not here. */
struct session_options {
	char *name; /* NULL leaves the choice to the daemon */
	string_vector events;
	char *unit, *stacks, *filter, *snapshot_on, *command;
	int64_t frequency_hz;
	int64_t stack_size, buffer_size; /* 0 leaves the choice to the capture */
	int64_t duration_ns, delay_ns, wait_min_ns, wait_period_ns;
	int64_t max_size, max_age_ns;
	int64_t snapshot_last_ns, snapshot_interval_ns;
	bool children, paused, from_exec, ends_with_client;
};

struct error *session_options_add_events(json_t *parameters, const char *key, const char *list);
struct error *session_options_set_trigger(json_t *parameters, const char *key, const char *trigger);
/* Also takes a path as /proc/PID/cgroup gives it. */
/* Whether the client has to find the event's places in a program's file. */
bool session_event_is_probe(const char *name);
struct error *session_options_open_cgroup(const char *path, int *out);

#define SESSION_MEMBER(kind, member) OPTION_MEMBER(OWNER_SESSION, struct session_options, kind, member)

OPTION_TABLE session_option_specs[] = {
	{"--name", "NAME", "name the session (by default, after the time)", SESSION_MEMBER(TEXT, name)},
	{"--events", "LIST", "events, globs, syscalls, locks, waits, uprobe:PATH:SYMBOL, usdt:PATH:PROVIDER:NAME",
	 SESSION_MEMBER(WORDS, events), .fallback = "cpu-clock", .offers = "events",
	 .parse = session_options_add_events},
	{"--freq", "HZ", "samples per second of each sampled event", SESSION_MEMBER(INTEGER, frequency_hz),
	 .minimum = "1", .maximum = "1000000", .fallback = "999"},
	{"--pid", "LIST", "capture these processes and their new children", .offers = "pids"},
	{"--children", NULL, "with --pid, also the children that they have already, at any depth",
	 SESSION_MEMBER(FLAG, children)},
	{"--cgroup", "PATH", "capture this cgroup and those below it", .offers = "folders"},
	{"--unit", "NAME", "capture this systemd unit, also across its restarts", SESSION_MEMBER(TEXT, unit),
	 .offers = "units"},
	{"--system", NULL, "capture the whole system"},
	{"--stacks", "MODE", "how to take stacks", SESSION_MEMBER(TEXT, stacks), .choices = "auto, fp, dwarf, none",
	 .fallback = "auto"},
	{"--stack-size", "SIZE", "most of a stack to copy for unwinding (by default, 30K to 256K)",
	 SESSION_MEMBER(SIZE, stack_size), .minimum = "64", .maximum = "63K"},
	{"--buffer-size", "SIZE", "buffer for each CPU (by default, up to 16M)", SESSION_MEMBER(SIZE, buffer_size),
	 .minimum = "128K", .maximum = "256M"},
	{"--duration", "TIME", "stop capturing after this long, such as 30s", SESSION_MEMBER(DURATION, duration_ns),
	 .minimum = "1ns"},
	{"--filter", "EXPR", "capture only records for which this holds, such as 'op == 128'",
	 SESSION_MEMBER(EXPRESSION, filter)},
	{"--min-wait", "TIME", "leave out shorter off-cpu waits", SESSION_MEMBER(DURATION, wait_min_ns),
	 .minimum = "0"},
	{"--wait-period", "TIME", "sample shorter off-cpu waits, in proportion to their length",
	 SESSION_MEMBER(DURATION, wait_period_ns), .minimum = "0", .maximum = "1min"},
	{"--paused", NULL, "capture nothing until 'tracectl resume'", SESSION_MEMBER(FLAG, paused)},
	{"--delay", "TIME", "capture nothing for this long", SESSION_MEMBER(DURATION, delay_ns), .minimum = "0"},
	{"--max-size", "SIZE", "drop the oldest records to stay within this size, such as 512M",
	 SESSION_MEMBER(SIZE, max_size), .minimum = "128K"},
	{"--max-age", "TIME", "drop records that are older than this, such as 24h",
	 SESSION_MEMBER(DURATION, max_age_ns), .minimum = "1s"},
	{"--snapshot-on", "TRIGGER", "take a snapshot when this happens: 'EVENT' or 'EVENT if EXPR'",
	 SESSION_MEMBER(TEXT, snapshot_on), .offers = "events", .parse = session_options_set_trigger},
	{"--snapshot-last", "TIME", "how far back such a snapshot reaches", SESSION_MEMBER(DURATION, snapshot_last_ns),
	 .minimum = "1ns", .fallback = "5min"},
	{"--snapshot-interval", "TIME", "the least time between two of them",
	 SESSION_MEMBER(DURATION, snapshot_interval_ns), .minimum = "1s", .fallback = "5min"},
	{NULL, SESSION_MEMBER(FLAG, from_exec)},
	{NULL, SESSION_MEMBER(TEXT, command)},
	{NULL, SESSION_MEMBER(FLAG, ends_with_client)},
	{0},
};

#define SESSION_OPTIONS ((const struct option_spec *const[]){session_option_specs, NULL})
