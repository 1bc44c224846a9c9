#include "convert/resolve/pdb_search.h"

#include "convert/model/input.h"

static void add_candidate(string_vector *list, char *path)
{
	vector_for_each(earlier, list) {
		if (!strcmp(*earlier, path)) {
			free(path);
			return;
		}
	}
	vector_push(list, path);
}

/* A large store has a further level, by the first two letters. */
static void list_in_store(const char *folder, const char *name, const char *id, string_vector *out)
{
	add_candidate(out, string_format("%s/%s/%s/%s", folder, name, id, name));
	add_candidate(out, string_format("%s/%.2s/%s/%s/%s", folder, name, name, id, name));
}

/* Windows ignores case, so the tools that fill a store differ in it. */
static void list_candidates(const char *folder, const char *name, const char *id, string_vector *out)
{
	AUTO_FREE char *lower_name = string_lower(string_copy(name)), *lower_id = string_lower(string_copy(id));

	if (*id) {
		list_in_store(folder, name, id, out);
		list_in_store(folder, lower_name, id, out);
		list_in_store(folder, name, lower_id, out);
		list_in_store(folder, lower_name, lower_id, out);
	}
	add_candidate(out, string_format("%s/%s", folder, name));
	add_candidate(out, string_format("%s/%s", folder, lower_name));
}

static char *name_like_image(const char *image)
{
	return string_format("%.*s.pdb", (int)((strrchr(image, '.') ?: strchr(image, '\0')) - image), image);
}

/* Without a build id, a file that the user has pointed to is taken on trust. */
struct pdb *pdb_search(struct trace *trace, uint32_t module)
{
	struct module_key key = trace->modules.items[module].key;
	const char *id = trace_string(trace, key.build_id), *image = trace_module_name(trace, module);
	AUTO_FREE char *name =
		key.attachment ? string_copy(trace_string(trace, key.attachment)) : name_like_image(image);
	AUTO_STRINGS string_vector candidates = {0};
	struct pdb *pdb = NULL;

	vector_for_each(folder, &trace->outside->symbol_folders)
		list_candidates(*folder, name, id, &candidates);
	for (size_t index = 0; index < candidates.count && !pdb; index++) {
		const char *path = candidates.items[index];
		struct bytes content =
			trace->outside->open(trace->outside->context, (struct file_query){FILE_PDB, path});
		struct error *error = content.size ? pdb_read(content, *id ? id : NULL, &pdb) : NULL;

		if (error)
			trace_warn(trace, "%s gives %s no names: %s", path, image, error->message);
		error_free(error);
		input_release(content, 0, content.size);
	}
	trace->modules.items[module].is_missing = !pdb;
	return pdb;
}
