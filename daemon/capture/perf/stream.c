#include "capture/perf/stream.h"

#include "base/log.h"
#include "capture/access.h"
#include "capture/processes/procfs.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>

/* A process that starts threads all the time never gives a scan without a new one. */
enum { THREAD_SCANS_MAX = 3 };
/* What an event reads as. */
enum event_value { VALUE_COUNT, VALUE_LOST };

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

static uint64_t cpu_folder_inode(int cpu, const char *name)
{
	AUTO_FREE char *path = string_format("/sys/devices/system/cpu/cpu%d/%s", cpu, name);
	struct stat status;

	return stat(path, &status) ? 0 : status.st_ino;
}

static bool cpu_is_present(int cpu)
{
	return cpu_folder_inode(cpu, ".");
}

/* The kernel makes this folder anew each time that the CPU comes online, also after a suspend. 0 while it is offline.
 */
static uint64_t cpu_life(int cpu)
{
	return cpu_folder_inode(cpu, "topology");
}

struct error *perf_stream_open_rings(struct perf_stream *stream, size_t ring_size, uint32_t wakeup_size)
{
	struct perf_event_attr owner = perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	int cpu_count = get_nprocs_conf();

	owner.watermark = 1;
	owner.wakeup_watermark = wakeup_size;
	for (int cpu = 0; cpu < cpu_count; cpu++) {
		if (!cpu_is_present(cpu))
			continue;
		AUTO_CLOSE int fd = perf_event_open(&owner, getpid(), cpu, 0);
		size_t size = ring_size + getpagesize();

		if (fd < 0)
			return error_errno("cannot open a perf event");
		void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (page == MAP_FAILED && errno == EPERM)
			return error_of_kind(ERROR_LIMIT,
					     "a buffer of %zu KiB a CPU for %s is more than the daemon may lock; lower "
					     "--buffer-size or raise its RLIMIT_MEMLOCK",
					     ring_size / 1024, stream->name);
		if (page == MAP_FAILED)
			return error_errno("cannot map a buffer of %zu KiB for %s", ring_size / 1024, stream->name);
		vector_push(&stream->rings, {.cpu = cpu, .fd = take_fd(&fd), .page = page, .mapped_size = size});
	}
	return NULL;
}

/* Gives -1, and no error, for a thread that has ended and a CPU that is offline. */
static struct error *open_event(const struct perf_stream *stream, struct perf_event_attr attributes, int target,
				unsigned long flags, const struct perf_ring *ring, int *out)
{
	attributes.read_format = PERF_FORMAT_LOST;
	AUTO_CLOSE int fd = perf_event_open(&attributes, target, ring->cpu, flags);

	*out = -1;
	if (fd < 0 && (errno == ESRCH || (errno == ENODEV && stream->is_per_cpu)))
		return NULL;
	if (fd < 0 && errno == EMFILE && !stream->is_per_cpu)
		return error_advise(
			error_errno("cannot open %s", stream->name),
			"each thread takes a descriptor per CPU, so use --cgroup or raise the daemon's limit");
	if (fd < 0)
		return error_errno("cannot open %s", stream->name);
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
		return error_errno("cannot give %s its buffer", stream->name);
	if (stream->program_fd && ioctl(fd, PERF_EVENT_IOC_SET_BPF, stream->program_fd))
		return error_errno("cannot give %s its BPF program", stream->name);
	*out = take_fd(&fd);
	return NULL;
}

