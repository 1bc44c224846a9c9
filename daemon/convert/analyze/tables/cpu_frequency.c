/* A CPU's frequency and idle state, from one change of either to the next. */
#include "convert/analyze/tables/rows.h"

/* The state of cpu_idle when the CPU wakes. */
#define NOT_IDLE UINT32_MAX

struct cpu_state {
	bool is_open, is_of_idle, has_frequency, knows_idle;
	int32_t cpu;
	int64_t start_ns;
	uint64_t order;
	uint32_t frequency_khz, idle_state;
};

struct cpu_states {
	struct table_stage rows;
	MAP(struct cpu_state) states;
	uint64_t count;
};

static bool is_idle_event(const struct schema *schema)
{
	return schema_is_called(schema, "cpu_idle") || schema_is_called(schema, "power_cpu_idle");
}

static bool reads(const struct trace *trace, const struct schema *schema)
{
	return is_idle_event(schema) || schema_is_called(schema, "cpu_frequency") ||
	       schema_is_called(schema, "power_cpu_frequency");
}

static void end(struct table_stage *rows, const struct cpu_state *state, int64_t end_ns, enum span_state how)
{
	bool is_idle = state->knows_idle && state->idle_state != NOT_IDLE;
	struct row row = {span_between(state->start_ns, end_ns, how), state->cpu,
			  rows_add_task(rows, ID_UNKNOWN, ID_UNKNOWN, 0), state->order};

	if (state->is_open)
		ROWS_ADD(rows, row, value_of_text(state->is_of_idle ? "idle" : "frequency"),
			 value_if(state->has_frequency, VALUE_UNSIGNED, state->frequency_khz),
			 value_if(state->knows_idle, VALUE_BOOLEAN, is_idle),
			 value_if(is_idle, VALUE_UNSIGNED, state->idle_state));
}

static struct error *take(void *self, struct event *event)
{
	struct table_stage *rows = self;
	struct cpu_states *all = self;
	struct value id = rows_read(rows, event, "cpu_id");
	int32_t cpu = id.kind ? (int32_t)id.number : event->cpu;
	struct cpu_state *state = map_slot(&all->states, cpu);

	end(rows, state, event->time_ns, SPAN_WHOLE);
	state->is_open = true;
	state->cpu = cpu;
	state->start_ns = event->time_ns;
	state->order = all->count++;
	state->is_of_idle = is_idle_event(stream_schema(rows->stream, event));
	*(state->is_of_idle ? &state->knows_idle : &state->has_frequency) = true;
	*(state->is_of_idle ? &state->idle_state : &state->frequency_khz) = rows_read(rows, event, "state").number;
	return NULL;
}

static struct error *finish(void *self)
{
	struct cpu_states *all = self;

	vector_for_each(state, &all->states)
		end(&all->rows, state, all->rows.trace->duration_ns, SPAN_CLIPPED);
	return NULL;
}

static void free_state(void *self)
{
	struct cpu_states *all = self;

	map_free(&all->states);
}

static const struct column columns[] = {
	{"start_ns", COLUMN_TIME},
	{"duration_ns", COLUMN_NS},
	{"cpu", COLUMN_ID},
	{"change", COLUMN_TEXT},
	{"frequency_khz", COLUMN_COUNT},
	{"idle", COLUMN_ID},
	{"idle_state", COLUMN_ID},
	{"clipped", COLUMN_ID, .is_detail = true},
	{0},
};

const struct table_kind cpu_frequency_table = {
	.row = "a CPU's frequency and idle state",
	.absence = "power:cpu_frequency or power:cpu_idle",
	.follows_from = reads,
	.size = sizeof(struct cpu_states),
	.methods = {.add = take, .finish = finish, .free = free_state},
	.columns = columns,
	.timing = TIMED_AND_CUT,
};
