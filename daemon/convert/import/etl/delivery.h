/* The second pass: records become events, in order of time. Buffers are read by their age and not by their place, so
 * only those that overlap in time are held at once, also in a file that was written in a circle. */
#pragma once

#include "convert/import/etl/survey.h"

struct error *etl_deliver(struct etl *etl, struct stage *sink);
