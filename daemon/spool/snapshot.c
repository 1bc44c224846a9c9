#include "spool/snapshot.h"

#include "base/file.h"
#include "spool/excerpt.h"
#include "spool/expiry.h"
#include "spool/file_index.h"
#include "spool/manifest.h"
#include "spool/outages.h"
#include "spool/recount.h"
#include "spool/unwritten.h"

#include <errno.h>
#include <sys/param.h>

struct snapshot {
	struct snapshot_request *request;
	struct archive *archive;
	struct inventory inventory;
	struct time_range range;
	struct excerpt excerpt;
	int files_folder;
};

static struct error *write_file(const struct snapshot *snapshot, const char *name, struct bytes content)
{
	struct error *error = allowance_borrow(snapshot->request->allowance, content.size);

	snapshot->request->borrowed += error ? 0 : content.size;
	return error ? error_advise(error, "choose less with --last, or write a bundle elsewhere with 'tracectl fetch'")
		     : file_replace(snapshot->request->folder, name, content);
}

static struct error *copy_index(const struct snapshot *snapshot, uint32_t number)
{
	CLEANUP(intern_table_free) struct intern_table digests = {0};
	AUTO_FREE char *name = file_index_name(number);
	struct bytes index = file_index_read(snapshot->archive, number);

	file_index_list_digests(index, &digests);
	for (uint32_t id = 0; id < intern_count(&digests); id++) {
		AUTO_FREE char *path =
			string_format(SESSION_FILES_FOLDER "/%s", (const char *)intern_key(&digests, id));

		/* A file that the source lacks is missing from both, and a conversion says so. */
		if (linkat(snapshot->request->source_folder, path, snapshot->request->folder, path, 0) &&
		    errno != EEXIST && errno != ENOENT)
			return error_errno("cannot link %s", path);
	}
	return write_file(snapshot, name, index);
}

static struct error *copy_segments(struct snapshot *snapshot)
{
	const struct inventory *inventory = &snapshot->inventory;
	uint32_t count = 0;

	vector_for_each(segment, &inventory->segments) {
		AUTO_VECTOR byte_vector copy = {0};

		if (!segment_touches(segment, &snapshot->range.windows))
			continue;
		snapshot->excerpt.is_running = snapshot->request->is_running &&
					       segment == &inventory->segments.items[inventory->segments.count - 1];
		excerpt_copy_segment(&snapshot->excerpt, segment, &copy);
		TRY(write_file(snapshot, segment->name, (struct bytes){copy.items, copy.count}));
		TRY(copy_index(snapshot, segment->number));
		archive_release(snapshot->archive, segment->name);
		count++;
	}
	if (!count)
		return error_new("it has nothing of that time, when nothing could be captured or written");
	return fsync(snapshot->files_folder) ? error_errno("cannot save the stored files") : NULL;
}

static void add_unwritten(const struct snapshot *snapshot, json_t *manifest)
{
	const json_t *source = snapshot->request->description;

	json_object_set_new(manifest, "outages", json_deep_copy(json_object_get(source, "outages")));
	outages_select(manifest, &snapshot->range.windows, snapshot->excerpt.shift_ns);
	AUTO_JSON json_t *unwritten = unwritten_counts(&snapshot->inventory, source, &snapshot->range.windows);
	AUTO_JSON json_t *in_outages =
		unwritten_in_outages(&snapshot->inventory, source, json_object_get(manifest, "outages"));

	counts_add(manifest, unwritten, 1);
	counts_raise(manifest, in_outages);
}

static struct error *write_all(struct snapshot *snapshot, json_t *manifest)
{
	struct timeline *timeline = &snapshot->inventory.timeline;

	TRY(archive_open(snapshot->request->source_folder, &snapshot->archive));
	TRY(inventory_take(&snapshot->inventory, snapshot->archive));
	timeline->is_live = snapshot->request->is_running;
	timeline->kept.end_ns =
		MAX(timeline->kept.end_ns, json_get_integer(snapshot->request->description, "duration_ns"));
	time_range_resolve(&snapshot->range, timeline);
	TRY(time_range_check(&snapshot->range, timeline));
	struct window *first = snapshot->range.windows.items;

	snapshot->excerpt.windows = &snapshot->range.windows;
	snapshot->excerpt.inventory = &snapshot->inventory;
	snapshot->excerpt.shift_ns = first->start_ns =
		MIN(MAX(first->start_ns, timeline->kept.start_ns), first->end_ns - 1);
	TRY(folder_ensure(snapshot->request->folder, SESSION_FILES_FOLDER, &snapshot->files_folder));
	TRY(copy_segments(snapshot));
	if (snapshot->range.windows.count > 1)
		json_object_set_new(manifest, "has_holes", json_true());
	manifest_set_start(manifest, clock_pieces_unix_ns(&timeline->clocks, first->start_ns));
	TRY(manifest_recount(snapshot->request->folder, manifest, NULL));
	add_unwritten(snapshot, manifest);
	return NULL;
}

struct error *snapshot_write(struct snapshot_request *request, json_t *manifest)
{
	struct snapshot snapshot = {request, .range.request = request->range, .files_folder = -1};
	struct error *error = write_all(&snapshot, manifest);

	cleanup_close(&snapshot.files_folder);
	excerpt_free(&snapshot.excerpt);
	vector_free(&snapshot.range.windows);
	inventory_free(&snapshot.inventory);
	archive_free(snapshot.archive);
	return error;
}
