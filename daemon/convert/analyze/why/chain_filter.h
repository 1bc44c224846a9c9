/* The stack filter for `why`. A chain counts as one stack that runs through all its hops, as it does in the profile of
 * --why. So --focus finds a function whether it waited or was waited for. */
#pragma once

#include "convert/analyze/select/stack_filter.h"
#include "convert/analyze/why/explanation.h"

/* For a finished explanation. Rows that differed only in removed frames become one. */
void chain_filter_apply(struct explanation *explanation, struct stack_filter *filter);
