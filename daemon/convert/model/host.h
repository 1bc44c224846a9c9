/* The host is the machine that the converter runs on. The converter is in a sandbox and cannot open or create files
 * there, so it asks the program that gave it the job. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/vector.h"

/* A file on this machine. docs/reference/protocol.md says what each kind must be like to be handed over. */
struct file_query {
	enum file_kind { FILE_ELF, FILE_JITDUMP, FILE_PERF_MAP, FILE_KERNEL_SYMBOLS, FILE_PDB } kind;
	const char *name; /* a path; a pid for a perf map; a build id for the kernel, which is "" for the running one */
	uint64_t inode;	  /* that it must have, or 0 */
	uint32_t generation;
};

/* A file of source code. A time that is not known is 0. */
struct source_code {
	struct bytes content; /* none where there is no such file */
	int64_t modified_unix_ns, binary_modified_unix_ns;
};

struct host {
	/* The bytes outlast all stages; none means no file. */
	struct bytes (*open)(void *context, struct file_query query);
	struct bytes (*download)(void *context, const char *build_id);
	struct source_code (*open_source_code)(void *context, const char *path, const char *binary_path);
	/* An empty file: without a name, or in the scratch folder as NUMBER/NUMBER or NUMBER/metadata. */
	struct error *(*create)(void *context, const char *name, int *out);
	void (*tell_progress)(void *context, uint64_t done, uint64_t total);
	void *context;
	int scratch_folder;	/* or -1 */
	uint32_t scratch_count; /* of the folders in it */
	string_vector symbol_folders;
	char *perf_cache; /* or NULL */
	const char *host_name, *kernel_release;
};
