#include "convert/import/archive/ctf_folders.h"

#include "base/quantity.h"
#include "convert/import/archive/ctf.h"

/* Each stream is named by its place in the list. */
static struct error *copy(struct ctf_folder *folder, struct members *members)
{
	struct outside *outside = members->input->outside;
	uint32_t number = outside->scratch_count++;

	if (outside->scratch_folder < 0)
		return error_new("there is no folder to unpack it into");
	free(folder->path);
	folder->path = string_format("/proc/self/fd/%d/%u", outside->scratch_folder, number);
	folder->is_copy = true;
	for (size_t index = 0; index < folder->files.count; index++) {
		AUTO_FREE char *name =
			index ? string_format("%u/%zu", number, index) : string_format("%u/metadata", number);
		AUTO_CLOSE int fd = -1;

		TRY(outside->create(outside->context, name, &fd));
		TRY(members_copy(members, folder->files.items[index].member, folder->files.items[index].size, fd));
	}
	return NULL;
}

static void add_streams(struct ctf_folder *folder, struct members *members, struct member *metadata)
{
	size_t length = basename(metadata->name) - metadata->name;
	struct member *member = metadata;

	while (member > members->list.items && !strncmp(member[-1].name, metadata->name, length))
		member--;
	for (; member < members->list.items + members->list.count && !strncmp(member->name, metadata->name, length);
	     member++)
		if (basename(member->name) == member->name + length && member->size && !member_is_ctf_metadata(member))
			vector_push(&folder->files, {member, member->size});
}

struct error *ctf_folders_find(struct members *members, ctf_folders *out)
{
	vector_for_each(member, &members->list) {
		if (!member_is_ctf_metadata(member) || !member->size)
			continue;
		struct ctf_folder folder = {0};

		vector_push(&folder.files, {member, member->size});
		add_streams(&folder, members, member);
		if (folder.files.count == 1) {
			vector_free(&folder.files);
			continue;
		}
		folder.path = string_format("/proc/self/fd/%d/%.*s", members->input->fd,
					    (int)(basename(member->name) - member->name), member->name);
		vector_push(out, folder);
		if (members->zip)
			TRY(copy(&out->items[out->count - 1], members));
	}
	return NULL;
}

static bool is_named(const struct ctf_folder *folder, size_t index, const char *complaint)
{
	AUTO_FREE char *path = folder->is_copy ? string_format("%s/%zu\"", folder->path, index)
					       : string_format("%s%s\"", folder->path,
							       basename(folder->files.items[index].member->name));

	return strstr(complaint, path);
}

bool ctf_folders_trim(ctf_folders *folders, struct members *members, struct trace *trace, const char *complaint)
{
	const char *offset = strstr(complaint, "packet-offset=");
	uint64_t size = offset ? strtoull(strchr(offset, '=') + 1, NULL, 10) : UINT64_MAX;

	vector_for_each(folder, folders) {
		for (size_t index = 1; index < folder->files.count; index++) {
			struct ctf_file *file = &folder->files.items[index];

			if (size >= file->size || !is_named(folder, index, complaint))
				continue;
			file->size = size;
			vector_push(
				&trace->gaps,
				string_format("%s ends inside the packet at byte %s; the packets before it were read",
					      file->member->name, count_text(size).text));
			struct error *error = copy(folder, members);

			error_free(error);
			return !error;
		}
	}
	return false;
}

void ctf_folders_free(ctf_folders *folders)
{
	vector_for_each(folder, folders) {
		free(folder->path);
		vector_free(&folder->files);
	}
	vector_free(folders);
}
