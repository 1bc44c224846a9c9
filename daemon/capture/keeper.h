/* Keeps what a session's stacks will need for their names: binaries, JIT maps, the vDSO and the kernel's symbols, all
 * as opaque bytes. It has a thread of its own, so that copying costs no records. */
#pragma once

#include "base/error.h"
#include "spool/record.h"

#include <stdbool.h>
#include <stdint.h>

struct keeper;

/* The folders must outlast the keeper. Returns when the kernel's symbols, if wanted, are stored. */
struct error *keeper_start(int session_folder, int store_folder, bool with_kernel_symbols, struct keeper **out);
/* These two only queue. The mapping's parent_pid is a second way to its process's root folder. */
void keeper_note_mapping(struct keeper *keeper, const struct change_record *mapping, const char *path);
void keeper_note_end(struct keeper *keeper, int pid, uint64_t time_ns);
/* Returns when all that was noted is stored, with JIT maps and the symbols of modules as they are now. */
void keeper_sync(struct keeper *keeper);
void keeper_free(struct keeper *keeper);
