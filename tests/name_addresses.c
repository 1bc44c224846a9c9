/* name_addresses FILE: for each file offset on standard input, in hexadecimal, prints what the converter names it:
 * "function at file:line" from the innermost on, separated by tabs. */
#include "base/file.h"
#include "base/log.h"
#include "convert/resolve/sites.h"

static struct bytes content;

static struct error *read_attachment(const struct trace *trace, const char *name, struct bytes *out)
{
	*out = strcmp(name, "binary") != 0 ? (struct bytes){0} : content;
	return NULL;
}

static struct bytes open_nothing(void *context, struct file_query query)
{
	return (struct bytes){0};
}

static struct bytes download_nothing(void *context, const char *build_id)
{
	return (struct bytes){0};
}

static void print_location(const struct trace *trace, const struct location *location)
{
	for (size_t index = 0; index < location->line_count; index++) {
		const struct function *function = frames_function(&trace->frames, location->lines[index].function);

		printf("%s%s at %s:%u", index ? "\t" : "", trace_string(trace, function->name),
		       function->file ? trace_string(trace, function->file) : "??", location->lines[index].number);
	}
	putchar('\n');
}

int main(int argument_count, char **arguments)
{
	AUTO_CLOSE int fd = argument_count == 2 ? open(arguments[1], O_RDONLY) : -1;
	static struct sites sites;
	static struct outside outside = {open_nothing, download_nothing};
	static struct trace trace;
	static struct process process = {.generation = 1};
	char line[64];

	log_error(file_map(fd, &content));
	trace_init(&trace);
	trace.read_attachment = read_attachment;
	trace.outside = &outside;
	sites.trace = &trace;
	struct module_key key = {MODULE_BINARY, trace_add_string(&trace, arguments[1]),
				 trace_add_string(&trace, "binary")};

	range_map_insert(&process.mappings, (struct range){0, content.size, .id = trace_add_module(&trace, key)});
	while (fgets(line, sizeof(line), stdin)) {
		uint64_t offset = strtoull(line, NULL, 16);

		if (offset >= content.size)
			return 1;
		print_location(&trace, frames_location(&trace.frames,
						       sites_location(&sites, &process,
								      sites_find(&sites, &process, offset), offset)));
	}
	return 0;
}
