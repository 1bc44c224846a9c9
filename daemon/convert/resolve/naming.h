/* What the parts of the resolver share. */
#pragma once

#include "convert/resolve/code_file.h"

struct naming {
	const struct trace *trace;
	struct pool *pool;
	struct diagnostics *diagnostics;
	struct file_finder finder;
	struct session_run run; /* the one whose events are passing */
};

/* Gives no bytes, and no error, for one that is not found on the host. */
static inline struct error *naming_read_symbol_file(const struct naming *naming, const struct symbol_file *file,
						    struct bytes *out)
{
	const struct file_finder *finder = &naming->finder;
	const char *name = pool_string(naming->pool, file->attachment);

	if (!file->is_on_host)
		return finder->attachments.read(finder->attachments.context, name, out);
	*out = finder->host->open(
		finder->host->context,
		(struct file_query){file->kind == SYMBOLS_JITDUMP ? FILE_JITDUMP : FILE_PERF_MAP, name});
	return NULL;
}
