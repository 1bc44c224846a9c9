/* A file that holds code: a program, a library or a Windows image. This is all that a symbolizer or an unwinder gets to
 * know. It says which file is meant and where to look for it, and nothing of the trace that refers to it. */
#pragma once

#include "convert/model/diagnostics.h"
#include "convert/model/host.h"

/* Where files can be found, and where to tell of those that cannot. */
struct file_finder {
	struct attachment_reader attachments;
	const struct host *host;
	bool is_from_this_host, is_from_this_kernel; /* the source is */
	bool seeks_names;			     /* or only what unwinding needs */
	const struct processor *processor;
	struct diagnostics *diagnostics;
	found_files *found; /* gets the debug files that were not attached; or NULL */
};

enum { SYMBOLIZERS_MAX = 4 };

struct code_file {
	const struct file_finder *finder;
	/* These are as in a module's key. A text that the source does not give is empty. */
	enum module_kind kind;
	const char *path, *build_id, *attachment, *problem;
	bool is_on_host;
	uint32_t generation;
	uint64_t inode;

	bool is_missing;       /* it was sought on the host, and not found */
	struct binary *binary; /* NULL unless it is an ELF file that was found */
	void *states[SYMBOLIZERS_MAX];
};
