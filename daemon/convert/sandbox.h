/*
 * Confines the converter for good, since what it parses comes from the traced programs and from strangers' files.
 * It can then compute, use the descriptors that it has or is sent, and read beneath its scratch folder and a source
 * that is a folder.
 * Any other system call fails with EPERM.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Closes standard input and output, and the descriptors above these. The last may be -1. The process must have one
 * thread. */
struct error *sandbox_enter(int channel, int source, int scratch_folder);
/* A step of its own, since only the job tells whether it has an end. It cannot be undone either. */
struct error *sandbox_limit_cpu_time(void);
/* Without Landlock, a converter that has a folder can open for reading whatever its user id can. */
bool sandbox_has_landlock(void);
