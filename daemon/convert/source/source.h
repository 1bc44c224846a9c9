/* An importer turns the bytes of one format into events. It opens a source first, which fills in the facts and the
 * schemas, since outputs need those before the first row. Then it runs, and gives the events to a chain of stages. */
#pragma once

#include "base/json.h"
#include "base/quantity.h"
#include "convert/model/diagnostics.h"
#include "convert/model/stage.h"
#include "convert/source/input.h"

/* How far a growing source has been read. All zeroes is before the first reading. */
struct bookmark {
	bool is_set, is_final;
	int64_t time_ns;
	uint64_t position;
};

/* What an importer works on. Later stages get only those of its first three members that they use. */
struct source {
	struct trace trace;
	struct pool pool;
	struct diagnostics diagnostics;
	json_t *description; /* what `tracectl info --json` says of it. No stage reads it */

	/* What is asked of the importer. */
	struct host *host;
	struct time_range *range;    /* for one with a timeline to resolve */
	struct bookmark *bookmark;   /* for --follow, else NULL. It gives only what comes after, and moves it on */
	const schema_vector *wanted; /* while it runs: it need derive only those that are selected; NULL if none is */
	bool looks_ahead;	     /* a wait's record comes at its end, and so some are wanted from past the range */
	bool shows_progress;

	/* For the timed events of another tool: see recording.h. */
	struct recording {
		bool is_one;
		struct window times;	/* the first and the last, by its own clock */
		int64_t wall_offset_ns; /* from that clock to the time since 1970, or 0 */
		struct timeline timeline;
	} recording;
};

struct importer {
	const char *name; /* for the list of formats that tracectl reads; NULL for one that it only refuses */
	bool reads_parts; /* it takes all files of its format in a folder or an archive together */
	bool (*recognises)(const struct input *input);
	/* The input outlasts `out`, which is to be freed even after a failure. */
	struct error *(*open)(const struct input *input, struct source *source, void **out);
	struct error *(*run)(void *state, struct stage *sink);
	void (*free)(void *state);
};

/* The pointer lasts until a schema is added. */
static inline struct schema *source_schema(const struct trace *trace, uint32_t id)
{
	return &trace->schemas.items[id];
}

/* For a change that is only a text about a whole process. */
static inline void stage_change_process(struct stage *sink, enum process_change_kind kind, int64_t time_ns, int32_t pid,
					struct bytes text)
{
	stage_change(sink,
		     &(struct process_change){.kind = kind, .time_ns = time_ns, .pid = pid, .tid = pid, .text = text});
}

static inline void source_tell_progress(const struct source *source, uint64_t done, uint64_t total)
{
	if (source->shows_progress)
		source->host->tell_progress(source->host->context, done, total);
}
