#include "convert/import/perf/lost_mappings.h"

enum { CPUS_MAX = 8192 };

/* Of one process, since its exec. */
struct address_history {
	int32_t pid;
	range_map files;  /* ids are modules */
	range_map reused; /* the addresses at which one file has replaced another */
};

/* A loss is reported when it ends. It began after its ring's last record, which perf took in the round before. */
static int64_t find_loss_start(const struct perf_lost_mappings *lost, int32_t cpu)
{
	if (cpu >= 0 && (size_t)cpu < lost->cpu_times_ns.count && lost->cpu_times_ns.items[cpu])
		return lost->cpu_times_ns.items[cpu];
	return lost->last_round_start_ns ?: lost->last_ns;
}

void perf_lost_mappings_survey(struct perf_lost_mappings *lost, uint32_t type, const struct perf_sample *sample)
{
	if (type == PERF_TOOL_FINISHED_ROUND && lost->round_start_ns) {
		lost->last_round_start_ns = lost->round_start_ns;
		lost->round_start_ns = 0;
	}
	if (!sample->has_time)
		return;
	if (type == PERF_RECORD_LOST)
		vector_push(&lost->losses, {.start_ns = MIN(find_loss_start(lost, sample->cpu), sample->time_ns),
					    .end_ns = sample->time_ns});
	if (sample->cpu >= 0 && sample->cpu < CPUS_MAX)
		*vector_slot(&lost->cpu_times_ns, sample->cpu) = sample->time_ns;
	lost->last_ns = sample->time_ns;
	lost->round_start_ns = MIN(lost->round_start_ns ?: INT64_MAX, sample->time_ns);
}

/* A dummy event takes no samples, so all that it has lost are reports. */
static enum perf_doubt choose_doubt(const struct perf_header *header, const struct perf_losses *losses)
{
	enum perf_doubt doubt = DOUBT_NONE;

	for (uint32_t index = 0; index < header->events.count; index++) {
		const struct perf_attributes *event = &header->events.items[index];
		bool is_dummy = event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_DUMMY;

		if (!(event->flags & ATTRIBUTE_REPORTS_MAPPINGS))
			continue;
		if (is_dummy && perf_losses_total(losses, index))
			return DOUBT_ALL;
		if (!perf_losses_have_totals(losses) || perf_losses_total(losses, index))
			doubt = DOUBT_REUSED_ADDRESSES;
	}
	return doubt;
}

static int compare_losses(const void *left, const void *right)
{
	return COMPARE(((const struct window *)left)->start_ns, ((const struct window *)right)->start_ns);
}

void perf_lost_mappings_finish_survey(struct perf_lost_mappings *lost, const struct perf_losses *losses)
{
	lost->doubt = lost->losses.count ? choose_doubt(lost->header, losses) : DOUBT_NONE;
	lost->lost_until_ns = TIME_BEFORE_ALL;
	vector_sort(&lost->losses, compare_losses);
}

/* Unmaps the process's reused addresses, by a mapping without a module. */
static void hide_reused(struct perf_lost_mappings *lost, const struct address_history *history, int64_t time_ns)
{
	struct diagnostics *diagnostics = &lost->header->source->diagnostics;

	vector_for_each(range, &history->reused) {
		struct process_change change = {
			.kind = PROCESS_MAP,
			.time_ns = time_ns,
			.pid = history->pid,
			.tid = history->pid,
			.start = range->start,
			.end = range->end,
		};

		stage_change(lost->sink, &change);
		if (!lost->has_hidden_any)
			diagnostics_gap(diagnostics,
					"process %d has had several libraries at one address, and lost records "
					"may have told of another; frames at such addresses are shown as "
					"[unknown] until the next mapping",
					history->pid);
		lost->has_hidden_any = true;
	}
}

static void note_file(struct address_history *history, const struct process_change *change)
{
	const range_map *files = &history->files;
	struct range range = {.start = change->start, .end = change->end, .id = change->module};

	for (size_t index = vector_count_up_to(files, end, range.start);
	     index < files->count && files->items[index].start < range.end; index++)
		if (files->items[index].id != range.id)
			range_map_insert(&history->reused, range);
	range_map_insert(&history->files, range);
}

static void take_change(void *context, const struct process_change *change)
{
	struct perf_lost_mappings *lost = context;
	const struct source *source = lost->header->source;

	stage_change(lost->sink, change);
	if (lost->doubt != DOUBT_REUSED_ADDRESSES)
		return;
	struct address_history *history = map_slot(&lost->histories, change->pid);

	history->pid = change->pid;
	if (change->kind == PROCESS_EXEC || change->kind == PROCESS_FOUND ||
	    (change->pid == change->tid && (change->kind == PROCESS_FORK || change->kind == PROCESS_THREAD_EXIT)))
		history->files.count = history->reused.count = 0;
	if (change->kind != PROCESS_MAP || source->pool.modules.items[change->module].key.kind != MODULE_BINARY)
		return;
	note_file(history, change);
	/* Another ring may have reported it while the loss went on. */
	if (change->time_ns != TIME_BEFORE_ALL && change->time_ns + source->trace.clock_origin_ns < lost->lost_until_ns)
		hide_reused(lost, history, change->time_ns);
}

void perf_lost_mappings_start(struct perf_lost_mappings *lost, struct stage *sink)
{
	static const struct stage_methods methods = {.change = take_change};

	lost->changes.methods = &methods;
	lost->sink = sink;
}

static void begin_loss(struct perf_lost_mappings *lost, struct window loss)
{
	int64_t origin_ns = lost->header->source->trace.clock_origin_ns;
	/* The record with the time of its end is the first that was kept again, and may be a mapping. */
	struct process_change change = {.kind = PROCESS_REPORTS_LOST,
					.time_ns = loss.start_ns - origin_ns,
					.until_ns = loss.end_ns - origin_ns - 1};

	lost->lost_until_ns = MAX(lost->lost_until_ns, loss.end_ns);
	if (lost->doubt == DOUBT_ALL)
		stage_change(lost->sink, &change);
	vector_for_each(history, &lost->histories)
		hide_reused(lost, history, change.time_ns);
}

void perf_lost_mappings_advance(struct perf_lost_mappings *lost, int64_t time_ns)
{
	while (lost->doubt && lost->begun_count < lost->losses.count &&
	       lost->losses.items[lost->begun_count].start_ns < time_ns)
		begin_loss(lost, lost->losses.items[lost->begun_count++]);
}

void perf_lost_mappings_free(struct perf_lost_mappings *lost)
{
	vector_for_each(history, &lost->histories) {
		vector_free(&history->files);
		vector_free(&history->reused);
	}
	map_free(&lost->histories);
	vector_free(&lost->losses);
	vector_free(&lost->cpu_times_ns);
}
