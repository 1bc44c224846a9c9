/* All that is known of a source apart from its events, which only pass through. Every stage adds to it. */
#pragma once

#include "base/json.h"
#include "base/processor/processor.h"
#include "base/timeline.h"
#include "convert/model/frames.h"
#include "convert/model/outside.h"
#include "convert/model/sample_types.h"
#include "convert/model/schema.h"

enum module_kind {
	MODULE_BINARY,
	MODULE_GENERATED,
	MODULE_KERNEL,
	MODULE_GIVEN,	      /* another tool has named its frames */
	MODULE_WINDOWS_IMAGE, /* its offsets count from its base in memory, and its attachment is the name of its PDB */
};

/* Together, these tell one module from another. Texts are ids of strings. */
struct module_key {
	enum module_kind kind;
	uint32_t path;
	uint32_t attachment; /* the name under which the source has its content */
	uint32_t problem;    /* why it has none */
	uint32_t kernel;     /* the build id of the kernel that it is part of */
	/* For a file that the source only names, all that it says of it. */
	uint32_t is_outside, build_id, generation;
	uint64_t inode;
};

/* A source's own word on managed code. It sets the frame's name and module if a method lay at its address, and lowers
 * `until_ns` to the time from which the answer may differ. */
struct method_finder {
	bool (*find)(void *context, int32_t pid, int64_t time_ns, struct given_frame *frame, int64_t *until_ns);
	void *context;
};

struct module {
	struct module_key key;
	uint32_t build_id;
	bool is_missing;			 /* it was sought outside the source */
	uint64_t frame_count, named_frame_count; /* over all selected records */
	const struct method_finder *methods;	 /* for the code in it that no file names; or NULL */
};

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
	bool is_outside; /* then the attachment is its name in a file_query */
};

/* Of a source that another tool has recorded. Texts are ids of strings, and 0 where it does not say. */
struct recording {
	bool is_one;
	struct window times;	/* the first and the last, by its own clock */
	int64_t wall_offset_ns; /* from that clock to the time since 1970, or 0 */
	struct timeline timeline;
	uint32_t host_name;
};

/* As far as it is known. The address of one symbol tells where the kernel was loaded. */
struct kernel_identity {
	uint32_t build_id, release, anchor_name; /* ids of strings */
	uint64_t anchor_address;
};

/* A thread with the names that it and its process had for a while. Names are ids of strings. */
struct task {
	uint32_t process_serial, thread_serial; /* unlike ids, these are never used twice */
	int32_t pid, tid;
	uint32_t process_name, thread_name, executable, command_line, cgroup;
};

/* A file from outside the source that naming used, and that a bundle therefore carries. */
struct found_file {
	char *attachment;
	struct bytes content;
};

enum mark_kind { MARK_NAMED, MARK_PAUSE, MARK_RESUME };

struct mark {
	int64_t time_ns;
	enum mark_kind kind;
	uint32_t name;
};

/* One of a group's fields, as ids of strings. */
struct group_label {
	uint32_t name, value;
};

/* How far a growing source has been read. All zeroes is before the first reading. */
struct bookmark {
	bool is_set, is_final;
	int64_t time_ns;
	uint64_t position;
};

struct trace {
	json_t *description; /* what `tracectl info --json` prints */
	const struct processor *processor;
	int64_t start_unix_ns, duration_ns;
	/* A source may have several runs, even from several boots. These two are of the one that is being read. */
	uint32_t run;
	int64_t clock_origin_ns;
	const struct timeline *timeline; /* NULL when the source has no wall clock */
	/* An importer with a timeline resolves it, and gives only the events inside. */
	struct time_range *range;
	int64_t view_start_ns, view_duration_ns; /* the part that was selected */
	struct recording recording;
	struct kernel_identity kernel;
	VECTOR(struct mark) marks; /* in order of time */
	bool has_no_tasks;	   /* its stacks stand without process and thread */
	bool has_no_times;	   /* as in a profile, whose records are sums */
	bool was_folded;	   /* now, or before it became a pprof file */
	/* Its events are different measures of the same samples, so none adds up with another. The first is the
	 * default. */
	bool has_separate_measures;
	struct sample_types sample_types;
	/* For --follow, else NULL. The importer gives only what comes after it, and then moves it on. */
	struct bookmark *bookmark;

