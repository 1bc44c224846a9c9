/* Opens a source with the importer that recognises its content, and runs it. */
#pragma once

#include "convert/source/source.h"

struct reader {
	struct source source;
	const struct importer *importer;
	void *state;
	struct time_range all_time;
	uint32_t wait_schema; /* of the waits that are derived from its switches; or 0 */
};

/* Even after a failure, the input is to be closed. The member may be NULL. */
struct error *reader_open_input(struct input *input, int fd, const char *member, struct host *host);
/* Even after a failure, the reader is to be closed. It must not move. The range and the bookmark may be NULL. */
struct error *reader_open(struct reader *reader, const struct input *input, const char *name, struct time_range *range,
			  struct bookmark *bookmark, bool looks_ahead);
/* Adds the stages that derive for another tool's recording what a session has from its capture. The schemas, which may
 * be NULL, say which events are selected. */
void reader_append_stages(struct reader *reader, const schema_vector *wanted, struct stage **chain);
struct error *reader_run(struct reader *reader, struct stage *chain);
/* What `tracectl info --json` prints: the importer's account of the source, with what the stages have counted. NULL if
 * the source did not open. docs/reference/output-formats.md lists its keys. */
json_t *reader_describe(const struct reader *reader);
void reader_close(struct reader *reader);
