#include "capture/events/catalog.h"

#include "base/spelling.h"
#include "capture/access.h"
#include "capture/events/syscalls.h"
#include "capture/events/tracefs.h"
#include "capture/perf/stream.h"
#include "capture/tracer/bpf/shared.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/param.h>

#define OFF_CPU_FORMAT "format:\n\tfield:unsigned long state;\toffset:8;\tsize:8;\tsigned:0;\n"
/* Of struct disk_payload. */
#define DISK_FORMAT                                                             \
	"format:\n\tfield:long common_header;\toffset:0;\tsize:8;\tsigned:0;\n" \
	"\tfield:char device[32];\toffset:16;\tsize:32;\tsigned:0;\n"           \
	"\tfield:char operation[8];\toffset:48;\tsize:8;\tsigned:0;\n"          \
	"\tfield:u64 sector;\toffset:56;\tsize:8;\tsigned:0;\n"                 \
	"\tfield:u64 bytes;\toffset:64;\tsize:8;\tsigned:0;\n"                  \
	"\tfield:u64 failed;\toffset:72;\tsize:8;\tsigned:0;\n"

/* The events that are no tracepoints, and names for several tracepoints at once. */
static const struct builtin_event {
	const char *name;
	uint32_t type;
	uint64_t config;
	const char *glob; /* of a group, with ksh's @(a|b) */
	enum event_source source;
	const char *format;  /* of one that BPF programs make */
	bool is_of_builtins; /* the group is of the events in this table */
} builtins[] = {
	{"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
	{"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
	{"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
	{"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
	{"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
	{"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
	{"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
	{"alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
	{"emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
	{"cgroup-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES},
	{"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
	{"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
	{"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
	{"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
	{"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
	{"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
	{"bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
	{"stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
	{"stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
	{"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
	{"off-cpu", PERF_TYPE_SOFTWARE, .source = SOURCE_OFF_CPU, .format = OFF_CPU_FORMAT},
	{"disk", PERF_TYPE_SOFTWARE, .source = SOURCE_DISK, .format = DISK_FORMAT},
	{"waits", PERF_TYPE_SOFTWARE, .glob = "@(cpu-clock|off-cpu)", .is_of_builtins = true},
	{"syscalls", PERF_TYPE_TRACEPOINT, .glob = "syscalls:*"},
	{"locks", PERF_TYPE_TRACEPOINT, .glob = "syscalls:sys_@(enter|exit)_futex?(_time32|_waitv|_wait|_wake)"},
};

/* The built-in names come first, in the order of their table, and then the tracepoints. */
struct catalog {
	string_vector names;
	int tracefs;
};

static void catalog_close(struct catalog *catalog)
{
	string_vector_free(&catalog->names);
	cleanup_close(&catalog->tracefs);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static struct error *catalog_open(struct catalog *catalog, bool with_tracepoints)
{
	size_t first = ARRAY_LENGTH(builtins);

	for (size_t index = 0; index < first; index++)
		vector_push(&catalog->names, string_copy(builtins[index].name));
	if (!with_tracepoints)
		return NULL;
	TRY(tracefs_open(&catalog->tracefs));
	TRY(tracefs_list(catalog->tracefs, &catalog->names));
	qsort(catalog->names.items + first, catalog->names.count - first, sizeof(char *), compare_names);
	return NULL;
}

static bool is_supported(const struct builtin_event *event)
{
	struct perf_event_attr attributes = perf_attributes(event->type, event->config);

	if (event->type != PERF_TYPE_HARDWARE)
		return true;
	AUTO_CLOSE int fd = perf_event_open(&attributes, 0, -1, 0);

	return fd >= 0 || errno == EACCES || errno == EPERM;
}

static bool matches(const char *pattern, const char *name)
{
	return !fnmatch(pattern, name, FNM_CASEFOLD | FNM_EXTMATCH);
}

static const char *kind_of(const struct builtin_event *builtin)
{
	if (builtin->glob)
		return "group";
	return builtin->type == PERF_TYPE_HARDWARE ? "hardware" : "software";
}

struct error *catalog_list(const char *pattern, json_t **out)
{
	CLEANUP(catalog_close) struct catalog catalog = {.tracefs = -1};

	TRY(catalog_open(&catalog, true));
	*out = json_array();
	for (size_t index = 0; index < catalog.names.count; index++) {
		const struct builtin_event *builtin = index < ARRAY_LENGTH(builtins) ? &builtins[index] : NULL;
		const char *name = catalog.names.items[index];

		if (matches(pattern, name) && (!builtin || is_supported(builtin)))
			json_array_append_new(*out, json_pack("{s:o, s:s}", "name", json_text(name), "kind",
							      builtin ? kind_of(builtin) : "tracepoint"));
	}
	return NULL;
}

static void recognise_syscall(struct capture_event *event)
{
	bool is_enter = string_starts_with(event->name, "syscalls:sys_enter_");

	if (!is_enter && !string_starts_with(event->name, "syscalls:sys_exit_"))
		return;
	const char *call = strchr(event->name + strlen("syscalls:sys_"), '_') + 1;

	event->syscall_number = syscall_number(call);
	if (event->syscall_number < 0 || event->syscall_number >= TRACER_SYSCALLS_MAX)
		return;
	event->source = is_enter ? SOURCE_SYSCALL_ENTER : SOURCE_SYSCALL_EXIT;
	for (uint32_t index = 0; is_enter && index < event->format.fields.count; index++)
		if (event->string_fields.count < STRINGS_MAX &&
		    syscall_argument_is_string(call, &event->format.fields.items[index]))
			vector_push(&event->string_fields, index);
	/* A record has room for no more paths, of files and strings together. */
	size_t file_count = MIN(FILES_MAX, STRINGS_MAX - event->string_fields.count);

	for (uint32_t index = 0; is_enter && index < event->format.fields.count; index++)
		if (event->file_fields.count < file_count &&
		    syscall_argument_is_descriptor(call, &event->format.fields.items[index]))
			vector_push(&event->file_fields, index);
}

static struct error *set_builtin(struct capture_event *event, const struct builtin_event *builtin)
{
	if (builtin->format) {
		event->source = builtin->source;
		event->format_text = string_copy(builtin->format);
		return tracepoint_format_parse(event->format_text, &event->format);
	}
	event->perf_type = builtin->type;
	event->perf_config = builtin->config;
	if (is_supported(builtin))
		return NULL;
	return error_of_kind(ERROR_NO_SUCH_EVENT,
			     "'%s' needs a hardware counter that this machine does not offer, as is "
			     "usual in a virtual machine; use cpu-clock",
			     event->name);
}

static struct error *add_event(const struct catalog *catalog, size_t index, capture_event_vector *events)
{
	struct capture_event *event = vector_slot(events, events->count);
	uint32_t id;

	event->name = string_copy(catalog->names.items[index]);
	if (index < ARRAY_LENGTH(builtins))
		return set_builtin(event, &builtins[index]);
	TRY(tracefs_read_format(catalog->tracefs, event->name, &event->format_text, &id));
	struct error *error = tracepoint_format_parse(event->format_text, &event->format);

	if (error)
		return error_wrap(error, "%s", event->name);
	/* The kernel accepts a BPF program for these, and never runs it. */
	event->source = string_starts_with(event->name, "user_events") ? SOURCE_SAMPLED : SOURCE_TRACEPOINT;
	event->perf_type = PERF_TYPE_TRACEPOINT;
	event->perf_config = id;
	recognise_syscall(event);
	return NULL;
}

static struct error *refuse_unknown(const struct catalog *catalog, const char *pattern)
{
	AUTO_FREE char *call = string_format("syscalls:sys_enter_%s", pattern);
	struct spelling spelling = {.typed = pattern};

	vector_for_each(name, &catalog->names)
		spelling_consider(&spelling, *name);
	vector_for_each(name, &catalog->names)
		if (!strcasecmp(*name, call))
			spelling.best = *name;
	if (spelling.best)
		return error_of_kind(ERROR_NO_SUCH_EVENT, "no event '%s'; did you mean '%s'?", pattern, spelling.best);
	return error_of_kind(ERROR_NO_SUCH_EVENT, "no event '%s'; 'tracectl list-events' shows those that there are",
			     pattern);
}

static bool names_own_event(const char *pattern)
{
	for (size_t index = 0; index < ARRAY_LENGTH(builtins); index++)
		if ((!builtins[index].glob || builtins[index].is_of_builtins) &&
		    !strcasecmp(pattern, builtins[index].name))
			return true;
	return false;
}

static struct error *add_matching(const struct catalog *catalog, const char *pattern, bool *chosen,
				  capture_event_vector *out)
{
	/* A glob is for tracepoints, or "*" would start every counter too. */
	size_t first = names_own_event(pattern) ? 0 : ARRAY_LENGTH(builtins);
	const char *glob = pattern;
	bool found = false;

	for (size_t index = 0; index < ARRAY_LENGTH(builtins); index++)
		if (builtins[index].glob && !strcasecmp(pattern, builtins[index].name))
			glob = builtins[index].glob;
	for (size_t index = first; index < catalog->names.count; index++) {
		if (!matches(glob, catalog->names.items[index]))
			continue;
		if (!chosen[index])
			TRY(add_event(catalog, index, out));
		found = chosen[index] = true;
	}
	if (!found && glob != pattern)
		return error_of_kind(
			ERROR_NO_SUCH_EVENT,
			"'%s' needs the tracepoints of system calls, which this kernel lacks (CONFIG_FTRACE_SYSCALLS)",
			pattern);
	return found ? NULL : refuse_unknown(catalog, pattern);
}

static const struct probe *find_probe(const struct capture_request *request, const char *name)
{
	vector_for_each(probe, &request->probes)
		if (!strcmp(probe->name, name))
			return probe;
	return NULL;
}

static struct error *add_probe(const struct probe *probe, capture_event_vector *events)
{
	vector_for_each(event, events)
		if (event->probe == probe)
			return NULL;
	struct capture_event *event = vector_slot(events, events->count);

	*event = (struct capture_event){.name = string_copy(probe->name),
					.source = SOURCE_PROBE,
					.probe = probe,
					.format_text = string_copy(probe->format)};
	vector_for_each(field, &probe->string_fields)
		vector_push(&event->string_fields, *field);
	return tracepoint_format_parse(event->format_text, &event->format);
}

static void find_pairs(capture_event_vector *events)
{
	uint8_t ends[TRACER_SYSCALLS_MAX] = {0};

	vector_for_each(event, events)
		if (capture_event_is_syscall(event))
			ends[event->syscall_number]++;
	vector_for_each(event, events)
		event->is_paired = capture_event_is_syscall(event) && ends[event->syscall_number] == 2;
}

static void capture_event_free(struct capture_event *event)
{
	free(event->name);
	free(event->format_text);
	tracepoint_format_free(&event->format);
	vector_free(&event->string_fields);
	vector_free(&event->file_fields);
}

/* Also takes out the system calls that only a plain tracepoint can capture. */
static struct error *restrict_events(const struct user *owner, capture_event_vector *events)
{
	size_t kept = 0;

	if (!owner->is_restricted)
		return NULL;
	vector_for_each(event, events) {
		if (!STRING_IS_ONE_OF(event->name, "cpu-clock", "off-cpu") &&
		    !string_starts_with(event->name, "syscalls:"))
			return error_of_kind(
				ERROR_PERMISSION,
				"you may capture cpu-clock, off-cpu and syscalls:*, but not '%s'; " ACCESS_ADVICE,
				event->name);
		kept += event->source != SOURCE_TRACEPOINT;
	}
	if (!kept && events->count)
		return error_of_kind(ERROR_PERMISSION,
				     "'%s' is newer than this daemon, which could not keep kernel memory out of its "
				     "records; " ACCESS_ADVICE,
				     events->items[0].name);
	/* The kernel leaves bytes of its own stack in the padding of such a record. */
	kept = 0;
	vector_for_each(event, events) {
		if (event->source == SOURCE_TRACEPOINT)
			capture_event_free(event);
		else
			events->items[kept++] = *event;
	}
	events->count = kept;
	return NULL;
}

struct error *catalog_select(const struct capture_request *request, const string_vector *patterns,
			     capture_event_vector *out)
{
	CLEANUP(catalog_close) struct catalog catalog = {.tracefs = -1};
	bool with_tracepoints = false;

	vector_for_each(pattern, patterns)
		with_tracepoints |= !names_own_event(*pattern) && !find_probe(request, *pattern);
	TRY(catalog_open(&catalog, with_tracepoints));
	AUTO_FREE bool *chosen = memory_allocate(catalog.names.count, sizeof(bool));

	vector_for_each(pattern, patterns) {
		const struct probe *probe = find_probe(request, *pattern);

		TRY(probe ? add_probe(probe, out) : add_matching(&catalog, *pattern, chosen, out));
	}
	find_pairs(out);
	if (out->count > TRACER_EVENTS_MAX)
		return error_of_kind(ERROR_LIMIT, "that is %zu events, and a session takes at most %d", out->count,
				     TRACER_EVENTS_MAX);
	return restrict_events(&request->owner, out);
}

static json_t *list_names(const struct capture_event *event, const id_vector *fields)
{
	json_t *names = json_array();

	vector_for_each(field, fields)
		json_array_append_new(names, json_string(event->format.fields.items[*field].name));
	return names;
}

json_t *capture_event_describe(const struct capture_event *event)
{
	if (!event->format_text) {
		bool is_clock =
			event->perf_type == PERF_TYPE_SOFTWARE && event->perf_config <= PERF_COUNT_SW_TASK_CLOCK;

		return json_pack("{s:s, s:s, s:s}", "name", event->name, "kind", "sampled", "unit",
				 is_clock ? "nanoseconds" : "count");
	}
	const char *kind = event->source == SOURCE_OFF_CPU ? "off-cpu" : "tracepoint";

	if (event->source == SOURCE_PROBE)
		kind = "probe";
	if (capture_event_is_operation(event))
		kind = "operation";
	return json_pack("{s:o, s:s, s:s, s:o, s:o*}", "name", json_text(event->name), "kind", kind, "format",
			 event->format_text, "strings", list_names(event, &event->string_fields), "files",
			 event->file_fields.count ? list_names(event, &event->file_fields) : NULL);
}

bool capture_events_have(const capture_event_vector *events, enum event_source source)
{
	vector_for_each(event, events)
		if (event->source == source)
			return true;
	return false;
}

void capture_events_free(capture_event_vector *events)
{
	vector_for_each(event, events)
		capture_event_free(event);
	vector_free(events);
}