	struct intern_table strings; /* any bytes; 0 is the empty one */
	struct intern_table groups;  /* each a list of group_labels; 0 is the empty one */
	struct intern_table tasks, module_keys;
	VECTOR(struct schema) schemas;
	VECTOR(struct module) modules; /* 0 stands for none */
	VECTOR(struct symbol_file) symbol_files;
	VECTOR(struct found_file) found_files;
	struct frames frames;

	/* Files that come with the source. Their bytes outlast all stages. */
	struct error *(*read_attachment)(const struct trace *trace, const char *name, struct bytes *out);
	void *attachment_context;
	struct outside *outside;
	/* When the source is a session or a bundle. */
	struct archive *archive;
	const struct inventory *inventory;

	/* The variable that an address of the current event's process lies in, as a string; or 0. May be NULL. */
	uint32_t (*name_pointer)(void *context, uint64_t address);
	void *pointer_context;

	string_vector gaps;	/* every way in which records are missing; each output says them */
	string_vector warnings; /* for the user alone */
};

void trace_init(struct trace *trace);
uint32_t trace_add_module(struct trace *trace, struct module_key key);
/* Gives no bytes, and no error, for one that is not found outside the source. */
struct error *trace_read_symbol_file(const struct trace *trace, const struct symbol_file *file, struct bytes *out);
/* A path's last part. */
const char *trace_module_name(const struct trace *trace, uint32_t module);
bool trace_is_in_c_library(const struct trace *trace, uint32_t location);
/* The innermost frame of the program's own, past the libraries through which it locks and waits. The stack is not 0. */
struct frame_place {
	const struct location *location;
	const struct line *line;
	size_t depth; /* among the stack's functions */
} trace_own_frame(const struct trace *trace, uint32_t stack);
/* "name=value name=value", as a string. */
uint32_t trace_add_group_text(struct trace *trace, uint32_t group);
void trace_warn(struct trace *trace, const char *format, ...) __attribute__((format(printf, 2, 3)));
void trace_free(struct trace *trace);

static inline uint32_t trace_add_bytes(struct trace *trace, struct bytes text)
{
	return intern(&trace->strings, text.data, text.size);
}

static inline uint32_t trace_add_string(struct trace *trace, const char *text)
{
	return text ? intern(&trace->strings, text, strlen(text)) : 0;
}

static inline struct bytes trace_bytes(const struct trace *trace, uint32_t id)
{
	return trace->strings.keys.items[id];
}

static inline const char *trace_string(const struct trace *trace, uint32_t id)
{
	return intern_key(&trace->strings, id);
}

/* Null for the empty one. */
static inline struct value trace_string_value(const struct trace *trace, uint32_t id)
{
	return (struct value){id ? VALUE_TEXT : VALUE_NULL, .bytes = trace_bytes(trace, id)};
}

static inline const struct task *trace_task(const struct trace *trace, uint32_t id)
{
	return intern_key(&trace->tasks, id);
}

static inline struct bytes trace_function_name(const struct trace *trace, uint32_t function)
{
	return trace_bytes(trace, frames_function(&trace->frames, function)->name);
}

static inline uint32_t trace_name_pointer(const struct trace *trace, uint64_t address)
{
	return address && trace->name_pointer ? trace->name_pointer(trace->pointer_context, address) : 0;
}

static inline const struct group_label *trace_group(const struct trace *trace, uint32_t id, size_t *count)
{
	*count = trace->groups.keys.items[id].size / sizeof(struct group_label);
	return intern_key(&trace->groups, id);
}

/* 0 when it is not known. */
static inline int64_t trace_unix_ns(const struct trace *trace, int64_t time_ns)
{
	return trace->timeline ? clock_pieces_unix_ns(&trace->timeline->clocks, time_ns)
			       : saturated_sum(trace->start_unix_ns, time_ns);
}

/* Whether an output must be ready for its records. */
static inline bool trace_expects(const struct trace *trace, const struct schema *schema)
{
	return schema->is_selected && (schema->record_count || trace->bookmark);
}

static inline uint32_t trace_add_label(struct trace *trace, const char *name)
{
	return frames_add_label(&trace->frames, trace_add_string(trace, name));
}
