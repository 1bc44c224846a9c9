#include "capture/perf/watcher.h"

#include "base/clock.h"
#include "capture/processes/procfs.h"

#include <limits.h>
#include <sys/param.h>

enum {
	RING_SIZE = 512 * 1024,
	KERNEL_CODE_RING_SIZE = 64 * 1024,
	/* A mapping with the longest path, and the notice of a loss in front of it. */
	REPORT_SIZE_MAX = PATH_MAX + 256,
};

struct pending_change {
	struct change_record change;
	size_t order;
	char *text;
};

typedef VECTOR(struct pending_change) pending_vector;

static struct error *open_rings(struct perf_stream *stream, const char *name, size_t ring_size, uint32_t wakeup_size)
{
	stream->name = name;
	stream->attributes = perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	stream->attributes.sample_type = PERF_SAMPLE_TIME;
	stream->attributes.sample_id_all = 1;
	return perf_stream_open_rings(stream, ring_size, wakeup_size);
}

struct error *watcher_open(struct watcher *watcher, const struct capture_request *request, bool with_kernel_code)
{
	struct perf_event_attr *attributes = &watcher->stream.attributes;

	/* Every report wakes the reader: a short-lived program's files must be opened before they can go away. */
	TRY(open_rings(&watcher->stream, "the watch on processes", RING_SIZE, 1));
	/* No build_id: it would take the place of the device and inode, by which a file is found and verified. */
	attributes->task = attributes->comm = attributes->comm_exec = attributes->mmap = attributes->mmap2 = 1;
	attributes->enable_on_exec = request->options.from_exec;
	TRY(perf_stream_attach(&watcher->stream, request));
	if (!with_kernel_code)
		return NULL;
	TRY(open_rings(&watcher->kernel_code, "the watch on kernel code", KERNEL_CODE_RING_SIZE,
		       KERNEL_CODE_RING_SIZE / 2));
	watcher->kernel_code.attributes.ksymbol = 1;
	return perf_stream_attach_to_cpus(&watcher->kernel_code, -1, true);
}

/* Leaves the cursor at the text, and the kind 0 for a record that changes nothing. */
static void parse(struct perf_event_header header, struct cursor *in, struct change_record *out)
{
	switch (header.type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		out->kind = header.type == PERF_RECORD_FORK ? CHANGE_FORK : CHANGE_EXIT;
		out->pid = (int32_t)cursor_u32(in);
		out->parent_pid = (int32_t)cursor_u32(in);
		out->tid = (int32_t)cursor_u32(in);
		out->parent_tid = (int32_t)cursor_u32(in);
		cursor_take(in, in->left);
		break;
	case PERF_RECORD_COMM:
		out->kind = header.misc & PERF_RECORD_MISC_COMM_EXEC ? CHANGE_EXEC : CHANGE_NAME;
		out->pid = (int32_t)cursor_u32(in);
		out->tid = (int32_t)cursor_u32(in);
		break;
	case PERF_RECORD_MMAP2:
		out->kind = CHANGE_MAP;
		out->pid = (int32_t)cursor_u32(in);
		out->tid = (int32_t)cursor_u32(in);
		out->start = cursor_u64(in);
		out->end = out->start + cursor_u64(in);
		out->file_offset = cursor_u64(in);
		out->mapped_ns = out->time_ns;
		cursor_read(in, &out->file, sizeof(out->file));
		cursor_take(in, 2 * sizeof(uint32_t));
		break;
	case PERF_RECORD_KSYMBOL:
		out->start = cursor_u64(in);
		out->end = out->start + cursor_u32(in);
		cursor_take(in, sizeof(uint16_t));
		if (!(cursor_u16(in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
			out->kind = CHANGE_KERNEL_CODE;
		break;
	default:
		break;
	}
}

/* Returns the time from which reports may have found the ring full, or UINT64_MAX. The kernel itself tells of a loss
 * only in front of the next report that fits, which may come much later, or never. */
static uint64_t collect(struct perf_stream *stream, struct perf_ring *ring, uint64_t before_ns, pending_vector *out)
{
	uint64_t crowded_from = ring->crowded_from ?: ring->tail + ring->page->data_size - REPORT_SIZE_MAX;
	uint64_t crowded_ns = UINT64_MAX;

	for (struct bytes record; perf_ring_peek(stream, ring, &record); perf_ring_advance(ring, record)) {
		struct cursor in = cursor_over((struct bytes){record.data, record.size - sizeof(uint64_t)});
		struct cursor time = cursor_at(record, in.left);
		struct change_record change = {.time_ns = cursor_u64(&time)};
		struct perf_event_header header;

		if (change.time_ns >= before_ns)
			break;
		if (ring->tail + record.size > crowded_from)
			crowded_ns = MIN(crowded_ns, change.time_ns);
		cursor_read(&in, &header, sizeof(header));
		parse(header, &in, &change);
		if (!change.kind)
			continue;
		char *text = memory_copy(in.next, in.left);

		if (change.kind == CHANGE_MAP)
			procfs_trim_path(text);
		vector_push(out, {change, out->count, text});
	}
	/* What this round leaves unread may have filled the ring too. */
	ring->crowded_from = ring->tail <= crowded_from && perf_ring_head(ring) > crowded_from ? crowded_from : 0;
	return crowded_ns;
}

/* Returns the number of reports that were lost, none of them before `from_ns`. */
static uint64_t collect_all(struct perf_stream *stream, uint64_t before_ns, pending_vector *out, uint64_t *from_ns)
{
	*from_ns = UINT64_MAX;
	vector_for_each(ring, &stream->rings) {
		uint64_t crowded_ns = collect(stream, ring, before_ns, out);

		*from_ns = MIN(*from_ns, crowded_ns);
	}
	/* The count takes a system call for each event. */
	if (*from_ns == UINT64_MAX && before_ns != UINT64_MAX)
		return 0;
	*from_ns = MIN(*from_ns, clock_now_ns());
	return perf_stream_take_unreported_lost(stream);
}

static int compare_pending(const void *left, const void *right)
{
	const struct pending_change *a = left, *b = right;

	return COMPARE(a->change.time_ns, b->change.time_ns) ?: COMPARE(a->order, b->order);
}

void watcher_drain(struct watcher *watcher, uint64_t before_ns, struct processes *processes,
		   struct spool_writer *writer)
{
	AUTO_VECTOR pending_vector pending = {0};
	uint64_t lost_from_ns, ignored_ns;
	uint64_t lost = collect_all(&watcher->stream, before_ns, &pending, &lost_from_ns);
	uint64_t lost_kernel_code = collect_all(&watcher->kernel_code, before_ns, &pending, &ignored_ns);

	if (lost)
		processes_note_loss(processes, lost_from_ns);
	vector_sort(&pending, compare_pending);
	vector_for_each(item, &pending) {
		if (watcher->before_change)
			watcher->before_change(watcher->context, item->change.time_ns);
		if (item->change.pid == item->change.tid &&
		    (item->change.kind == CHANGE_FORK || item->change.kind == CHANGE_EXIT))
			watcher->on_process(watcher->context, item->change.pid, item->change.kind == CHANGE_FORK);
		processes_apply(processes, item->change, item->text);
		free(item->text);
	}
	if (lost)
		processes_reread(processes);
	spool_writer_count(writer, COUNTER_CHANGES_LOST, 0, lost + lost_kernel_code);
}

void watcher_close(struct watcher *watcher)
{
	perf_stream_close(&watcher->stream);
	perf_stream_close(&watcher->kernel_code);
}
