#include "convert/import/etl/events/known_events.h"

/* A tool that has rewritten the trace gives the kernel's events by GUID. */
static const struct group {
	uint8_t number;
	const char *name, *guid;
} groups[] = {
	{0x00, "EventTrace", "68fdd900-4a3e-11d1-84f4-0000f80464e3"},
	{0x01, "DiskIO", "3d6fa8d4-fe05-11d0-9dda-00c04fd7ba7c"},
	{0x02, "Memory", "3d6fa8d3-fe05-11d0-9dda-00c04fd7ba7c"},
	{0x03, "Process", "3d6fa8d0-fe05-11d0-9dda-00c04fd7ba7c"},
	{0x04, "FileIO", "90cbdc39-4a3e-11d1-84f4-0000f80464e3"},
	{0x05, "Thread", "3d6fa8d1-fe05-11d0-9dda-00c04fd7ba7c"},
	{0x06, "TcpIp", "9a280ac0-c8e0-11d1-84e2-00c04fb998a2"},
	{0x07, "Job", "3282fc76-feed-498e-8aa7-e70f459d430e"},
	{0x08, "UdpIp", "bf3a50c5-a9c9-4988-a005-2df0b7c80f80"},
	{0x09, "Registry", "ae53722e-c863-11d2-8659-00c04fa321a1"},
	{0x0a, "DbgPrint", "13976d09-a327-438c-950b-7f03192815c7"},
	{0x0b, "SystemConfig", "01853a65-418f-4f36-aefc-dc0f1d2fd235"},
	{0x0d, "Wnf", "42695762-ea50-497a-9068-5cbbb35e0b95"},
	{0x0e, "Pool", "0268a8b6-74fd-4302-9dd0-6e8f1795c0cf"},
	{0x0f, "PerfInfo", "ce1dbfb4-137e-4da6-87b0-3f59aa102cbc"},
	{0x10, "Heap", "222962ab-6180-4b88-a825-346b75f2a24a"},
	{0x11, "Object", "89497f50-effe-4440-8cf2-ce6b1cdcaca7"},
	{0x12, "Power", "e43445e0-0903-48c3-b878-ff0fccebdd04"},
	{0x14, "Image", "2cb15d1d-5fc1-11d2-abe1-00a0c911f518"},
	{0x16, "Cache", "7687a439-f752-45b8-b741-321aec0f8df9"},
	{0x17, "CritSec", "3ac66736-cc59-4cff-8115-8df50e39816b"},
	{0x18, "StackWalk", "def2fe46-7bd6-4b80-bd94-f57fe20d0ce3"},
	{0x1a, "ALPC", "45d8cccd-539f-4b72-a8b7-5c683142609a"},
	{0x1b, "SplitIo", "d837ca92-12b9-44a5-ad6a-3a65b3578aa8"},
	{0x1c, "ThreadPool", "c861d0e2-a2c1-4d36-9f9c-970bab943a12"},
	{0x1d, "Hypervisor", "7f2a405c-69b5-4bf9-a1f5-30e8f1afab5e"},
	{GROUP_IMAGE_ID, "ImageID", "b3e675d7-2554-4f18-830b-2762732560de"},
	{GROUP_CONFIGURATION, "SysConfig", "9b79ee91-b5fd-41c0-a243-4248e266e9d0"},
	{GROUP_METADATA, "MetaData", "bbccf6c1-6cd1-48c4-80ff-839482e37671"},
	{GROUP_LOSS, "LostEvent", "6a399ae0-4bc6-4de9-870b-3657f8947e7e"},
};

static const struct group *find_group(const struct etl_key *key)
{
	AUTO_VECTOR byte_vector guid = {0};

	guid_append(&guid, (struct bytes){key->provider, GUID_SIZE});
	for (const struct group *group = groups; group < groups + ARRAY_LENGTH(groups); group++)
		if (key->family == FAMILY_KERNEL
			    ? group->number == key->id >> 8
			    : key->family == FAMILY_CLASSIC && !strcmp(group->guid, text_terminate(&guid)))
			return group;
	return NULL;
}

const char *etl_known_event_find(const struct etl_key *key, const struct etl_known_event **out)
{
	static const struct etl_known_event *const tables[] = {etl_task_events, etl_io_events, etl_session_events};
	const struct group *group = find_group(key);

	*out = NULL;
	for (size_t index = 0; group && index < ARRAY_LENGTH(tables); index++)
		for (const struct etl_known_event *event = tables[index]; event->name; event++)
			if (event->id == (group->number << 8 | (key->id & UINT8_MAX)))
				*out = event;
	return group ? group->name : NULL;
}
