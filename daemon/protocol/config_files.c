#include "protocol/config_files.h"

#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"

#include <ini.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistr.h>

enum { FILE_SIZE_MAX = 1 << 20, LINE_SIZE_MAX = 8192 };

#define NO_BREAK_SPACE "\xc2\xa0"

struct reading {
	struct config_files *files;
	const char *next, *end;
	struct config_place place;
	size_t section; /* its index plus one */
	struct error *error;
};

struct error *config_place_error(struct config_place place, struct error *error)
{
	error->kind = ERROR_FAILED;
	return error_wrap(error, "%s:%d", place.file, place.line);
}

struct error *config_entry_error(const struct config_entry *entry, struct error *error)
{
	return error ? config_place_error(entry->place, error_wrap(error, "%s", entry->key)) : NULL;
}

struct error *config_refuse_key(const struct spelling *spelling, const char *advice)
{
	return spelling->best ? error_new("there is no such key; did you mean '%s'?", spelling->best)
			      : error_new("there is no such key; %s", advice);
}

struct error *config_parse_switch(char *text, bool *out)
{
	*out = STRING_IS_ONE_OF(string_lower(text), "yes", "true", "on", "1");
	return *out || STRING_IS_ONE_OF(text, "no", "false", "off", "0") ? NULL
									 : error_new("'%s' is not yes or no", text);
}

/* inih tells of no section without keys, and cuts long headings. */
static struct error *begin_section(struct reading *reading, const char *line)
{
	AUTO_FREE char *heading = string_lower(memory_copy(line + 1, strcspn(line + 1, "]")));
	const char *end = strchr(line, ']');
	char *rest;
	const char *kind = strtok_r(heading, " \t\"", &rest) ?: "", *name = strtok_r(NULL, " \t\"", &rest) ?: "";

	if (!end || strtok_r(NULL, " \t\"", &rest) || !strchr("#;", end[1 + strspn(end + 1, " \t")]))
		return error_new("a heading is %s, alone on its line", reading->files->dialect.headings);
	for (reading->section = reading->files->sections.count; reading->section; reading->section--) {
		const struct config_section *section = &reading->files->sections.items[reading->section - 1];

		if (!strcmp(section->kind, kind) && !strcmp(section->name, name))
			return NULL;
	}
	vector_push(&reading->files->sections, {string_copy(kind), string_copy(name), reading->place});
	reading->section = reading->files->sections.count;
	return NULL;
}

/* Leaves out the indent, which inih would take for the rest of the line before. */
static char *read_line(char *line, int size, void *context)
{
	struct reading *reading = context;

	if (reading->error || reading->next == reading->end)
		return NULL;
	const char *start = reading->next + strspn(reading->next, " \t"), *end = start + strcspn(start, "\r\n");

	reading->place.line++;
	reading->next = end + (*end == '\r' && end[1] == '\n') + (*end != '\0');
	if ((!*end && end != reading->end) ||
	    u8_check((const uint8_t *)start, *start == '#' || *start == ';' ? 0 : end - start))
		reading->error = error_new("this is not text in UTF-8; save the file as that");
	else if (end - start >= size - 1)
		reading->error = error_new("a line has at most %d bytes", size - 2);
	else if (snprintf(line, size, "%.*s", (int)(end - start), start) && *line == '[')
		reading->error = begin_section(reading, line);
	return reading->error ? NULL : line;
}

static char *unquote(const char *value)
{
	size_t length = strlen(value);

	return length > 1 && strchr("\"'", *value) && strchr(value + 1, *value) == value + length - 1
		       ? memory_copy(value + 1, length - 2)
		       : string_copy(value);
}

static struct error *add_entry(struct reading *reading, const char *name, const char *value)
{
	AUTO_FREE char *key = string_lower(string_copy(name + strspn(name, "-")));

	for (char *next = key; (next = strchr(next, '_'));)
		*next = '-';
	if (!reading->section)
		return error_new("'%s' comes before any heading; put %s above it", name,
				 reading->files->dialect.headings);
	struct config_section *section = &reading->files->sections.items[reading->section - 1];
	size_t index = 0;

	while (index < section->entries.count && strcmp(section->entries.items[index].key, key) != 0)
		index++;
	struct config_entry *entry = vector_slot(&section->entries, index);

	if (entry->place.file == reading->place.file)
		return error_new("'%s' is already set in line %d; keep one", key, entry->place.line);
	if (!*value && !entry->key)
		return error_new("'%s' has no value; give one, or remove the line", key);
	free(entry->key);
	free(entry->value);
	*entry = (struct config_entry){TAKE(key), unquote(value), reading->place};
	return NULL;
}

static int take_entry(void *context, const char *section, const char *name, const char *value)
{
	struct reading *reading = context;

	reading->error = add_entry(reading, name, value);
	return !reading->error;
}

static struct error *read_file(struct config_files *files, const char *path)
{
	AUTO_VECTOR byte_vector text = {0};
	struct stat status;

	if (stat(path, &status))
		return error_errno("cannot read %s", path);
	/* A link to /dev/null is the usual way to mask a file. */
	if (S_ISCHR(status.st_mode))
		return NULL;
	if (!S_ISREG(status.st_mode))
		return error_new("%s is not a regular file", path);
	if (status.st_size > FILE_SIZE_MAX)
		return error_new("%s is larger than %s", path, size_text(FILE_SIZE_MAX).text);
	TRY(file_read(AT_FDCWD, path, &text));
	vector_push(&files->paths, string_copy(path));
	char *start = text_terminate(&text);

	/* They come with text that was copied from a web page. */
	for (char *next = start; (next = strstr(next, NO_BREAK_SPACE));)
		memset(next, ' ', strlen(NO_BREAK_SPACE));
	struct reading reading = {.files = files,
				  .next = string_skip_byte_order_mark(start),
				  .end = start + text.count,
				  .place.file = files->paths.items[files->paths.count - 1]};

	ini_max_line = LINE_SIZE_MAX + 2;
	ini_stop_on_first_error = true;
	ini_inline_comment_prefixes = "#;";
	if (ini_parse_stream(read_line, &reading, take_entry, &reading) && !reading.error)
		reading.error = error_new("this line is no heading, no comment and no 'key = value'");
	return reading.error ? config_place_error(reading.place, reading.error) : NULL;
}

struct error *config_files_read(struct config_files *files, const char *path, bool may_be_missing)
{
	AUTO_FREE char *copy = string_copy(path),
		       *folder = string_format("%s/%s", dirname(copy), files->dialect.folder);
	AUTO_STRINGS string_vector names = {0};

	if (!may_be_missing || !access(path, F_OK) || errno != ENOENT)
		TRY(read_file(files, path));
	if (!access(folder, F_OK) || errno != ENOENT)
		TRY(folder_list(AT_FDCWD, folder, &names));
	vector_for_each(name, &names) {
		AUTO_FREE char *part = string_format("%s/%s", folder, *name);

		if (**name != '.' && string_ends_with(string_lower(*name), ".conf"))
			TRY(read_file(files, part));
	}
	return NULL;
}

void config_files_free(struct config_files *files)
{
	vector_for_each(section, &files->sections) {
		vector_for_each(entry, &section->entries) {
			free(entry->key);
			free(entry->value);
		}
		vector_free(&section->entries);
		free(section->kind);
		free(section->name);
	}
	vector_free(&files->sections);
	string_vector_free(&files->paths);
}
