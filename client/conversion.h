/* Has the converter turn a session or a file into outputs, and serves it meanwhile. */
#pragma once

#include "client/debug_downloads.h"
#include "client/output_files.h"
#include "client/source_code.h"

struct conversion {
	json_t *view;
	output_files outputs;
	struct debug_downloads downloads;
	const struct source_search *source_search; /* NULL unless the converter may read source code */
	json_t *description;			   /* of the source, afterwards */
	bool is_quiet;				   /* shows neither progress nor warnings */
};

#define AUTO_CONVERSION CLEANUP(conversion_free)

extern const struct option_spec row_option_specs[];

static inline bool source_is_file(const char *source)
{
	return strpbrk(source, "/.") || !strcmp(source, "-");
}

struct error *conversion_prepare(struct conversion *conversion, const struct invocation *invocation);
struct error *conversion_run_on_session(struct conversion *conversion, const char *socket_path, const char *name);
/* Has a converter of our own do another job than Run, with the outputs and the view. Consumes the parameters. */
struct error *conversion_run_job(struct conversion *conversion, const char *method, json_t *parameters,
				 int_vector *descriptors, int source);
struct error *conversion_run_on_file(struct conversion *conversion, const char *path);
struct error *conversion_run_on_source(struct conversion *conversion, const char *socket_path, const char *source);
/* For a conversion that has only its view: runs it, with the rows going to standard output unless -o names a file. */
struct error *conversion_print_rows(struct conversion *conversion, const struct invocation *invocation,
				    const char *source);
/* Refuses a view that one of the outputs would not show. */
struct error *conversion_check_formats(const struct conversion *conversion);
/* For a command whose result is its files. */
struct error *conversion_require_outputs(const struct conversion *conversion, const struct invocation *invocation);
void conversion_report(const struct conversion *conversion, bool as_json);
void conversion_free(struct conversion *conversion);
