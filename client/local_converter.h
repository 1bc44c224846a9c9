/* The converter that the client starts for a file, with its scratch folder and the thread that serves its cache. */
#pragma once

#include "cache/cache_server.h"
#include "client/scratch.h"

#include <pthread.h>
#include <stdbool.h>

struct local_converter {
	pid_t pid;
	struct scratch scratch;
	struct cache_server cache;
	pthread_t cache_thread;
	bool has_cache_thread;
};

/* After success, local_converter_wait() must be called. */
struct error *local_converter_start(struct local_converter *converter, int channel, int source, bool loads_ctf_plugins);
/* Gives the status, as waitpid() does. */
int local_converter_wait(struct local_converter *converter);
