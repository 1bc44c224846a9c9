#include "convert/inspect/inspector.h"

#include "base/hotspot.h"
#include "convert/inspect/hotspot/describe.h"

inspector_method python_inspect;

static const struct {
	const char *name;
	inspector_method *run;
} methods[] = {{.name = "InspectPython", .run = python_inspect}, {.name = HOTSPOT_METHOD, .run = hotspot_describe}};

static struct error *dispatch(const struct message *call, json_t **out)
{
	for (size_t index = 0; index < ARRAY_LENGTH(methods); index++)
		if (!strcmp(message_method(call), methods[index].name))
			return methods[index].run(call, out);
	return error_of_kind(ERROR_NO_SUCH_METHOD, "the inspector has no method '%s'", message_method(call));
}

static struct error *serve(struct channel *channel)
{
	for (;;) {
		AUTO_MESSAGE struct message call = {0};
		json_t *reply = NULL;

		TRY(channel_receive(channel, &call));
		if (!call.body)
			return NULL;
		struct error *error = dispatch(&call, &reply);

		TRY(channel_send(channel, message_reply(error, reply), NULL, 0));
	}
}

/* The daemon sees any failure as the channel's end. */
void inspector_serve(struct channel *channel)
{
	error_free(serve(channel));
}
