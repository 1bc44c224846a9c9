#include "capture/perf_event.h"

#include "base/file.h"
#include "capture/procfs.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>

/* A process that starts threads all the time never gives a scan without a new one. */
enum { THREAD_SCANS_MAX = 3 };

struct perf_event_attr perf_attributes(uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = type,
		.config = config,
		.disabled = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

int perf_event_open(struct perf_event_attr *attributes, int pid, int cpu, unsigned long flags)
{
	return (int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

static bool cpu_is_online(int cpu)
{
	AUTO_FREE char *path = string_format("/sys/devices/system/cpu/cpu%d/online", cpu);
	AUTO_VECTOR byte_vector text = {0};
	struct error *error = file_read(AT_FDCWD, path, &text);

	/* A CPU that cannot go offline has no such file. */
	if (error) {
		error_free(error);
		*strrchr(path, '/') = '\0';
		return !access(path, F_OK);
	}
	return text.items[0] == '1';
}

struct error *perf_stream_open_rings(struct perf_stream *stream, size_t ring_size, uint32_t wakeup_size)
{
	struct perf_event_attr owner = perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	int cpu_count = get_nprocs_conf();

	owner.watermark = 1;
	owner.wakeup_watermark = wakeup_size;
	for (int cpu = 0; cpu < cpu_count; cpu++) {
		if (!cpu_is_online(cpu))
			continue;
		AUTO_CLOSE int fd = perf_event_open(&owner, getpid(), cpu, 0);
		size_t size = ring_size + getpagesize();

		if (fd < 0)
			return error_errno("cannot open a perf event");
		void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (page == MAP_FAILED)
			return error_errno("cannot map a buffer of %zu KiB for %s", ring_size / 1024, stream->name);
		vector_push(&stream->rings, {cpu, take_fd(&fd), page, size, 0});
	}
	return NULL;
}

static struct error *attach_one(struct perf_stream *stream, struct perf_event_attr *attributes, int pid,
				unsigned long flags)
{
	attributes->read_format = PERF_FORMAT_LOST;
	vector_for_each(ring, &stream->rings) {
		int fd = perf_event_open(attributes, pid, ring->cpu, flags);

		/* The thread has ended. */
		if (fd < 0 && errno == ESRCH)
			return NULL;
		if (fd < 0 && errno == EMFILE)
			return error_advise(
				error_errno("cannot open %s", stream->name),
				"each thread takes a descriptor per CPU, so use --cgroup or raise the daemon's limit");
		if (fd < 0)
			return error_errno("cannot open %s", stream->name);
		vector_push(&stream->events, fd);
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
			return error_errno("cannot give %s its buffer", stream->name);
	}
	return NULL;
}

static bool contains(const int_vector *numbers, int wanted)
{
	vector_for_each(number, numbers)
		if (*number == wanted)
			return true;
	return false;
}

static struct error *attach_to_threads(struct perf_stream *stream, const int_vector *pids)
{
	AUTO_VECTOR int_vector attached = {0};

	for (int scan = 0; scan < THREAD_SCANS_MAX; scan++) {
		AUTO_VECTOR int_vector tids = {0};
		size_t before = attached.count;

		vector_for_each(pid, pids)
			procfs_list_threads(*pid, &tids);
		vector_for_each(tid, &tids) {
			if (contains(&attached, *tid))
				continue;
			vector_push(&attached, *tid);
			TRY(attach_one(stream, &stream->attributes, *tid, 0));
		}
		if (attached.count == before)
			break;
		stream->may_repeat = scan > 0;
	}
	return NULL;
}

struct error *perf_stream_attach(struct perf_stream *stream, const struct capture_request *request)
{
	if (request->target == TARGET_SYSTEM)
		return perf_stream_attach_to_cpus(stream, &stream->attributes);
	if (request->target == TARGET_CGROUP)
		return attach_one(stream, &stream->attributes, request->cgroup_fd, PERF_FLAG_PID_CGROUP);
	stream->attributes.inherit = 1;
	return attach_to_threads(stream, &request->pids);
}

struct error *perf_stream_attach_again(struct perf_stream *stream, int pid, bool enabled)
{
	struct perf_event_attr attributes = stream->attributes;

	attributes.disabled = !enabled;
	attributes.enable_on_exec = 0;
	return attributes.inherit ? attach_one(stream, &attributes, pid, 0) : NULL;
}

struct error *perf_stream_attach_to_cpus(struct perf_stream *stream, struct perf_event_attr *attributes)
{
	return attach_one(stream, attributes, -1, 0);
}

void perf_stream_enable(struct perf_stream *stream, bool enabled)
{
	vector_for_each(fd, &stream->events)
		ioctl(*fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

bool perf_ring_peek(struct perf_stream *stream, struct perf_ring *ring, struct bytes *out)
{
	if (ring->tail == __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE))
		return false;
	const uint8_t *data = (const uint8_t *)ring->page + ring->page->data_offset;
	size_t offset = ring->tail & (ring->page->data_size - 1), to_end = ring->page->data_size - offset;
	size_t size = ((const struct perf_event_header *)(data + offset))->size;

	*out = (struct bytes){data + offset, size};
	if (size > to_end) {
		stream->joined.count = 0;
		byte_vector_append(&stream->joined, data + offset, to_end);
		byte_vector_append(&stream->joined, data, size - to_end);
		out->data = stream->joined.items;
	}
	return true;
}

void perf_ring_advance(struct perf_ring *ring, struct bytes record)
{
	ring->tail += record.size;
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}

uint64_t perf_stream_take_lost(struct perf_stream *stream, struct bytes record)
{
	struct cursor in = cursor_at(record, sizeof(struct perf_event_header) + sizeof(uint64_t));
	uint64_t lost = cursor_u64(&in);

	stream->reported_lost += lost;
	return lost;
}

/* An event reads as its count, then its losses. */
static uint64_t sum_values(const struct perf_stream *stream, size_t index)
{
	uint64_t total = 0, values[2];

	vector_for_each(fd, &stream->events)
		if (read(*fd, values, sizeof(values)) == sizeof(values))
			total += values[index];
	return total;
}

uint64_t perf_stream_total(const struct perf_stream *stream)
{
	return sum_values(stream, 0);
}

uint64_t perf_stream_take_unreported_lost(struct perf_stream *stream)
{
	uint64_t total = sum_values(stream, 1);
	uint64_t unreported = total > stream->reported_lost ? total - stream->reported_lost : 0;

	stream->reported_lost += unreported;
	return unreported;
}

void perf_stream_close(struct perf_stream *stream)
{
	vector_for_each(fd, &stream->events)
		close(*fd);
	vector_for_each(ring, &stream->rings) {
		munmap(ring->page, ring->mapped_size);
		close(ring->fd);
	}
	vector_free(&stream->events);
	vector_free(&stream->rings);
	vector_free(&stream->joined);
}
