/* What a CPU spent an interval on: between two readings of /proc/stat or, without those, by each second's samples. */
#include "base/clock.h"
#include "convert/analyze/tables/rows.h"
#include "convert/model/value_list.h"

enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, MODE_COUNT };

struct usage {
	bool is_open;
	int32_t cpu;
	int64_t start_ns;
	uint64_t times_ns[MODE_COUNT];
};

struct usages {
	struct table_stage rows;
	MAP(struct usage) usages;
	bool has_idle_samples;
	uint32_t sampled_schema; /* plus one */
	struct value_list shares;
};

static bool is_reading(const struct schema *schema)
{
	return schema->record_count && !strcmp(schema->name, "cpu-stat");
}

static bool reads(const struct trace *trace, const struct schema *schema)
{
	if (schema->weight != WEIGHT_CPU_NS || schema->is_derived)
		return is_reading(schema);
	vector_for_each(other, &trace->schemas)
		if (is_reading(other))
			return false;
	return true;
}

/* `known` has a bit for each mode. */
static void add_row(struct usages *all, const struct usage *usage, int64_t end_ns, const uint64_t *times_ns,
		    double whole_ns, unsigned known)
{
	struct value_list *shares = &all->shares;

	value_list_clear(shares);
	for (int mode = 0; mode < MODE_COUNT; mode++) {
		bool is_known = known >> mode & 1 && whole_ns > 0;

		if (is_known)
			json_append_real(&shares->text, __builtin_round((double)times_ns[mode] / whole_ns * 1e6) / 1e4,
					 false);
		value_list_add(shares, (struct value){is_known ? VALUE_JSON : VALUE_NULL});
	}
	rows_add(&all->rows,
		 (struct row){span_between(usage->start_ns, end_ns, SPAN_WHOLE), usage->cpu,
			      rows_add_task(&all->rows, ID_UNKNOWN, ID_UNKNOWN, 0), usage->cpu},
		 (const struct value *)value_list_payload(shares).data, MODE_COUNT);
}

/* The kernel counts in ticks, so the shares are of their sum, and not of the interval. */
static void take_reading(struct usages *all, struct usage *usage, const struct event *event)
{
	static const char *const names[MODE_COUNT] = {"user_ns",   "nice_ns", "system_ns",  "idle_ns",
						      "iowait_ns", "irq_ns",  "softirq_ns", "steal_ns"};
	struct usage next = {true, event->cpu, event->time_ns};
	uint64_t spent_ns[MODE_COUNT];
	unsigned known = 0;
	double whole_ns = 0;

	for (int mode = 0; mode < MODE_COUNT; mode++) {
		struct value value = rows_read(&all->rows, event, names[mode]);

		known |= (value.kind != VALUE_NULL) << mode;
		next.times_ns[mode] = value.number;
		/* iowait can go back. */
		spent_ns[mode] = value.number - MIN(value.number, usage->times_ns[mode]);
		whole_ns += (double)spent_ns[mode];
	}
	if (usage->is_open)
		add_row(all, usage, event->time_ns, spent_ns, whole_ns, known);
	*usage = next;
}

static void end_second(struct usages *all, const struct usage *usage)
{
	int64_t end_ns = MIN(usage->start_ns + NS_PER_SECOND, MAX(all->rows.trace->duration_ns, usage->start_ns));
	double sampled_ns =
		(double)usage->times_ns[USER] + (double)usage->times_ns[SYSTEM] + (double)usage->times_ns[IDLE];

	if (usage->is_open)
		add_row(all, usage, end_ns, usage->times_ns, MAX(sampled_ns, (double)(end_ns - usage->start_ns)),
			1 << USER | 1 << SYSTEM | all->has_idle_samples << IDLE);
}

static bool is_in_kernel(const struct table_stage *rows, const struct event *event)
{
	struct value mode = rows_read(rows, event, "cpu_mode");
	struct cursor frames = cursor_over(event->raw_stack.frames);
	struct frame leaf;

	if (mode.kind == VALUE_TEXT)
		return bytes_equal(mode.bytes, "kernel");
	if (cursor_read(&frames, &leaf, sizeof(leaf)))
		return leaf.is_kernel || (int64_t)leaf.address < 0;
	return event->raw_stack.kernel_frames.size;
}

static void take_sample(struct usages *all, struct usage *usage, const struct event *event)
{
	int64_t start_ns = event->time_ns / NS_PER_SECOND * NS_PER_SECOND;

	all->has_idle_samples |= !event->tid;
	if (!usage->is_open || usage->start_ns != start_ns) {
		end_second(all, usage);
		*usage = (struct usage){true, event->cpu, start_ns};
	}
	usage->times_ns[!event->tid ? IDLE : is_in_kernel(&all->rows, event) ? SYSTEM : USER] += event->weight;
}

static struct error *take(void *self, struct event *event)
{
	struct usages *all = self;
	struct table_stage *rows = &all->rows;
	struct usage *usage = map_slot(&all->usages, event->cpu);

	if (is_reading(stream_schema(rows->stream, event))) {
		take_reading(all, usage, event);
		return NULL;
	}
	/* .NET samples the threads that wait too, and cannot tell them from those in native code. */
	if (bytes_equal(rows_read(rows, event, "type").bytes, "external")) {
		diagnostics_warn(rows->diagnostics,
				 "only managed code counts, since a thread outside it may be waiting");
		return NULL;
	}
	if (event->cpu == ID_UNKNOWN)
		diagnostics_warn(rows->diagnostics,
				 "its samples do not say their CPUs, so a row is of all that were busy%s",
				 rows->trace->advice.on_missing_cpus ?: "");
	/* Two clocks would count the same time twice. */
	all->sampled_schema = all->sampled_schema ?: event->schema + 1;
	if (all->sampled_schema == event->schema + 1)
		take_sample(all, usage, event);
	return NULL;
}

static struct error *finish(void *self)
{
	struct usages *all = self;

	vector_for_each(usage, &all->usages)
		if (all->sampled_schema)
			end_second(all, usage);
	return NULL;
}

static void free_state(void *self)
{
	struct usages *all = self;

	map_free(&all->usages);
	value_list_free(&all->shares);
}

static const struct column columns[] = {
	{"start_ns", COLUMN_TIME},
	{"duration_ns", COLUMN_NS},
	{"cpu", COLUMN_ID},
	{"user_percent", COLUMN_PERCENT},
	{"nice_percent", COLUMN_PERCENT},
	{"system_percent", COLUMN_PERCENT},
	{"idle_percent", COLUMN_PERCENT},
	{"iowait_percent", COLUMN_PERCENT},
	{"irq_percent", COLUMN_PERCENT},
	{"softirq_percent", COLUMN_PERCENT},
	{"steal_percent", COLUMN_PERCENT, .is_detail = true},
	{0},
};

const struct table_kind cpu_usage_table = {
	.row = "what a CPU spent an interval on",
	.absence = "readings of /proc/stat, or samples of CPU time",
	.follows_from = reads,
	.size = sizeof(struct usages),
	.methods = {.add = take, .finish = finish, .free = free_state},
	.columns = columns,
	.timing = TIMED_AND_CUT,
};
