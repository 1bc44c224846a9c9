/* The symbolizer of Windows images, which finds their PDB files under the folders of --symbol-dir. */
#include "base/file.h"
#include "convert/resolve/symbolizers.h"
#include "convert/resolve/windows/pdb.h"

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
static struct pdb *search(const struct code_file *file)
{
	const struct host *host = file->finder->host;
	const char *id = file->build_id, *image = basename(file->path);
	AUTO_FREE char *name = *file->attachment ? string_copy(file->attachment) : name_like_image(image);
	AUTO_STRINGS string_vector candidates = {0};
	struct pdb *pdb = NULL;

	vector_for_each(folder, &host->symbol_folders)
		list_candidates(*folder, name, id, &candidates);
	for (size_t index = 0; index < candidates.count && !pdb; index++) {
		const char *path = candidates.items[index];
		struct bytes content = host->open(host->context, (struct file_query){FILE_PDB, path});
		struct error *error = content.size ? pdb_read(content, *id ? id : NULL, &pdb) : NULL;

		if (error)
			diagnostics_warn(file->finder->diagnostics, "%s gives %s no names: %s", path, image,
					 error->message);
		error_free(error);
		file_release(content);
	}
	return pdb;
}

static bool find_name(struct code_file *file, void **pdb, uint64_t offset, struct code_name *out)
{
	if (file->kind != MODULE_WINDOWS_IMAGE || !file->finder->seeks_names || file->is_missing)
		return false;
	*pdb = *pdb ?: search(file);
	file->is_missing = !*pdb;
	out->function = bytes_of_string((*pdb ? pdb_function(*pdb, offset) : NULL) ?: "");
	return *pdb;
}

static void free_pdb(void *pdb)
{
	pdb_free(pdb);
}

const struct symbolizer pdb_symbolizer = {.find = find_name, .free = free_pdb};
