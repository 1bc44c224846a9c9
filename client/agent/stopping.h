/* Tells all of the agent's threads to end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From then on SIGTERM and SIGINT ask for a stop. Until then, there is none. */
void stopping_catch_signals(void);
void stopping_begin(void);
/* Says whether all the time has passed. A stop ends it early, and so does a hang-up of the socket, which may be -1. */
bool stopping_sleep(uint64_t duration_ns, int socket);
