/*
 * Matches the start of a line against a pattern, and takes it apart. The message is what follows, after one blank.
 *
 *   a blank      one or more blanks           _       any number of blanks
 *   {A|B|}       the first choice that fits; a later mismatch does not try the others
 *   %Y %m %d %b  the date, as for strptime()  %H %M %S  the time of day
 *   %s           seconds, in place of those   %z      Z, +hhmm or +hh:mm
 *   %f           a fraction of a second       %u      one with six digits
 *   %L           a level's name               %l      Android's letter for one
 *   %N           syslog's number for a facility and a level
 *   %P %T %C     a process, thread or CPU     %n      a thread's name
 *   %F           a facility, as the tag       %R      waagent's name for one of its processes, as the tag
 *   %g           the tag: the shortest text after which the rest fits. It cannot be inside braces
 *   %w           a word that is not kept
 */
#pragma once

#include "convert/import/log/times.h"

/* Its texts are borrowed, and empty where the line has none. */
struct log_header {
	struct written_time time;
	int32_t pid, tid, cpu;
	const char *priority; /* or NULL */
	struct bytes tag, thread, message;
};

/* The line must not end with a blank. Colour codes at its start are passed over. */
bool log_pattern_match(const char *pattern, struct bytes line, struct log_header *out);
