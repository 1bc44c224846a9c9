#include "convert/analyze/why/holders.h"

#include "convert/analyze/why/places.h"

enum { HOLDER_FRAMES = 2 };

struct activity {
	/* A holder that was waiting for another thread has the cause CAUSE_COUNT. */
	struct activity_key {
		uint32_t row, thread_name, stack, cause;
	} key;
	double total_ns;
};

void holders_init(struct holders *holders, struct timelines *timelines)
{
	explanation_init(&holders->explanation, timelines);
}

void holders_add_wait(struct holders *holders, uint32_t row, uint32_t thread, struct window time)
{
	explanation_add_window(&holders->explanation, thread, time, row);
}

void holders_finish(struct holders *holders, struct stack_filter *filter)
{
	struct explanation *explanation = &holders->explanation;
	AUTO_VECTOR id_vector hops = {0};

	explanation_finish(explanation);
	vector_for_each(row, &explanation->rows) {
		explanation_list_hops(explanation, row->key.chain, &hops);
		if (hops.count < 2)
			continue;
		const struct hop *hop = explanation_hop(explanation, hops.items[1]);
		struct activity_key key = {
			row->key.tag, pool_task(explanation->timelines->stream->pool, hop->task)->thread_name,
			stack_filter_rewrite(filter, hop->stack), hops.count == 2 ? row->key.cause : CAUSE_COUNT};
		double total_ns = *map_slot(&holders->totals, key) += row->total_ns;
		struct activity *heaviest = vector_slot(&holders->heaviest, key.row);

		if (total_ns > heaviest->total_ns)
			*heaviest = (struct activity){key, total_ns};
	}
}

void holders_add_columns(const struct holders *holders, struct table *table)
{
	bool is_unknown = !holders->explanation.timelines;

	TABLE_ADD_COLUMNS(table, {"holder", COLUMN_TEXT, .is_detail = is_unknown},
			  {"holder_state", COLUMN_TEXT, .is_detail = is_unknown},
			  {"holder_place", COLUMN_TEXT, .is_detail = is_unknown},
			  {"holder_ns", COLUMN_NS, .is_detail = true},
			  {"holder_stack", COLUMN_STACK, .is_detail = true});
}

void holders_add_cells(struct holders *holders, struct table *table, uint32_t row)
{
	struct activity activity = *vector_slot(&holders->heaviest, row);
	uint32_t state = 0, place = 0;

	if (activity.total_ns > 0) {
		struct pool *pool = holders->explanation.timelines->stream->pool;
		AUTO_VECTOR byte_vector text = {0};

		place_append(&text, pool, activity.key.stack, HOLDER_FRAMES);
		place = pool_add_bytes(pool, vector_bytes(&text));
		state = pool_add_string(pool,
					activity.key.cause == CAUSE_COUNT ? "waiting" : cause_name(activity.key.cause));
	}
	table_add_id(table, activity.key.thread_name);
	table_add_id(table, state);
	table_add_id(table, place);
	table_add_number_if(table, state, (uint64_t)MIN(activity.total_ns + 0.5, 1e19));
	table_add_id(table, activity.key.stack);
}

void holders_free(struct holders *holders)
{
	explanation_free(&holders->explanation);
	map_free(&holders->totals);
	vector_free(&holders->heaviest);
}
