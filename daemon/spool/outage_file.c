#include "spool/outage_file.h"

#include "base/file.h"
#include "spool/expiry.h"
#include "spool/manifest.h"

#include <errno.h>
#include <sys/param.h>

/* A report with one outage names each event twice, with a count. Compression leaves room for many more. */
enum { HALF_SIZE_MIN = 2048, SIZE_PER_EVENT = 24, HALF_SIZE_STEP = 4096, FILE_SIZE_MAX = 16 << 20 };

struct error *outage_file_open(struct outage_file *file, int session_folder, const string_vector *event_names)
{
	size_t size = HALF_SIZE_MIN;

	vector_for_each(name, event_names)
		size += strlen(*name) + SIZE_PER_EVENT;
	file->half_size = roundup(size, HALF_SIZE_STEP);
	file->fd = openat(session_folder, OUTAGE_FILE_NAME, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (file->fd < 0 || (errno = posix_fallocate(file->fd, 0, 2 * (off_t)file->half_size)))
		return error_errno("cannot set room aside for counting losses");
	return NULL;
}

static struct bytes encode(struct chunk_encoder *encoder, struct outage_report report)
{
	AUTO_JSON json_t *body = json_pack("{s:I, s:O, s:o}", "time_ns", (json_int_t)report.time_ns, "totals",
					   report.totals, "problem", json_text(report.problem));

	outages_describe(report.outages, report.event_names, body);
	return chunk_encode_json(encoder, (struct chunk_header){.kind = CHUNK_OUTAGE_REPORT}, body);
}

struct error *outage_file_write(struct outage_file *file, struct chunk_encoder *encoder, struct outage_report report)
{
	CLEANUP(outages_free) struct outages merged = {0};
	struct bytes chunk = encode(encoder, report);

	if (chunk.size > file->half_size) {
		outages_merge(report.outages, &merged);
		report.outages = &merged;
		chunk = encode(encoder, report);
	}
	if (chunk.size > file->half_size)
		return error_new("the counts do not fit into the room that was set aside");
	if (lseek(file->fd, (off_t)(file->report_count % 2 * file->half_size), SEEK_SET) < 0)
		return error_errno("cannot seek");
	TRY(file_write_all(file->fd, chunk.data, chunk.size));
	file->report_count++;
	return NULL;
}

static json_t *read_latest(struct archive *archive)
{
	struct bytes mapped = {0};
	json_t *latest = NULL;
	struct chunk chunk;

	error_free(archive_read(archive, OUTAGE_FILE_NAME, &mapped));
	if (!mapped.size || mapped.size > FILE_SIZE_MAX)
		return NULL;
	/* The daemon may be overwriting the file, and a chunk must not change after its checksum was compared. */
	AUTO_FREE uint8_t *copy = memory_copy(mapped.data, mapped.size);
	struct segment_reader reader = {.in = cursor_over((struct bytes){copy, mapped.size})};

	while (segment_next_chunk(&reader, &chunk)) {
		AUTO_JSON json_t *report = NULL;

		if (chunk.header.kind == CHUNK_OUTAGE_REPORT)
			error_free(chunk_decode_json(&chunk, &report));
		if (json_get_integer(report, "time_ns") > json_get_integer(latest, "time_ns")) {
			json_decref(latest);
			latest = TAKE(report);
		}
	}
	return latest;
}

void outage_file_apply(struct archive *archive, json_t *manifest)
{
	AUTO_JSON json_t *report = manifest_is_running(manifest) ? read_latest(archive) : NULL;

	if (!report || json_get_integer(report, "time_ns") <= json_get_integer(manifest, "duration_ns"))
		return;
	AUTO_JSON json_t *totals = expiry_read_totals(manifest);
	AUTO_JSON json_t *excess = counts_excess(json_object_get(report, "totals"), totals);

	counts_add(manifest, excess, 1);
	outages_update(manifest, json_object_get(report, "outages"));
	json_set_integer(manifest, "duration_ns", json_get_integer(report, "time_ns"));
	json_set_string(manifest, "problem", json_get_string(report, "problem", ""));
}
