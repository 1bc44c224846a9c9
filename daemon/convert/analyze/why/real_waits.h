/* Says of each wait whether its thread was idle, and finds the waits that were really for another thread than the one,
 * or the timer, that has ended them. */
#pragma once

#include "convert/analyze/why/timelines.h"

/* For timelines that are complete. */
void real_waits_find(struct timelines *timelines);
