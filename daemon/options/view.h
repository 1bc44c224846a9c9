/* A view is what a question asks of a source: which records to take, how to group and name them, and which table to
 * make. The client sends it as JSON. The converter reads that once, into this structure, and no stage changes it. */
#pragma once

#include "base/timeline.h"
#include "options/option.h"
#include "options/tables.h"

enum { VIEW_UNSET = -1 };

/* A text that was not given is NULL. */
struct view {
	/* Which records. */
	string_vector events, processes, between;
	int_vector pids, tids;
	int64_t start_ns, end_ns; /* INT64_MIN and INT64_MAX when they were not given */
	struct time_request time;
	char *where, *member;
	bool all, include_idle, follow;
	string_vector span; /* the events that start and end one; or none */
	/* Which stacks, and which of their frames. The lists are of regular expressions. */
	string_vector focus, ignore, hide;
	bool no_kernel, all_frames;
	/* How they are grouped and named. */
	string_vector group_by, symbol_folders_hex;
	string_vector by_fields; /* the last of `group_by`, which were typed after --by */
	char *ids, *strip_source_prefix, *weight;
	bool counts, why, split_processes, no_inline, no_symbols, interpreter_frames;
	/* What is made of them. */
	char *table, *by;
	char *order;	/* of `top` */
	char *function; /* of `annotate` */
	char *sort;	/* of `events` */
	bool reverse, callers;
	string_vector fields;
	int64_t limit;	   /* 0 is all; or VIEW_UNSET */
	double fail_above; /* or VIEW_UNSET */
	bool show_stacks, releasers;
	char *query;	  /* of `sql` */
	char *of;	  /* the field that `hist` counts */
	int64_t every_ns; /* the length of its periods, or 0 */
	/* For `serve` and `push`. */
	bool whole_waits; /* a wait is taken whole where it ends, so that ranges which follow each other add up */
	bool may_be_empty, dated_now;
	bool names_for_stores; /* pprof's sample types get names that Pyroscope and Parca take */
};

/* Even after a failure, the view is to be freed. */
struct error *view_read(const json_t *parameters, struct view *out);
void view_free(struct view *view);

/* Refuses a view, as the client sends it, that an output of this format would not show. */
struct error *view_check_format(const json_t *parameters, const char *format);

static inline bool view_removes_frames(const struct view *view)
{
	return view->hide.count || view->no_kernel;
}

static inline bool view_filters_stacks(const struct view *view)
{
	return view->focus.count || view->ignore.count || view_removes_frames(view);
}

struct error *view_add_frame_pattern(json_t *parameters, const char *key, const char *pattern);
struct error *view_set_span(json_t *parameters, const char *key, const char *list);
struct error *view_set_marks(json_t *parameters, const char *key, const char *list);
struct error *view_set_pattern(json_t *parameters, const char *key, const char *pattern);
struct error *view_add_folder(json_t *parameters, const char *key, const char *path);

#define VIEW_MEMBER(kind, member) OPTION_MEMBER(OWNER_VIEW, struct view, kind, member)
#define TIME_MEMBER(member) \
	.owner = OWNER_VIEW, .type = OPTION_DURATION, .key = #member, .offset = offsetof(struct view, time.member)

OPTION_TABLE selection_option_specs[] = {
	{"--event", "LIST", "only these events; globs allowed", VIEW_MEMBER(WORDS, events), .offers = "events"},
	{"--process", "LIST", "only processes with these names, or parts of their program's path",
	 VIEW_MEMBER(WORDS, processes), .offers = "programs"},
	{"--tid", "LIST", "only these threads", VIEW_MEMBER(IDS, tids)},
	{"--time-start", "SECONDS", "only from this time on, counted from the source's start",
	 VIEW_MEMBER(DURATION, start_ns)},
	{"--time-end", "SECONDS", "only before this time", VIEW_MEMBER(DURATION, end_ns)},
	{"--between", "MARK,MARK", "only from the first mark to the second", VIEW_MEMBER(WORDS, between),
	 .parse = view_set_marks},
	{"--where", "EXPR", "only records for which this holds, such as 'ret < 0'", VIEW_MEMBER(EXPRESSION, where)},
	{0},
};

