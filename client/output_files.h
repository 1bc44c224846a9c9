/* The files that a conversion writes. They have no names until all are complete, so a client that is killed leaves
 * nothing behind, and earlier files as they were. */
#pragma once

#include "client/command.h"
#include "options/formats.h"

/* What `record` leaves without a daemon and without an output. */
#define DEFAULT_OUTPUT "profile.tracectl"

struct output_file {
	const char *path; /* as it was typed; "-" is standard output */
	const char *format;
	int fd;
	enum format_traits traits;
	char *target, *temporary; /* NULL for what is written in place, such as a pipe */
};

typedef VECTOR(struct output_file) output_files;

extern const struct option_spec output_option_specs[];

/* Checks what can be checked without creating anything. The fallback, if any, serves names that tell no format. */
struct error *output_files_add(output_files *files, const char *path, const char *format, const char *fallback);
/* As the only output. The descriptor is the caller's, to read the result from. */
struct error *output_files_add_memory(output_files *files, const char *format, int *out);
struct error *output_files_parse(const struct invocation *invocation, const char *fallback, output_files *out);
bool output_files_use_stdout(const output_files *files);
struct error *output_files_open(output_files *files);
struct error *output_files_commit(output_files *files);
/* What was not committed is gone. */
void output_files_free(output_files *files);
