#include "convert/import/archive/ctf_folders.h"

/* A stream that is still refused after this many is damaged further in, and is left out. */
enum { TRIMS_MAX = 4 };
enum { METADATA_SIZES_OFFSET = 24, METADATA_HEADER_SIZE = 37 };

/* Each stream is named by its place in the list. */
static struct error *copy(struct ctf_folder *folder, struct members *members)
{
	struct host *host = members->input->host;
	uint32_t number = host->scratch_count++;

	if (host->scratch_folder < 0)
		return error_new("there is no folder to unpack it into");
	free(folder->path);
	folder->path = string_format("/proc/self/fd/%d/%u", host->scratch_folder, number);
	folder->is_copy = true;
	for (size_t index = 0; index < folder->files.count; index++) {
		AUTO_FREE char *name =
			index ? string_format("%u/%zu", number, index) : string_format("%u/metadata", number);
		AUTO_CLOSE int fd = -1;

		TRY(host->create(host->context, name, &fd));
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

/* Metadata is text, or packets of text. The library never returns from a packet that is cut short. */
static bool is_metadata_whole(struct bytes content)
{
	struct cursor in = cursor_in_order(content, bytes_start_with(content, "\x75\xd1\x1d\x57"));

	if (!in.is_big_endian && !bytes_start_with(content, "\x57\x1d\xd1\x75"))
		return true;
	while (in.left) {
		struct cursor header = in;

		cursor_take(&header, METADATA_SIZES_OFFSET);
		uint32_t content_size = cursor_u32(&header) / 8, packet_size = cursor_u32(&header) / 8;

		if (content_size < METADATA_HEADER_SIZE || content_size > MIN(packet_size, in.left))
			return false;
		cursor_take(&in, packet_size);
	}
	return true;
}

struct error *ctf_folders_find(struct members *members, ctf_folders *out)
{
	vector_for_each(member, &members->list) {
		if (!member_is_ctf_metadata(member) || !member->size)
			continue;
		struct ctf_folder folder = {0};
		struct bytes metadata = {0};

		vector_push(&folder.files, {member, member->size});
		add_streams(&folder, members, member);
		if (folder.files.count == 1) {
			vector_free(&folder.files);
			continue;
		}
		folder.path = string_format("/proc/self/fd/%d/%.*s", members->input->fd,
					    (int)(basename(member->name) - member->name), member->name);
		vector_push(out, folder);
		TRY(members_read(members, member, &metadata));
		if (!is_metadata_whole(metadata))
			out->items[out->count - 1].problem = string_format("it is cut short or damaged before byte %s",
									   count_text(metadata.size).text);
		else if (members->zip)
			TRY(copy(&out->items[out->count - 1], members));
	}
	return NULL;
}

/* The library puts a path in quotes of several kinds. */
static bool is_named(const struct ctf_folder *folder, size_t index, const char *complaint)
{
	AUTO_FREE char *path = folder->is_copy ? string_format("%s/%zu", folder->path, index)
					       : string_format("%s%s", folder->path,
							       basename(folder->files.items[index].member->name));
	const char *found = strstr(complaint, path);

	return found && strchr("'`\"", found[strlen(path)]);
}

/* Every packet starts with the same number. What only looks like a start is refused in its turn. */
static uint64_t find_last_packet(struct bytes stream, uint64_t size)
{
	const char *magic = bytes_start_with(stream, "\xc1\xfc") ? "\xc1\xfc\x1f\xc1" : "\xc1\x1f\xfc\xc1";

	size = MIN(size, stream.size);
	for (uint64_t start = size; start-- > 0;)
		if (!memcmp(stream.data + start, magic, MIN(strlen(magic), size - start)))
			return start;
	return 0;
}

static void trim(struct ctf_folder *folder, struct ctf_file *file, struct members *members)
{
	struct bytes stream = {0};
	struct error *error = members_read(members, file->member, &stream);

	file->size = ++file->trim_count < TRIMS_MAX ? find_last_packet(stream, file->size) : 0;
	error = error ?: copy(folder, members);
	if (error)
		folder->problem = string_copy(error->message);
	error_free(error);
}

char *ctf_complaint_summary(const char *complaint)
{
	return memory_copy(complaint, strcspn(complaint, ":\n`"));
}

void ctf_folders_repair(ctf_folders *folders, struct members *members, struct ctf_folder *refused,
			const char *complaint)
{
	vector_for_each(folder, folders) {
		for (size_t index = 1; !folder->problem && index < folder->files.count; index++) {
			if (folder->files.items[index].size && is_named(folder, index, complaint)) {
				trim(folder, &folder->files.items[index], members);
				return;
			}
		}
	}
	refused->problem = ctf_complaint_summary(complaint);
}

void ctf_folders_add_gaps(const ctf_folders *folders, struct diagnostics *diagnostics)
{
	vector_for_each(folder, folders) {
		if (folder->problem)
			diagnostics_gap(diagnostics, "the trace of %s was left out: %s",
					folder->files.items[0].member->name, folder->problem);
		vector_for_each(file, &folder->files)
			if (file->trim_count && !folder->problem)
				diagnostics_gap(diagnostics,
						"%s is cut short, damaged or no CTF stream, and was read up to byte %s",
						file->member->name, count_text(file->size).text);
	}
}

void ctf_folders_free(ctf_folders *folders)
{
	vector_for_each(folder, folders) {
		free(folder->path);
		free(folder->problem);
		vector_free(&folder->files);
	}
	vector_free(folders);
}
