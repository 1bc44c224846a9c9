/* A site is a place in a module's file. What is learned of one, its frame rule and its names, is learned once. */
#pragma once

#include "convert/resolve/elf/binary.h"
#include "convert/resolve/go/go_program.h"
#include "convert/resolve/processes.h"
#include "convert/resolve/runtime/native_images.h"

#include <regex.h>

#define SITE_UNMAPPED UINT32_MAX

enum { RECENT_SITES = 8192 };

/* All zeroes but the first four members is an empty table. */
struct sites {
	const struct naming *naming;
	struct pool *pool;
	bool without_inlines;
	const regex_t *source_prefix; /* or NULL */
	MAP(struct site) sites;
	VECTOR(struct code_file) files; /* for each module, once it is opened */
	struct native_images images;
	id_vector demangled; /* for each string that is a linkage name */
	struct recent_site {
		uint64_t generation, address;
		uint32_t site;
	} recent[RECENT_SITES];
};

uint32_t sites_search(struct sites *sites, const struct process *process, uint64_t address);

/* It is asked for every frame of every event. */
static inline uint32_t sites_find(struct sites *sites, const struct process *process, uint64_t address)
{
	struct recent_site *recent =
		&sites->recent[((address + (process->generation << 20)) * 0x9E3779B97F4A7C15ULL >> 40) % RECENT_SITES];

	if (recent->generation != process->generation || recent->address != address)
		*recent = (struct recent_site){process->generation, address, sites_search(sites, process, address)};
	return recent->site;
}

/* NULL where there is no call-frame information. */
const struct frame_rule *sites_rule(struct sites *sites, uint32_t site);
/* Fails for code that is not Go's. */
bool sites_go_frame(struct sites *sites, uint32_t site, struct go_frame *out);
/* As go_program_callee(), with the addresses of a process. */
struct go_callee sites_go_callee(struct sites *sites, const struct process *process, uint64_t return_address,
				 uint64_t inner);
/* As go_program_enclosing_call(), with the addresses of a process. */
bool sites_go_enclosing_call(struct sites *sites, const struct process *process, uint64_t literal, uint64_t called,
			     uint64_t *out);
/* As machine_code_arm64_frame_end(), for the function at `inner` that returns to this address. */
bool sites_arm64_frame_end(struct sites *sites, const struct process *process, uint64_t return_address, uint64_t inner,
			   uint64_t *out);
bool sites_is_in_binary(struct sites *sites, uint32_t site);
bool sites_is_generated(const struct sites *sites, uint32_t site);
/* By the module's file or, where that has no name for it, by what the process's runtime has said of the address. */
uint32_t sites_location(struct sites *sites, struct process *process, uint32_t site, uint64_t address, int64_t time_ns);
/* By the module's file alone. */
uint32_t sites_file_location(struct sites *sites, uint32_t module, uint64_t offset);
/* For code that has a name but no file. An empty name gives one by the offset. */
uint32_t sites_plain_location(struct sites *sites, uint32_t module, uint64_t offset, struct bytes name);
/* Without a linkage name, the function is named by its offset. */
struct line sites_make_line(struct sites *sites, uint32_t module, uint64_t function_offset, struct bytes linkage_name,
			    const struct source_frame *frame);
/* NULL when the module has no content. */
struct binary *sites_binary(struct sites *sites, uint32_t id);
/* Both are ids of strings. */
uint32_t sites_demangle(struct sites *sites, uint32_t linkage_name);
void sites_free(struct sites *sites);
