/*
 * Confines the converter for good, since what it parses comes from the traced programs and from strangers' files.
 * It can then compute, use the descriptors that it has or is sent, and read beneath its scratch folder and a source
 * that is a folder.
 * Any other system call fails with EPERM.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

/* The descriptors that stay open. All but the channel may be -1. */
struct sandbox_descriptors {
	int channel, source, scratch_folder, cache;
};

/* Closes standard input and output, and all descriptors but standard error and these. The process must have one thread.
 * The workers are started on the way, since no thread can be afterwards. */
struct error *sandbox_enter(struct sandbox_descriptors kept, size_t worker_count);
/* A step of its own, since only the job tells whether it has an end. It cannot be undone either. */
struct error *sandbox_limit_cpu_time(void);
/* Without Landlock, a converter that has a folder can open for reading whatever its user id can. */
bool sandbox_has_landlock(void);
