#include "convert/import/nettrace/method_names.h"

static struct bytes between(const char *start, const char *end)
{
	return (struct bytes){(const uint8_t *)start, end - start};
}

/* A generic type's arguments stand in square brackets, and may have blanks among them. */
static const char *find_word_start(const char *text, const char *end)
{
	for (int depth = 0; end > text && (depth || end[-1] != ' '); end--)
		depth += (end[-1] == ']') - (end[-1] == '[');
	return end;
}

bool method_name_read(const char *text, struct method_name *out)
{
	const char *colons = strstr(text, "::"), *parameters = colons ? strchr(colons, '(') : NULL;

	if (!parameters)
		return false;
	const char *type = find_word_start(text, colons);

	*out = (struct method_name){.type = between(type, colons),
				    .method = between(colons + strlen("::"), parameters)};
	if (type > text) {
		const char *end = type - 1, *word = find_word_start(text, end);

		if (*word == '[' && end[-1] == ']')
			out->assembly = between(word + 1, end - 1);
	}
	return out->type.size && out->method.size;
}
