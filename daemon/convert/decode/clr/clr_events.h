/* The events of the .NET runtime's own providers. No trace describes them, in whichever container they come. */
#pragma once

#include "convert/decode/layout.h"

enum clr_provider { CLR_NONE, CLR_RUNTIME, CLR_RUNDOWN, CLR_PRIVATE };

enum clr_role {
	CLR_PLAIN,
	CLR_METHOD, /* its code is there at this time */
	CLR_METHOD_END,
	CLR_MODULE,
	CLR_RUNDOWN_END,
	CLR_INFORMATION, /* has the field CommandLine */
	CLR_STACK,	 /* of the thread's event before it */
};

struct clr_event {
	enum clr_provider provider;
	uint16_t id;
	const char *name; /* as PerfView has it: "GC/Start" */
	const struct layout_field *fields;
	enum clr_role role;
};

enum clr_provider clr_provider_of_name(struct bytes name);
/* The 16 bytes as a trace has them. */
enum clr_provider clr_provider_of_guid(struct bytes guid);
const char *clr_provider_name(enum clr_provider provider);
/* NULL for an unknown one. It searches, so it is for each kind of event and not for each record. */
const struct clr_event *clr_event_find(enum clr_provider provider, uint32_t id);

/* The runtime's events by subject. Each list is written with layout_notation.h, and ends with an event that has no
 * name. */
#define CLR_INSTANCE(version) U16("ClrInstanceID", .since = (version))

extern const struct layout_field clr_no_fields[], clr_instance_only[], clr_later_instance_only[];
extern const struct clr_event clr_loader_events[], clr_memory_events[], clr_method_events[], clr_thread_events[];
