#include "convert/sql/export.h"

#include "base/file.h"
#include "convert/sql/database_file.h"
#include "convert/sql/loader.h"

#include <sys/mman.h>
#include <sys/stat.h>

static const json_t *outputs_of(const struct job *job)
{
	return json_object_get(message_parameters(&job->message), "outputs");
}

static bool is_database(const json_t *output)
{
	return !strcmp(json_get_string(output, "format", ""), "sqlite");
}

static const json_t *first_database(const struct job *job)
{
	json_for_each(output, outputs_of(job))
		if (is_database(output))
			return output;
	return NULL;
}

bool sql_export_is_wanted(const struct job *job)
{
	return first_database(job);
}

static struct error *write_other_outputs(const struct job *job, json_t **out)
{
	AUTO_JSON json_t *body = json_deep_copy(job->message.body);
	struct job others = *job;
	json_t *outputs = json_array();

	json_for_each(output, outputs_of(job))
		if (!is_database(output))
			json_array_append(outputs, output);
	others.message.body = body;
	json_object_set_new(message_parameters(&others.message), "outputs", outputs);
	return json_array_size(outputs) ? pipeline_run(&others, out) : NULL;
}

static struct error *load_all(struct loader *loader, const char *file_system)
{
	TRY(loader_open(loader, file_system));
	vector_for_each(table, &loader->catalog.tables)
		if (table->is_present && table->kind != SQL_ROWS)
			sql_table_want_whole(table);
	return loader_finish(loader, true);
}

static struct error *build(const struct job *job, int fd, const char *name, json_t **out)
{
	CLEANUP(database_file_close) struct database_file file;
	CLEANUP(loader_close) struct loader loader = {.job = job};

	database_file_open(&file, fd);
	struct error *error = load_all(&loader, file.system.zName);

	if (file.error_code) {
		error_free(error);
		errno = file.error_code;
		return error_errno("cannot write %s", name);
	}
	if (!*out)
		*out = json_incref(loader.description);
	return error;
}

/* SQLite reads back what it has written, which standard output and pipes do not allow. */
static bool can_hold_database(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode) && !status.st_size &&
	       (fcntl(fd, F_GETFL) & (O_ACCMODE | O_APPEND)) == O_RDWR;
}

static struct error *copy_database(int source, const struct job *job, const json_t *output)
{
	CLEANUP(file_unmap) struct bytes content = {0};

	TRY(file_map(source, &content));
	return outputs_write_directly(job, output, content);
}

struct error *sql_export_run(const struct job *job, json_t **out)
{
	const json_t *first = first_database(job);
	int first_fd = message_descriptor(&job->message, json_object_get(first, "file"));
	bool is_in_place = can_hold_database(first_fd);
	AUTO_CLOSE int fd = is_in_place ? fcntl(first_fd, F_DUPFD_CLOEXEC, 0) : memfd_create("sqlite", MFD_CLOEXEC);

	if (fd < 0)
		return error_errno("cannot create a database");
	TRY(write_other_outputs(job, out));
	TRY(build(job, fd, json_get_string(first, "name", "the output"), out));
	json_for_each(output, outputs_of(job))
		if (is_database(output) && (output != first || !is_in_place))
			TRY(copy_database(fd, job, output));
	return NULL;
}
