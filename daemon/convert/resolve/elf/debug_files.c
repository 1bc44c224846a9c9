#include "convert/resolve/elf/debug_files.h"

#include "convert/resolve/elf/elf_open.h"

#include <zlib.h>

static void list_in_folder(const char *folder, const struct debug_file_query *query, string_vector *out)
{
	const char *path = query->binary_path, *name = basename(path), *id = query->build_id;

	if (id) {
		vector_push(out, string_format("%s/.build-id/%.2s/%s.debug", folder, id, id + 2));
		vector_push(out, string_format("%s/%s/debuginfo", folder, id));
	}
	if (query->link_name) {
		vector_push(out, string_format("%s/%s", folder, basename(query->link_name)));
		vector_push(out, string_format("%s%.*s%s", folder, (int)(name - path), path, query->link_name));
	}
	/* Without a build id, nothing could tell whether a file found by its name alone belongs to the binary. */
	if (id && *name) {
		vector_push(out, string_format("%s/%s.debug", folder, name));
		vector_push(out, string_format("%s/%s", folder, name));
		vector_push(out, string_format("%s%s.debug", folder, path));
		vector_push(out, string_format("%s%s", folder, path));
	}
}

static void list_candidates(const struct host *host, const struct debug_file_query *query, string_vector *out)
{
	const char *path = query->binary_path, *link = query->link_name;
	int folder_length = (int)(basename(path) - path);

	vector_for_each(folder, &host->symbol_folders)
		list_in_folder(*folder, query, out);
	list_in_folder(SYSTEM_DEBUG_FOLDER, query, out);
	if (query->build_id && host->perf_cache)
		vector_push(out, string_format("%s/.build-id/%.2s/%s/debug", host->perf_cache, query->build_id,
					       query->build_id + 2));
	if (link && *link == '/') {
		vector_push(out, string_copy(link));
	} else if (link && folder_length) {
		vector_push(out, string_format("%.*s%s", folder_length, path, link));
		vector_push(out, string_format("%.*s.debug/%s", folder_length, path, link));
	}
}

static bool is_wanted(const struct file_finder *finder, const struct debug_file_query *query, const char *origin,
		      struct bytes content)
{
	CLEANUP(elf_file_close) Elf *elf = elf_open_as_it_is(content);
	AUTO_FREE char *id = elf ? elf_file_build_id(elf) : NULL;

	if (!elf)
		return false;
	if (query->build_id && (!id || strcmp(id, query->build_id) != 0)) {
		diagnostics_warn(finder->diagnostics,
				 "%s does not match %s, and was not used: its build id is %s, not %s", origin,
				 query->binary_path, id ?: "missing", query->build_id);
		return false;
	}
	if (!query->build_id && crc32_z(0, content.data, content.size) != query->link_checksum) {
		diagnostics_warn(
			finder->diagnostics,
			"%s does not match %s, and was not used: its checksum is not the one in the debug link", origin,
			query->binary_path);
		return false;
	}
	return elf_file_has_dwarf(elf) || elf_file_section(elf, ".symtab") || elf_file_section(elf, ".debug_str");
}

struct bytes debug_file_find(const struct file_finder *finder, const struct debug_file_query *query)
{
	const struct host *host = finder->host;
	AUTO_FREE char *attachment = query->build_id ? string_format("debug/%.128s", query->build_id)
						     : string_format("debug/crc-%08x", query->link_checksum);
	AUTO_STRINGS string_vector candidates = {0};
	struct bytes content = {0};
	bool is_found = false;

	if (!query->build_id && !query->link_name)
		return content;
	error_free(finder->attachments.read(finder->attachments.context, attachment, &content));
	if (is_wanted(finder, query, attachment, content))
		return content;
	list_candidates(host, query, &candidates);
	for (size_t index = 0; !is_found && index < candidates.count; index++) {
		content = host->open(host->context, (struct file_query){FILE_ELF, candidates.items[index]});
		is_found = is_wanted(finder, query, candidates.items[index], content);
	}
	if (!is_found && query->build_id) {
		content = host->download(host->context, query->build_id);
		is_found = is_wanted(finder, query, "the file from debuginfod", content);
	}
	if (is_found && finder->found)
		vector_push(finder->found, {TAKE(attachment), content});
	return is_found ? content : (struct bytes){0};
}
