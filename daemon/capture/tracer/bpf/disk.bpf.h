/* The event `disk`. The kernel makes a request in the task that submits its first bio. Any task may then hand it to the
 * device, and an interrupt completes it, so the request is recognised by that bio. */
#pragma once

#include "capture/tracer/bpf/endings.bpf.h"

enum { REQUEST_OPERATION_MASK = 0xff, REQUEST_BIOS_MAX = 1 << 16, DISK_FAILED_FIELD = 1 << 4 };
enum { REQUEST_READ, REQUEST_WRITE, REQUEST_FLUSH, REQUEST_DISCARD };

struct gendisk {
	char disk_name[32];
} RELOCATED;

struct block_device {
	struct gendisk *bd_disk;
} RELOCATED;

struct bio {
	struct bio *bi_next;
	struct block_device *bi_bdev;
	__u32 bi_opf;
	struct bvec_iter {
		__u64 bi_sector;
		unsigned int bi_size;
	} RELOCATED bi_iter;
} RELOCATED;

struct request {
	struct bio *bio;
	void *end_io;
} RELOCATED;

struct open_request {
	__u64 id;
	__u64 bytes; /* that have been transferred */
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, OPEN_OPERATIONS_MAX); /* or 1, where the loader knows that there are none */
	__type(key, __u64);			  /* the bio's address */
	__type(value, struct open_request);
} open_requests SEC(".maps");

static __always_inline void name_operation(const struct bio *bio, struct disk_payload *out)
{
	__u32 operation = bio->bi_opf & REQUEST_OPERATION_MASK;

	if (operation == REQUEST_READ)
		__builtin_memcpy(out->operation, "read", 4);
	else if (operation == REQUEST_FLUSH || (operation == REQUEST_WRITE && !out->bytes))
		__builtin_memcpy(out->operation, "flush", 5);
	else if (operation == REQUEST_WRITE)
		__builtin_memcpy(out->operation, "write", 5);
	else if (operation == REQUEST_DISCARD)
		__builtin_memcpy(out->operation, "discard", 7);
	else
		__builtin_memcpy(out->operation, "other", 5);
}

SEC("tp_btf/block_getrq")
int disk_request(__u64 *context)
{
	const struct bio *bio = (const struct bio *)context[0];
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 key = (__u64)bio, size = sizeof(struct event_record) + sizeof(struct disk_payload) + RECORD_COMM_SIZE;
	struct reservation place;

	if (!shared.epoch || !current_is_target(task) ||
	    !record_begin(&place, settings.disk_ring, task, settings.disk_event))
		return 0;
	struct disk_payload *payload = (struct disk_payload *)(place.record + 1);

	*payload = (struct disk_payload){
		.null_fields = DISK_FAILED_FIELD, .sector = bio->bi_iter.bi_sector, .bytes = bio->bi_iter.bi_size};
	bpf_probe_read_kernel_str(payload->device, sizeof(payload->device), bio->bi_bdev->bd_disk->disk_name);
	name_operation(bio, payload);
	place.record->payload_size = sizeof(*payload);
	place.record->flags = RECORD_HAS_COMM;
	bpf_get_current_comm(payload + 1, RECORD_COMM_SIZE);
	struct open_request request = {await_ending(&place, &payload->duration_ns)};

	if (!place.overflows)
		bpf_map_update_elem(&open_requests, &key, &request, BPF_ANY);
	record_end_with_both_stacks(context, &place, task, size);
	return 0;
}

struct completion_walk {
	const struct bio *bio;
	__u64 bytes_left; /* of those that the device has completed */
	/* The last bio so far that began a request of its own, and the bytes from there on. */
	__u64 first_bio, bytes;
	__u64 time_ns;
	__u32 is_final, has_failed;
};

static __always_inline void end_request(struct completion_walk *walk)
{
	struct open_request *request = bpf_map_lookup_elem(&open_requests, &walk->first_bio);

	if (!request)
		return;
	request->bytes += walk->bytes;
	walk->bytes = 0;
	if (!walk->is_final)
		return;
	send_ending(&(struct ending){.key = {request->id, settings.disk_event},
				     .time_ns = walk->time_ns,
				     .values = {request->bytes, walk->has_failed},
				     .value_count = 2,
				     .known_fields = DISK_FAILED_FIELD});
	bpf_map_delete_elem(&open_requests, &walk->first_bio);
}

/* Requests that the kernel has merged keep a record each, and share out the bytes. */
static long complete_bio(__u64 index, struct completion_walk *walk)
{
	const struct bio *bio = walk->bio;
	__u64 key = (__u64)bio, size = BPF_CORE_READ(bio, bi_iter.bi_size);

	if (!bio || size > walk->bytes_left)
		return 1;
	if (bpf_map_lookup_elem(&open_requests, &key)) {
		end_request(walk);
		walk->first_bio = key;
	}
	walk->bytes += size;
	walk->bytes_left -= size;
	walk->bio = BPF_CORE_READ(bio, bi_next);
	return 0;
}

/* A write that needs a flush after it is completed twice. The first time, the kernel has a callback on it. */
SEC("tp_btf/block_rq_complete")
int disk_completion(__u64 *context)
{
	const struct request *request = (const struct request *)context[0];
	struct completion_walk walk = {.bio = BPF_CORE_READ(request, bio),
				       .bytes_left = (__u32)context[2],
				       .time_ns = bpf_ktime_get_ns(),
				       .is_final = !BPF_CORE_READ(request, end_io),
				       .has_failed = (__u8)context[1] != 0};

	bpf_loop(REQUEST_BIOS_MAX, complete_bio, &walk, 0);
	end_request(&walk);
	return 0;
}
