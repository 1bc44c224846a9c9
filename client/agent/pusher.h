/* Pushes a session window by window, on a thread of its own, until the agent stops. */
#pragma once

#include "client/agent/push_settings.h"

struct pusher;

/* With `ends_with_session`, it stops the agent once all of a finished session is pushed. Even after an error there is a
 * pusher to free. */
struct error *pusher_open(const struct push_settings *settings, const char *state_folder, bool ends_with_session,
			  struct pusher **out);
struct error *pusher_start(struct pusher *pusher);
/* Waits for its thread. For one that ends with its session, it is an error if anything was left out. */
struct error *pusher_close(struct pusher *pusher);
