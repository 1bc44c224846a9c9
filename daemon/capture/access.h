/* What a restricted owner may capture: their own processes, with events that tell nothing of the kernel or of others.
 * For any other owner, every check passes. */
#pragma once

#include "capture/request.h"

enum { ACCESS_THREADS_MAX = 1024, ACCESS_BUFFER_SIZE_MAX = 16 << 20 };

#define ACCESS_ADVICE "ask to join the group that may capture everything"

enum access_verdict { ACCESS_GRANTED, ACCESS_DENIED, ACCESS_TASK_ENDED };

/* The target as it is at this moment, and the size of the buffers. */
struct error *access_check_request(const struct capture_request *request);
/* Granted if the owner could attach a debugger: it has their ids alone and no capabilities, and is dumpable. */
enum access_verdict access_judge_task(const struct user *owner, int tid);
/* Whether none of its threads is denied. */
bool access_grants_process(const struct user *owner, int pid);
