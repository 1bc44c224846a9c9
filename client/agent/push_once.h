/* Pushes a session or a file as it is now. */
#pragma once

#include "client/command.h"

struct error *push_once(const struct invocation *invocation);
