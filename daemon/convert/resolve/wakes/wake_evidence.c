#include "convert/resolve/wakes/wake_evidence.h"

#include <fnmatch.h>

enum interrupt_level { LEVEL_NONE, LEVEL_TIMER, LEVEL_HANDLER, LEVEL_SOFTIRQ, LEVEL_COUNT };

struct marker {
	enum interrupt_level level;
	bool is_entry;
};

struct cpu_interrupts {
	enum wake_kind kinds[LEVEL_COUNT];
};

/* As Linux and LTTng call them. */
static struct marker find_marker(const struct schema *schema)
{
	static const char *const patterns[] = {[LEVEL_TIMER] = "?(*:)?(timer_)hrtimer_expire_@(entry|exit)",
					       [LEVEL_HANDLER] = "?(*:)irq_handler_@(entry|exit)",
					       [LEVEL_SOFTIRQ] = "?(*:)?(irq_)softirq_@(entry|exit)"};

	for (enum interrupt_level level = LEVEL_TIMER; schema->record_count && level < LEVEL_COUNT; level++)
		if (!fnmatch(patterns[level], schema->name, FNM_EXTMATCH))
			return (struct marker){level, string_ends_with(schema->name, "_entry")};
	return (struct marker){LEVEL_NONE};
}

void wake_evidence_open(struct wake_evidence *evidence, const struct trace *trace)
{
	bool has_exits[LEVEL_COUNT] = {0};

	vector_for_each(schema, &trace->schemas) {
		struct marker marker = find_marker(schema);

		vector_push(&evidence->markers, marker);
		has_exits[marker.level] |= !marker.is_entry;
	}
	vector_for_each(marker, &evidence->markers)
		marker->level = has_exits[marker->level] ? marker->level : LEVEL_NONE;
	evidence->sees_interrupts = has_exits[LEVEL_TIMER] && has_exits[LEVEL_HANDLER] && has_exits[LEVEL_SOFTIRQ];
}

static enum wake_kind kind_of_entry(enum interrupt_level level, const struct schema *schema, const struct event *event)
{
	static const enum wake_kind softirqs[] = {WAKE_INTERRUPT, WAKE_TIMER,	  WAKE_NETWORK,
						  WAKE_NETWORK,	  WAKE_DISK,	  WAKE_DISK,
						  WAKE_INTERRUPT, WAKE_INTERRUPT, WAKE_TIMER};

	if (level != LEVEL_SOFTIRQ)
		return level == LEVEL_TIMER ? WAKE_TIMER : WAKE_INTERRUPT;
	uint64_t number = schema_read_named(schema, event, "vec").number;

	return number < ARRAY_LENGTH(softirqs) ? softirqs[number] : WAKE_INTERRUPT;
}

void wake_evidence_follow(struct wake_evidence *evidence, const struct schema *schema, const struct event *event)
{
	struct marker marker = evidence->markers.items[event->schema];

	if (marker.level)
		map_slot(&evidence->cpus, event->cpu)->kinds[marker.level] =
			marker.is_entry ? kind_of_entry(marker.level, schema, event) : WAKE_UNKNOWN;
	/* An exit may have been lost. */
	else if (schema->role == ROLE_SWITCH && evidence->cpus.count)
		*map_slot(&evidence->cpus, event->cpu) = (struct cpu_interrupts){0};
}

enum wake_kind wake_evidence_of_cpu(struct wake_evidence *evidence, int32_t cpu)
{
	const struct cpu_interrupts *interrupts = evidence->cpus.count ? map_slot(&evidence->cpus, cpu) : NULL;

	for (enum interrupt_level level = LEVEL_TIMER; interrupts && level < LEVEL_COUNT; level++)
		if (interrupts->kinds[level])
			return interrupts->kinds[level];
	return evidence->sees_interrupts ? WAKE_TASK : WAKE_UNKNOWN;
}

static bool is_called(const struct pool *pool, uint32_t function, const char *pattern)
{
	return !fnmatch(pattern, (const char *)pool_function_name(pool, function).data, FNM_EXTMATCH);
}

#define TIMER_FUNCTIONS "@(hrtimer_wakeup|__hrtimer_run_queues|hrtimer_interrupt|call_timer_fn|run_timer_softirq)"
#define DISK_FUNCTIONS "@(blk_update_request|blk_mq_end_request*|blk_done_softirq|blk_complete_reqs|bio_endio)"
#define INTERRUPT_FUNCTIONS                                                                                          \
	"@(*common_interrupt|*sysvec_*|handle_irq_event*|*irq_exit*|el[01]*_interrupt|gic_handle_irq|run_ksoftirqd|" \
	"do_IRQ)"

/* From the leaf on, the first function that only interrupts run decides. A packet over loopback is received inside its
 * sender's own call. */
static enum wake_kind classify_waker(const struct pool *pool, uint32_t stack)
{
	AUTO_VECTOR id_vector functions = {0};
	enum wake_kind kind = WAKE_UNKNOWN;

	frames_list_functions(&pool->frames, stack, &functions);
	vector_for_each(function, &functions) {
		bool is_in_network = kind == WAKE_NETWORK;

		if (is_called(pool, *function, INTERRUPT_FUNCTIONS))
			return is_in_network ? WAKE_NETWORK : WAKE_INTERRUPT;
		if (is_called(pool, *function, TIMER_FUNCTIONS))
			return is_in_network ? WAKE_NETWORK : WAKE_TIMER;
		if (is_called(pool, *function, DISK_FUNCTIONS))
			return WAKE_DISK;
		if (is_in_network && is_called(pool, *function, "@(__dev_queue_xmit|ip?(6)_finish_output2)"))
			return WAKE_TASK;
		if (is_called(pool, *function, "net_rx_action"))
			kind = WAKE_NETWORK;
		else if (!is_in_network && is_called(pool, *function, "@(__do_softirq|handle_softirqs)"))
			return WAKE_INTERRUPT;
		else if (!kind && is_called(pool, *function, "@(try_to_wake_up|wake_up_new_task)*"))
			kind = WAKE_TASK;
	}
	return kind;
}

enum wake_kind wake_evidence_of_waker(struct wake_evidence *evidence, uint32_t stack)
{
	uint8_t *known = vector_slot(&evidence->stack_kinds, stack);

	if (!*known)
		*known = classify_waker(evidence->pool, stack) + 1;
	return *known - 1;
}

enum wake_kind wake_evidence_of_waiter(const struct wake_evidence *evidence, uint32_t stack)
{
	const struct pool *pool = evidence->pool;

	for (uint32_t user = pool_user_stack(pool, stack); stack != user;
	     stack = frames_stack(&pool->frames, stack)->parent) {
		const char *name =
			(const char *)pool_function_name(pool, frames_leaf_function(&pool->frames, stack)).data;

		if (string_starts_with(name, "io_schedule"))
			return WAKE_DISK;
		if (string_ends_with(name, "_nanosleep"))
			return WAKE_TIMER;
	}
	return WAKE_INTERRUPT;
}

void wake_evidence_free(struct wake_evidence *evidence)
{
	vector_free(&evidence->stack_kinds);
	vector_free(&evidence->markers);
	map_free(&evidence->cpus);
}
