/* Keeps a stretch of a session as a finished session of its own. */
#pragma once

#include "service/sessions.h"

/* Serves the Snapshot method, and replies to the call, unless it gives an error. */
struct error *snapshots_take(struct session *source, struct call *call);
/* Takes one for a trigger that has fired. */
void snapshots_take_automatic(struct session *source);
