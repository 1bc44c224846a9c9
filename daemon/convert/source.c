#include "convert/source.h"

#include "convert/import/folded/importer.h"
#include "convert/import/pprof/importer.h"
#include "convert/import/spool/importer.h"
#include "convert/model/content.h"

#include <sys/stat.h>

enum { START_SIZE = 1 << 20 };

static const struct importer *const importers[] = {&spool_importer, &folded_importer, &pprof_importer};

struct error *source_open(struct source *source, int fd, const char *name, struct time_range *range,
			  struct bookmark *bookmark)
{
	AUTO_VECTOR byte_vector start = {0};
	struct stat status;

	*source = (struct source){0};
	trace_init(&source->trace);
	source->trace.range = range ?: &source->all_time;
	source->trace.bookmark = bookmark;
	if (fstat(fd, &status))
		return error_errno("cannot inspect it");
	if (!S_ISDIR(status.st_mode))
		TRY(content_read_start(fd, START_SIZE, &start));
	for (size_t index = 0; index < ARRAY_LENGTH(importers); index++) {
		if (!importers[index]->recognises(S_ISDIR(status.st_mode), (struct bytes){start.items, start.count}))
			continue;
		source->importer = importers[index];
		TRY(source->importer->open(fd, &source->trace, &source->state));
		if (!json_object_get(source->trace.description, "name"))
			json_set_string(source->trace.description, "name", basename(name));
		return NULL;
	}
	return error_new("%s; tracectl reads its own bundles (.tracectl), pprof files and folded stacks in UTF-8",
			 start.count ? "its format is not known" : "it is empty");
}

struct error *source_run(struct source *source, const struct event_sink *sink)
{
	return source->importer->run(source->state, sink);
}

void source_close(struct source *source)
{
	if (source->state)
		source->importer->free(source->state);
	trace_free(&source->trace);
	vector_free(&source->all_time.windows);
}
