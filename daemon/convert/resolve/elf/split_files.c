#include "convert/resolve/elf/split_files.h"

#include "convert/resolve/elf/debug_files.h"
#include "convert/resolve/elf/elf_open.h"

#include <dwarf.h>
#include <inttypes.h>
#include <zlib.h>

struct split_package {
	Elf *elf;
	struct bytes content;
	bool is_attached; /* to the source already, or to the bundle that is being written */
};

static struct bytes read_attached(const struct split_files *files, const char *name)
{
	struct bytes content = {0};

	error_free(files->finder->attachments.read(files->finder->attachments.context, name, &content));
	return content;
}

static struct bytes read_from_host(const struct split_files *files, const char *path)
{
	return files->finder->host->open(files->finder->host->context, (struct file_query){FILE_ELF, path});
}

static void attach(const struct split_files *files, const char *name, struct bytes content)
{
	if (!files->finder->found)
		return;
	/* Several binaries may have been linked from one object file. */
	vector_for_each(file, files->finder->found)
		if (!strcmp(file->attachment, name))
			return;
	vector_push(files->finder->found, {string_copy(name), content});
}

/* A package has no id, and its binary need not have one. So it goes by a checksum of the binary's skeletons. */
static char *name_package(Dwarf_Die *skeleton)
{
	Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu));
	struct bytes skeletons = elf_file_section_bytes(elf_file_section(elf, ".debug_info"));

	return string_format("debug/dwp-%08lx", crc32_z(0, skeletons.data, skeletons.size));
}

static void add_package(struct split_files *files, struct bytes content, bool is_attached)
{
	Elf *elf = elf_open(content);

	if (elf)
		vector_push(&files->packages, {elf, content, is_attached});
}

static void seek_packages(struct split_files *files, Dwarf_Die *skeleton)
{
	AUTO_FREE char *attachment = name_package(skeleton);
	AUTO_STRINGS string_vector candidates = {0};
	const char *path = files->binary_path;

	files->has_sought_packages = true;
	add_package(files, read_attached(files, attachment), true);
	if (files->packages.count)
		return;
	vector_for_each(folder, &files->finder->host->symbol_folders) {
		vector_push(&candidates, string_format("%s/%s.dwp", *folder, basename(path)));
		vector_push(&candidates, string_format("%s%s.dwp", *folder, path));
	}
	vector_push(&candidates, string_format("%s.dwp", path));
	vector_push(&candidates, string_format(SYSTEM_DEBUG_FOLDER "%s.dwp", path));
	vector_for_each(candidate, &candidates)
		add_package(files, read_from_host(files, *candidate), false);
}

static struct split_unit *find_in_packages(struct split_files *files, Dwarf_Die *skeleton)
{
	if (!files->has_sought_packages)
		seek_packages(files, skeleton);
	vector_for_each(package, &files->packages) {
		struct split_unit *unit = split_unit_open(skeleton, package->elf);

		if (!unit)
			continue;
		if (!package->is_attached) {
			AUTO_FREE char *attachment = name_package(skeleton);

			attach(files, attachment, package->content);
			package->is_attached = true;
		}
		return unit;
	}
	return NULL;
}

static struct split_unit *open_object(struct split_files *files, Dwarf_Die *skeleton, struct bytes content)
{
	CLEANUP(elf_file_close) Elf *elf = elf_open(content);
	struct split_unit *unit = elf ? split_unit_open(skeleton, elf) : NULL;

	if (unit)
		vector_push(&files->objects, TAKE(elf));
	return unit;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static const char *object_name(Dwarf_Die *skeleton)
{
	return string_of(skeleton, DW_AT_dwo_name) ?: string_of(skeleton, DW_AT_GNU_dwo_name) ?: "";
}

static void list_objects(const struct split_files *files, Dwarf_Die *skeleton, string_vector *out)
{
	const char *name = object_name(skeleton), *path = files->binary_path;
	const char *build_folder = string_of(skeleton, DW_AT_comp_dir) ?: ".";
	int folder_length = (int)(basename(path) - path);

	vector_push(out, *name == '/' ? string_copy(name) : string_format("%s/%s", build_folder, name));
	vector_push(out, string_format("%.*s%s", folder_length, path, name));
	vector_push(out, string_format("%.*s%s", folder_length, path, basename(name)));
	vector_for_each(folder, &files->finder->host->symbol_folders) {
		vector_push(out, string_format("%s/%s", *folder, name));
		vector_push(out, string_format("%s/%s", *folder, basename(name)));
	}
}

struct split_unit *split_files_find(struct split_files *files, Dwarf_Die *skeleton)
{
	if (!files->finder)
		return NULL;
	AUTO_FREE char *attachment = string_format("debug/dwo-%016" PRIx64, split_unit_id(skeleton));
	AUTO_STRINGS string_vector candidates = {0};
	struct split_unit *unit = open_object(files, skeleton, read_attached(files, attachment));

	unit = unit ?: find_in_packages(files, skeleton);
	if (unit)
		return unit;
	list_objects(files, skeleton, &candidates);
	vector_for_each(candidate, &candidates) {
		struct bytes content = read_from_host(files, *candidate);

		unit = open_object(files, skeleton, content);
		if (unit) {
			attach(files, attachment, content);
			return unit;
		}
	}
	if (!files->has_warned)
		diagnostics_warn(files->finder->diagnostics,
				 "inlined functions of %s are missing, because %s is not there or is of another build; "
				 "give --symbol-dir with its .dwo files or %s.dwp",
				 files->binary_path, object_name(skeleton), basename(files->binary_path));
	files->has_warned = true;
	return NULL;
}

void split_files_free(struct split_files *files)
{
	vector_for_each(package, &files->packages)
		elf_end(package->elf);
	vector_for_each(object, &files->objects)
		elf_end(*object);
	vector_free(&files->packages);
	vector_free(&files->objects);
}
