/* name_addresses FILE: for each file offset on standard input, in hexadecimal, prints what the converter names it:
 * "function at file:line" from the innermost on, separated by tabs. Debug files are read only from below the
 * current folder. */
#include "base/file.h"
#include "base/log.h"
#include "convert/resolve/sites.h"

#include <limits.h>

static struct error *read_attachment(void *content, const char *name, struct bytes *out)
{
	*out = strcmp(name, "binary") != 0 ? (struct bytes){0} : *(struct bytes *)content;
	return NULL;
}

static struct bytes open_beside(void *folder, struct file_query query)
{
	AUTO_CLOSE int fd = string_starts_with(query.name, folder) ? open(query.name, O_RDONLY) : -1;
	struct bytes content = {0};

	if (fd >= 0)
		log_error(file_map(fd, &content));
	return content;
}

static struct bytes download_nothing(void *context, const char *build_id)
{
	return (struct bytes){0};
}

static void print_location(const struct pool *pool, const struct location *location)
{
	for (size_t index = 0; index < location->line_count; index++) {
		const struct function *function = frames_function(&pool->frames, location->lines[index].function);

		printf("%s%s at %s:%u", index ? "\t" : "", pool_string(pool, function->name),
		       function->file ? pool_string(pool, function->file) : "??", location->lines[index].number);
	}
	putchar('\n');
}

int main(int argument_count, char **arguments)
{
	AUTO_CLOSE int fd = argument_count == 2 ? open(arguments[1], O_RDONLY) : -1;
	static struct bytes content;
	static struct host host = {.open = open_beside, .download = download_nothing};
	static struct diagnostics diagnostics;
	static struct pool pool;
	static struct naming naming = {.finder = {.attachments = {read_attachment, &content},
						  .host = &host,
						  .seeks_names = true,
						  .diagnostics = &diagnostics}};
	static struct sites sites = {.naming = &naming, .pool = &pool};
	char line[64], folder[PATH_MAX];

	host.context = getcwd(folder, sizeof(folder));
	log_error(file_map(fd, &content));
	pool_init(&pool);
	uint32_t module =
		pool_add_module(&pool, (struct module_key){MODULE_BINARY, pool_add_string(&pool, arguments[1]),
							   pool_add_string(&pool, "binary")});

	while (fgets(line, sizeof(line), stdin)) {
		uint64_t offset = strtoull(line, NULL, 16);

		if (offset >= content.size)
			return 1;
		print_location(&pool, frames_location(&pool.frames, sites_file_location(&sites, module, offset)));
	}
	return 0;
}
