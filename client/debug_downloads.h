/* Debug files from debuginfod servers. All zeroes is one that fetches nothing. */
#pragma once

#include "client/command.h"

struct debug_downloads {
	struct debuginfod_client *client;
	uint64_t timeout_ns, deadline_ns;
};

/* Does nothing unless the command line asks for downloads. */
struct error *debug_downloads_open(struct debug_downloads *downloads, const struct invocation *invocation);
/* -1 when there is no file. After a time-out or a failure of the servers, which it reports, it asks for no more. */
int debug_downloads_fetch(struct debug_downloads *downloads, const char *build_id);
void debug_downloads_close(struct debug_downloads *downloads);
