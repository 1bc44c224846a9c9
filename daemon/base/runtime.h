/* The language runtimes that have notes in the spool. The numbers are part of its format. */
#pragma once

enum runtime_id { RUNTIME_PYTHON = 1, RUNTIME_HOTSPOT };

enum { RUNTIME_NOTE_SIZE_MAX = 60 * 1024 };

/* The key of a note whose text says why the process's frames cannot be read. */
#define RUNTIME_PROBLEM_KEY 0
