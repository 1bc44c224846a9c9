#include "convert/analyze/why/chain_filter.h"

void chain_filter_apply(struct explanation *explanation, struct stack_filter *filter)
{
	typeof(explanation->rows) unfiltered = explanation->rows;
	AUTO_VECTOR id_vector hops = {0};

	memset(&explanation->rows, 0, sizeof(explanation->rows));
	vector_for_each(row, &unfiltered) {
		struct why_key key = row->key;
		unsigned matches = 0;

		explanation_list_hops(explanation, key.chain, &hops);
		key.chain = 0;
		vector_for_each(id, &hops) {
			struct hop hop = *explanation_hop(explanation, *id);

			matches |= stack_filter_match(filter, hop.stack);
			hop.before = key.chain;
			hop.stack = stack_filter_rewrite(filter, hop.stack);
			hop.wake_stack = stack_filter_rewrite(filter, hop.wake_stack);
			key.chain = intern(&explanation->hops, &hop, sizeof(hop));
		}
		if (!stack_filter_takes(filter, matches, 0))
			continue;
		struct why_row *merged = map_slot(&explanation->rows, key);

		merged->key = key;
		merged->total_ns += row->total_ns;
	}
	map_free(&unfiltered);
}
