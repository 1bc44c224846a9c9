/* Knows the text forms of Go's profiles, only to refuse them by name: some of their lines look like folded stacks. */
#include "convert/model/lines.h"
#include "convert/source/source.h"

#include <fnmatch.h>

/* HTTP headers or the message of a panic may come first. */
enum { LINES_TO_RECOGNISE = 20, HEADING_SIZE_MAX = 256 };

static bool is_heading(struct bytes line)
{
	static const char *const patterns[] = {
		"heap profile: +([0-9]): +([0-9]) \\[+([0-9]): +([0-9])] @ heap/+([0-9])",
		"--- @(contention|mutex):",
		/* Goroutines, created threads, and the profiles that a program defines. */
		"[!#]*([!;]) profile: total +([0-9])",
		/* The form of debug=2, and of a crash. */
		"goroutine +([0-9]) ?(gp=* )\\[*]:",
	};

	if (line.size > HEADING_SIZE_MAX)
		return false;
	AUTO_FREE char *text = memory_copy(line.data, line.size);

	for (size_t index = 0; index < ARRAY_LENGTH(patterns); index++)
		if (!fnmatch(patterns[index], text, FNM_EXTMATCH))
			return true;
	return false;
}

static bool recognises(const struct input *input)
{
	struct cursor in = cursor_over(input->content);

	for (size_t count = 0; in.left && count < LINES_TO_RECOGNISE; count++)
		if (is_heading(bytes_trim(cursor_line(&in))))
			return true;
	return false;
}

static struct error *refuse(const struct input *input, struct source *source, void **out)
{
	return error_new(
		"it is Go's text form of a profile (debug=1 or debug=2), which tracectl does not read; get the "
		"binary one by leaving debug= out of the URL, or by calling WriteTo(file, 0)");
}

const struct importer go_text_importer = {.recognises = recognises, .open = refuse};
