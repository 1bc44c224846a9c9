/* Linux's events have the same names in a session, in perf.data and its text, in Perfetto and in CTF. So their roles
 * are given here, once, for all those importers. An importer whose events have names of their own sets their roles
 * itself. */
#pragma once

#include "convert/model/trace.h"

/* A system call has its roles only where the source has both its ends. Its enter then gets a weight, and a field for
 * the result. */
void roles_assign(struct trace *trace);