static struct error *attach_to_thread(struct perf_stream *stream, struct perf_event_attr attributes, int tid)
{
	vector_for_each(ring, &stream->rings) {
		int fd;

		TRY(open_event(stream, attributes, tid, 0, ring, &fd));
		if (fd < 0)
			break;
		vector_push(&stream->events, fd);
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

static struct error *attach_to_threads(struct perf_stream *stream, const struct user *owner, const int_vector *pids)
{
	size_t earlier_count = stream->events.count / stream->rings.count;
	AUTO_VECTOR int_vector attached = {0};

	for (int scan = 0; scan < THREAD_SCANS_MAX; scan++) {
		AUTO_VECTOR int_vector tids = {0};
		size_t before = attached.count;

		vector_for_each(pid, pids)
			procfs_list_threads(*pid, &tids);
		if (owner->is_restricted && earlier_count + tids.count > ACCESS_THREADS_MAX)
			return error_of_kind(ERROR_LIMIT,
					     "that is %zu threads, and you may attach to at most %d; " ACCESS_ADVICE,
					     earlier_count + tids.count, ACCESS_THREADS_MAX);
		vector_for_each(tid, &tids) {
			if (contains(&attached, *tid))
				continue;
			vector_push(&attached, *tid);
			TRY(attach_to_thread(stream, stream->attributes, *tid));
		}
		if (attached.count == before)
			break;
		stream->may_repeat |= scan > 0;
	}
	return NULL;
}

struct error *perf_stream_attach(struct perf_stream *stream, const struct capture_request *request)
{
	if (request->target == TARGET_CGROUP)
		return NULL;
	if (request->target == TARGET_SYSTEM)
		return perf_stream_attach_to_cpus(stream, -1, false);
	stream->attributes.inherit = 1;
	return attach_to_threads(stream, &request->owner, &request->pids);
}

struct error *perf_stream_add_processes(struct perf_stream *stream, const struct user *owner, const int_vector *pids)
{
	stream->may_repeat = true;
	return attach_to_threads(stream, owner, pids);
}

struct error *perf_stream_attach_again(struct perf_stream *stream, int pid, bool enabled)
{
	struct perf_event_attr attributes = stream->attributes;

	attributes.disabled = !enabled;
	attributes.enable_on_exec = 0;
	return attributes.inherit ? attach_to_thread(stream, attributes, pid) : NULL;
}

static uint64_t read_value(int fd, enum event_value which)
{
	uint64_t values[2];

	return read(fd, values, sizeof(values)) == sizeof(values) ? values[which] : 0;
}

static void close_event(struct perf_stream *stream, int *fd)
{
	stream->closed_lost += read_value(*fd, VALUE_LOST);
	cleanup_close(fd);
}

static struct error *attach_to_cpu(struct perf_stream *stream, struct perf_ring *ring, bool enabled)
{
	struct perf_event_attr attributes = stream->attributes;
	int *fd = &stream->events.items[ring - stream->rings.items];

	attributes.disabled = !enabled;
	close_event(stream, fd);
	ring->cpu_life = cpu_life(ring->cpu);
	TRY(open_event(stream, attributes, stream->cgroup_fd, stream->cgroup_fd < 0 ? 0 : PERF_FLAG_PID_CGROUP, ring,
		       fd));
	/* The folder is there a moment before the CPU takes events. */
	if (*fd < 0)
		ring->cpu_life = 0;
	return NULL;
}

struct error *perf_stream_attach_to_cpus(struct perf_stream *stream, int cgroup_fd, bool enabled)
{
	stream->is_per_cpu = true;
	stream->cgroup_fd = cgroup_fd;
	while (stream->events.count < stream->rings.count)
		vector_push(&stream->events, -1);
	vector_for_each(ring, &stream->rings)
		TRY(attach_to_cpu(stream, ring, enabled));
	return NULL;
}

size_t perf_stream_follow_cpus(struct perf_stream *stream, bool enabled)
{
	size_t count = 0;

	for (size_t index = 0; stream->is_per_cpu && index < stream->rings.count; index++) {
		struct perf_ring *ring = &stream->rings.items[index];
		uint64_t life = cpu_life(ring->cpu);

		if (!life || life == ring->cpu_life)
			continue;
		log_error(attach_to_cpu(stream, ring, enabled));
		count += stream->events.items[index] >= 0;
	}
	return count;
}

void perf_stream_leave_cpus(struct perf_stream *stream)
{
	vector_for_each(fd, &stream->events)
		close_event(stream, fd);
	stream->is_per_cpu = false;
}

void perf_stream_enable(struct perf_stream *stream, bool enabled)
{
	vector_for_each(fd, &stream->events)
		ioctl(*fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t perf_ring_head(const struct perf_ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

bool perf_ring_peek(struct perf_stream *stream, struct perf_ring *ring, struct bytes *out)
{
	if (ring->tail == perf_ring_head(ring))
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

static uint64_t sum_values(const struct perf_stream *stream, enum event_value which)
{
	uint64_t total = 0;

	vector_for_each(fd, &stream->events)
		total += read_value(*fd, which);
	return total;
}

uint64_t perf_stream_total(const struct perf_stream *stream)
{
	return sum_values(stream, VALUE_COUNT);
}

uint64_t perf_stream_take_unreported_lost(struct perf_stream *stream)
{
	uint64_t total = stream->closed_lost + sum_values(stream, VALUE_LOST);
	uint64_t unreported = total > stream->reported_lost ? total - stream->reported_lost : 0;

	stream->reported_lost += unreported;
	return unreported;
}

void perf_stream_close(struct perf_stream *stream)
{
	vector_for_each(fd, &stream->events)
		cleanup_close(fd);
	vector_for_each(ring, &stream->rings) {
		munmap(ring->page, ring->mapped_size);
		close(ring->fd);
	}
	vector_free(&stream->events);
	vector_free(&stream->rings);
	vector_free(&stream->joined);
}