/* It stands apart, since for `record` it names the target. */
OPTION_TABLE pid_option_specs[] = {
	{"--pid", "LIST", "only these processes", VIEW_MEMBER(IDS, pids), .offers = "pids"},
	{0},
};

/* The client turns --since and --until into one of two parameters each, by the way in which they were written. */
OPTION_TABLE time_option_specs[] = {
	{"--last", "TIME", "only the last stretch of this length, such as 10m", TIME_MEMBER(last_ns), .minimum = "1ns"},
	{"--since", "WHEN", "only from then on: 2026-03-01T03:12, 03:12 or -2h"},
	{"--until", "WHEN", "only before then"},
	{NULL, TIME_MEMBER(since_unix_ns)},
	{NULL, TIME_MEMBER(until_unix_ns)},
	{NULL, TIME_MEMBER(since_ago_ns)},
	{NULL, TIME_MEMBER(until_ago_ns)},
	{NULL, TIME_MEMBER(since_ns)},
	{NULL, TIME_MEMBER(until_ns)},
	{0},
};

OPTION_TABLE shaping_option_specs[] = {
	{"--group-by", "LIST", "keep records apart by these fields", VIEW_MEMBER(WORDS, group_by)},
	{"--focus", "REGEX", "only stacks with a function, file or module that matches", VIEW_MEMBER(WORDS, focus),
	 .parse = view_add_frame_pattern},
	{"--ignore", "REGEX", "leave out stacks with a function, file or module that matches",
	 VIEW_MEMBER(WORDS, ignore), .parse = view_add_frame_pattern},
	{"--hide", "REGEX", "remove the frames that match, so that their callers get their weight",
	 VIEW_MEMBER(WORDS, hide), .parse = view_add_frame_pattern},
	{"--no-kernel", NULL, "remove the kernel's frames", VIEW_MEMBER(FLAG, no_kernel)},
	{"--weight", "FIELD", "add up this numeric field, such as ret or size", VIEW_MEMBER(TEXT, weight)},
	{"--span", "START,END", "pair these two events of a thread into records with a duration",
	 VIEW_MEMBER(WORDS, span), .parse = view_set_span},
	{"--counts", NULL, "count records, and leave out their times", VIEW_MEMBER(FLAG, counts)},
	{"--why", NULL, "go on from a waiting stack into its waker's, down to the cause", VIEW_MEMBER(FLAG, why)},
	{"--include-idle", NULL, "keep an ETL trace's samples of the idle thread, DPCs and ISRs",
	 VIEW_MEMBER(FLAG, include_idle)},
	{"--ids", "KIND", "keep namesakes apart by their ids", VIEW_MEMBER(TEXT, ids),
	 .choices = "none, process, thread"},
	{"--split-processes", NULL,
	 "keep Chrome's kinds of process apart, by their --type=", VIEW_MEMBER(FLAG, split_processes)},
	{0},
};

OPTION_TABLE naming_option_specs[] = {
	{"--no-inline", NULL, "give inlined functions no frames", VIEW_MEMBER(FLAG, no_inline)},
	{"--interpreter-frames", NULL, "keep CPython's own functions among the frames of Python code",
	 VIEW_MEMBER(FLAG, interpreter_frames)},
	{"--no-symbols", NULL, "name frames module+0xoffset", VIEW_MEMBER(FLAG, no_symbols)},
	{"--strip-source-prefix", "REGEX", "remove this from the start of source paths",
	 VIEW_MEMBER(TEXT, strip_source_prefix), .parse = view_set_pattern},
	{"--symbol-dir", "DIR", "look for binaries and debug files here too; may be repeated",
	 VIEW_MEMBER(WORDS, symbol_folders_hex), .parse = view_add_folder, .offers = "folders"},
	{"--debuginfod", NULL, "fetch debug files from the servers in DEBUGINFOD_URLS"},
	{"--debuginfod-timeout", "TIME", "give up on a download after this long (60s)"},
	{0},
};

