/* Names for kernel addresses, from the copies of kallsyms that a source has and the code that came while it ran. */
#pragma once

#include "base/range_map.h"
#include "convert/resolve/naming.h"

/* All zeroes but `naming` is an empty one. */
struct kernel {
	const struct naming *naming;
	bool is_loaded;
	VECTOR(struct kernel_listing) listings; /* the core's, then those of the modules in order of time */
	size_t current;				/* the last listing that is not from the future */
	range_map added_code;			/* ids are strings */
	range_map mapped;			/* ids are modules, which a recording may know without their symbols */
	byte_vector made_listing;
	uint64_t generation; /* changes whenever an address may come to mean something else */
	uint32_t build_id;
};

struct kernel_place {
	uint32_t module;
	uint64_t offset;
	struct bytes name; /* empty when there is none */
};

/* For PROCESS_KERNEL_CODE and PROCESS_KERNEL_MAP. */
void kernel_add_code(struct kernel *kernel, const struct process_change *change);
void kernel_advance(struct kernel *kernel, int64_t time_ns);
struct kernel_place kernel_find(struct kernel *kernel, uint64_t address);
/* For the trace's next run. */
void kernel_forget(struct kernel *kernel);
void kernel_free(struct kernel *kernel);
