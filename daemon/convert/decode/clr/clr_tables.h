/* The runtime's events by subject. Each list ends with one that has no name. */
#pragma once

#include "convert/decode/clr/clr_events.h"

#define CLR_INSTANCE(version)                                   \
	{                                                       \
		"ClrInstanceID", LAYOUT_U16, .since = (version) \
	}

extern const struct layout_field clr_no_fields[], clr_instance_only[], clr_later_instance_only[];
extern const struct clr_event clr_loader_events[], clr_memory_events[], clr_method_events[], clr_thread_events[];
