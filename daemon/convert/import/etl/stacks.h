/* The kernel logs an event's stack in records of its own, which name the event by its time and its thread: the kernel's
 * part at once, and the user's when the thread is about to return there. That part is logged once for all events since
 * the thread entered the kernel, and names the first. */
#pragma once

#include "base/intern.h"
#include "convert/import/etl/file/records.h"
#include "convert/model/event.h"

/* The kernel's cache of stacks. A record gives only a key, and the trace tells the key's stack later: when the cache
 * drops it, or at the end. Keys are used again. All zeroes is an empty one. */
struct etl_stack_keys {
	struct intern_table stacks;
	MAP(struct key_meanings) meanings; /* by key */
};

/* In the first pass, which etl_stack_keys_finish() ends. */
void etl_stack_keys_note(struct etl_stack_keys *keys, const struct etl_record *record, bool is_start);
void etl_stack_keys_finish(struct etl_stack_keys *keys);

/* Windows logs at most 256. A part may serve any number of events, so a longer one is cut. */
enum { ETL_FRAMES_MAX = 1024 };

enum { ETL_CLR_STACK_HEADER_SIZE = 8 };

typedef VECTOR(uint64_t) etl_addresses;

/* All zeroes but the first two members is a new one. */
struct etl_stacks {
	uint64_t kernel_start; /* the lowest of its addresses */
	bool is_coarse;
	struct etl_stack_keys keys;
	uint64_t unknown_key_count;

	/* The parts that name the present time. */
	int64_t ticks;
	VECTOR(struct stack_part) parts;
	etl_addresses part_addresses;
	MAP(struct thread_stacks) threads;

	etl_addresses addresses; /* of the stack that is being made */
};

/* The time of the event that a record of ETL_STACK or ETL_STACK_BY_KEY names. */
int64_t etl_stack_part_ticks(const struct etl_record *part);
/* Parts come in the order of that time, before the events of the same. */
void etl_stacks_add_part(struct etl_stacks *stacks, const struct etl_record *record, bool is_key, uint16_t cpu);

/* A stack is made by any of the next three, and then taken. This one gives the event the thread and the process that
 * it lacks. A sample's own address is the leaf; others have 0. */
void etl_stacks_join_parts(struct etl_stacks *stacks, int64_t ticks, uint64_t leaf, struct event *event);
void etl_stacks_add_addresses(struct etl_stacks *stacks, struct bytes addresses, uint8_t pointer_size);
/* That of its extended data. */
void etl_stacks_add_own(struct etl_stacks *stacks, const struct etl_record *record);
/* It lasts until the next is made. */
struct raw_stack etl_stacks_take(struct etl_stacks *stacks);
void etl_stacks_free(struct etl_stacks *stacks);