OPTION_TABLE file_option_specs[] = {
	{"--member", "NAME", "in an archive, take the samples from this file (perf.data.txt, or perf.data)",
	 VIEW_MEMBER(TEXT, member)},
	{0},
};

OPTION_TABLE limit_option_specs[] = {
	{"--limit", "COUNT", "at most this many rows; 0 is all", VIEW_MEMBER(INTEGER, limit)},
	{0},
};

OPTION_TABLE listing_option_specs[] = {
	{"--fields", "LIST", "show only these fields", VIEW_MEMBER(WORDS, fields)},
	{"--show-stacks", NULL, "give each event's stack, from the leaf on", VIEW_MEMBER(FLAG, show_stacks)},
	{"--all", NULL, "list perf's other records too, such as mmap, comm and fork", VIEW_MEMBER(FLAG, all)},
	{"--sort", "FIELD", "list the largest values of this field first, or texts from A to Z",
	 VIEW_MEMBER(TEXT, sort)},
	{"--reverse", NULL, "with --sort: the smallest first", VIEW_MEMBER(FLAG, reverse)},
	{"--follow", NULL, "go on listing until the session stops", 'f', VIEW_MEMBER(FLAG, follow)},
	{0},
};

/* What `top --by` takes besides a field. */
#define TOP_CHOICES TOP_ROWS ", line, stack"

OPTION_TABLE top_option_specs[] = {
	{"--sort", "WHAT", "the weight that orders the rows", VIEW_MEMBER(TEXT, order), .choices = "self, total",
	 .fallback = "self"},
	{0},
};

OPTION_TABLE tree_option_specs[] = {
	{"--callers", NULL, "start at the innermost functions, and go on to their callers", VIEW_MEMBER(FLAG, callers)},
	{0},
};

OPTION_TABLE own_code_option_specs[] = {
	{"--all-frames", NULL, "in text, keep the libraries' and the kernel's frames of waits and calls",
	 VIEW_MEMBER(FLAG, all_frames)},
	{0},
};

/* The operand of `annotate`. */
OPTION_TABLE annotation_option_specs[] = {
	{NULL, VIEW_MEMBER(TEXT, function)},
	{0},
};

#define STACK_TABLE_OPTION_SPECS top_option_specs, tree_option_specs, own_code_option_specs, annotation_option_specs

OPTION_TABLE table_option_specs[] = {
	{"--releasers", NULL, "for locks: a row for each waiting stack and the stack that released it",
	 VIEW_MEMBER(FLAG, releasers)},
	{0},
};

OPTION_TABLE histogram_option_specs[] = {
	{"--of", "FIELD", "the numeric field whose values are counted", VIEW_MEMBER(TEXT, of)},
	{"--every", "TIME", "make a histogram for each period of this length", VIEW_MEMBER(DURATION, every_ns),
	 .minimum = "1ns"},
	{0},
};

OPTION_TABLE query_option_specs[] = {
	{NULL, VIEW_MEMBER(TEXT, query)},
	{0},
};

/* Commands and the agent set these by themselves. */
OPTION_TABLE derived_option_specs[] = {
	{NULL, VIEW_MEMBER(TEXT, table)},
	{NULL, VIEW_MEMBER(TEXT, by)},
	{NULL, VIEW_MEMBER(WORDS, by_fields)},
	{NULL, VIEW_MEMBER(REAL, fail_above)},
	{NULL, VIEW_MEMBER(FLAG, whole_waits)},
	{NULL, VIEW_MEMBER(FLAG, may_be_empty)},
	{NULL, VIEW_MEMBER(FLAG, dated_now)},
	{NULL, VIEW_MEMBER(FLAG, names_for_stores)},
	{0},
};

/* What the manual calls VIEW. */
#define VIEW_OPTION_SPECS                                                                                       \
	pid_option_specs, selection_option_specs, time_option_specs, shaping_option_specs, naming_option_specs, \
		file_option_specs
