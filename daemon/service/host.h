/* Fits the daemon's process to the machine. Runs before any thread starts. */
#pragma once

#include "base/error.h"

struct error *host_prepare(void);
