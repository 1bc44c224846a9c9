/* The facts of a source: all that is known of it apart from its events, which only pass through. Its importer writes
 * them, and every later stage gets them read-only. A stage never asks which format a source had. It asks what the
 * source has, and which roles its events play. */
#pragma once

#include "base/timeline.h"
#include "convert/model/pool.h"
#include "convert/model/sample_types.h"

enum symbol_file_kind {
	SYMBOLS_KERNEL,
	SYMBOLS_KERNEL_NOTES,
	SYMBOLS_PERF_MAP,
	SYMBOLS_JITDUMP,
	SYMBOLS_IMAGE_LIST, /* .NET's perfinfo-PID.map */
	SYMBOLS_IMAGE,	    /* the map of one precompiled assembly */
};

/* For a symbol file that holds for any process with its pid. */
#define SINCE_ALWAYS INT64_MAX

/* An attachment that names code which has no file of its own. */
struct symbol_file {
	enum symbol_file_kind kind;
	uint32_t attachment;
	int32_t pid;
	int64_t since_ns;
	uint32_t run;
	bool is_on_host; /* then the attachment is its name in a file_query */
};

/* Reads the files that come with a source. Their bytes outlast all stages. */
struct attachment_reader {
	struct error *(*read)(void *context, const char *name, struct bytes *out);
	void *context;
};

enum mark_kind { MARK_NAMED, MARK_PAUSE, MARK_RESUME };

struct mark {
	int64_t time_ns;
	enum mark_kind kind;
	uint32_t name;
};

/* What a bundle is copied from. */
struct stored_session {
	struct archive *archive; /* NULL unless the source is a session or a bundle */
	const struct inventory *inventory;
	const struct json_t *manifest; /* with the counts of the range that was read */
};

/* The exact weight of a stack on each side of a difference: the mean of that side's runs, for one operation. */
struct side_weights {
	double base, new;
};

struct trace {
	/* For the headings of outputs. Any but the name may be NULL. */
	const char *name, *scope, *start_time, *kernel_release;
	uint32_t host_name;	   /* a string, or 0 */
	uint32_t recorder_command; /* the arguments of the tool that wrote it, separated by NUL bytes; or 0 */
	const struct processor *processor;
	int64_t address_bits; /* of a return address, below its signature; 0 if the source does not say */
	struct kernel_identity kernel;
	schema_vector schemas;

	int64_t start_unix_ns, duration_ns;
	const struct timeline *timeline; /* NULL when the source has no wall clock */
	const windows *range;		 /* with a timeline: the importer gives only the events inside */
	VECTOR(struct mark) marks;	 /* in order of time */
	/* Time 0 by the source's own clock. A session has one for each run, which PROCESS_RUN gives; this is the last.
	 */
	int64_t clock_origin_ns;

	/* What it has. */
	bool has_no_tasks; /* its stacks stand without process and thread */
	bool has_no_times;
	bool is_profile;    /* its records are sums */
	bool is_difference; /* of two profiles; each payload is a struct side_weights */
	bool was_folded;    /* it has bare counts: it is folded stacks, or was before it became a pprof file */
	/* Its events are different measures of the same samples, so none adds up with another. The first is the
	 * default. */
	bool has_separate_measures;
	struct sample_types sample_types;
	bool has_target;       /* it has every event that touches a known set of tasks, and no others */
	bool has_blocked_time; /* it tells for how much of a system call the thread was off its CPU */
	enum { KERNEL_SYMBOLS_ATTACHED, KERNEL_SYMBOLS_ON_HOST, KERNEL_SYMBOLS_IN_IMAGES } kernel_symbols;
	/* How to get a source that has what this one lacks. Each ends a warning, and may be NULL. */
	struct {
		const char *on_missing_pids, *on_missing_cpus;
		/* For a stack of which `copied` bytes were copied, and at least `needed` should have been. Both are 0
		 * if there is no copy. It gives NULL where nothing would help. */
		const char *(*on_cut_stack)(const struct trace *trace, const struct schema *schema, uint64_t copied,
					    uint64_t needed);
	} advice;

	VECTOR(struct symbol_file) symbol_files;
	struct attachment_reader attachments;
	struct stored_session session;
};

void trace_init(struct trace *trace);
bool trace_has_role(const struct trace *trace, enum event_role role);
bool trace_has_wakers(const struct trace *trace);
void trace_free(struct trace *trace);

/* 0 when it is not known. */
static inline int64_t trace_unix_ns(const struct trace *trace, int64_t time_ns)
{
	return trace->timeline ? clock_pieces_unix_ns(&trace->timeline->clocks, time_ns)
			       : saturated_sum(trace->start_unix_ns, time_ns);
}
