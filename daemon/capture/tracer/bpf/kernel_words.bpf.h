/* Reads words of the kernel's memory at any address. From Linux 6.2 on that is one instruction, where a helper takes
 * some 25 ns. */
#pragma once

#include "capture/tracer/bpf/ring.bpf.h"

extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym __weak;

/* It came in the same release as that function, and this libbpf cannot ask for a function. libbpf ignores the
 * suffix, without which the name would clash with that in newer kernel headers. */
struct bpf_list_head___probe {
	__u64 unused;
} RELOCATED;

/* Any structure that starts with a number of 64 bits would do. */
struct timespec64 {
	__s64 tv_sec;
} RELOCATED;

#define READS_ARE_CHEAP bpf_core_type_exists(struct bpf_list_head___probe)

/* Gives 0 where there is no memory. */
static __always_inline __u64 kernel_word(const void *address)
{
	__u64 word;

	if (READS_ARE_CHEAP)
		return ((struct timespec64 *)bpf_rdonly_cast(address, bpf_core_type_id_kernel(struct timespec64)))
			->tv_sec;
	bpf_probe_read_kernel(&word, sizeof(word), address);
	return word;
}

/* For a member of 64 bits. */
#define KERNEL_MEMBER(pointer, member) ((typeof((pointer)->member))kernel_word(&(pointer)->member))
