#include "convert/decode/clr/clr_events.h"
#include "convert/decode/layout_notation.h"
#include "convert/decode/windows_values.h"

const struct layout_field clr_no_fields[] = {{0}};
const struct layout_field clr_instance_only[] = {CLR_INSTANCE(0), {0}};
const struct layout_field clr_later_instance_only[] = {CLR_INSTANCE(1), {0}};

static const struct {
	const char *name, *guid;
} providers[] = {
	[CLR_RUNTIME] = {"Microsoft-Windows-DotNETRuntime", "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4"},
	[CLR_RUNDOWN] = {"Microsoft-Windows-DotNETRuntimeRundown", "a669021c-c450-4609-a035-5af59af4df18"},
	[CLR_PRIVATE] = {"Microsoft-Windows-DotNETRuntimePrivate", "763fd754-7086-4dfe-95eb-c01a46faf4ca"},
};

enum clr_provider clr_provider_of_name(struct bytes name)
{
	for (size_t provider = CLR_RUNTIME; provider < ARRAY_LENGTH(providers); provider++)
		if (bytes_equal(name, providers[provider].name))
			return provider;
	return CLR_NONE;
}

enum clr_provider clr_provider_of_guid(struct bytes guid)
{
	AUTO_VECTOR byte_vector text = {0};

	guid_append(&text, guid);
	for (size_t provider = CLR_RUNTIME; provider < ARRAY_LENGTH(providers); provider++)
		if (!strcmp(text_terminate(&text), providers[provider].guid))
			return provider;
	return CLR_NONE;
}

const char *clr_provider_name(enum clr_provider provider)
{
	return providers[provider].name;
}

const struct clr_event *clr_event_find(enum clr_provider provider, uint32_t id)
{
	static const struct clr_event *const tables[] = {clr_loader_events, clr_memory_events, clr_method_events,
							 clr_thread_events};

	for (size_t index = 0; provider && index < ARRAY_LENGTH(tables); index++)
		for (const struct clr_event *event = tables[index]; event->name; event++)
			if (event->provider == provider && event->id == id)
				return event;
	return NULL;
}
