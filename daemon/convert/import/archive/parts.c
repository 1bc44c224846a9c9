#include "convert/import/archive/parts.h"

#include "base/file.h"

enum { LISTED_MEMBERS_MAX = 8 };

static struct error *open_member(struct members *members, struct member *member, struct input *input)
{
	AUTO_CLOSE int fd = -1;

	TRY(members_open(members, member, &fd));
	TRY_WRAP(input_open(input, fd), "%s", member->name);
	/* The mapping is enough, and a folder may have more files than a process may keep open. */
	cleanup_close(&input->fd);
	return NULL;
}

struct error *parts_find(struct parts *parts, struct members *members, struct diagnostics *diagnostics,
			 struct input *out)
{
	const struct input *outer = members->input;
	AUTO_VECTOR byte_vector others = {0};
	size_t other_count = 0;
	struct error *first_error = NULL;

	vector_for_each(member, &members->list) {
		struct input input = {.fd = -1, .host = outer->host, .find_importer = outer->find_importer};
		struct error *error = open_member(members, member, &input);
		const struct importer *importer = error ? NULL : input.find_importer(&input);

		if (importer && importer->reads_parts) {
			if (input.damage)
				diagnostics_gap(diagnostics, "%s: %s; what comes before was read", member->name,
						input.damage);
			parts->importer = importer;
			vector_push(&parts->inputs, input);
			vector_push(&out->parts, {.name = member->name, .content = input.content});
			continue;
		}
		if (error)
			diagnostics_gap(diagnostics, "left out a file: %s", error->message);
		else if (member->size)
			text_append_listed(&others, member->name, other_count++, LISTED_MEMBERS_MAX);
		first_error = error_first(first_error, error);
		input_close(&input);
	}
	if (!parts->importer)
		return first_error;
	error_free(first_error);
	if (other_count)
		diagnostics_warn(diagnostics, "left out %s file%s in no known form of log: %s",
				 count_text(other_count).text, plural(other_count), text_terminate(&others));
	return NULL;
}

void parts_free(struct parts *parts)
{
	vector_for_each(input, &parts->inputs)
		input_close(input);
	vector_free(&parts->inputs);
}
