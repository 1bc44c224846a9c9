/* The CTF traces among an archive's members, as one stream of events. */
#pragma once

#include "convert/import/archive/members.h"
#include "convert/source/source.h"

struct ctf;

/* Must come before the sandbox does. */
void ctf_load_plugins(void);
/* In place of that, since most sources need none: the function is called when one does. */
void ctf_do_without_plugins(void (*on_need)(void));
/* Surveys them. `out` is left NULL when there is none that has data. */
struct error *ctf_open(struct members *members, struct source *source, struct ctf **out);
/* Gives the sink the events that are older than the time, and have not been sent yet. */
struct error *ctf_run_until(struct ctf *ctf, int64_t time_ns, struct stage *sink);
void ctf_free(struct ctf *ctf);
