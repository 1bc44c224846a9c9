#include "convert/model/own_frames.h"

#include <fnmatch.h>

static bool is_no_runtime_function(const char *module, const char *name)
{
	static const char *const starts[] = {
		"std::",    "core::", "alloc::",	  "void std::", "bool std::",	     "gthread_",
		"pthread_", "lll_",   "futex_",		  "runtime.",	"runtime/internal/", "internal/",
		"syscall.", "os.",    "golang.org/x/sys/"};

	if (java_frame_is_of_platform(module, name))
		return false;
	name += strspn(name, "<_");
	for (size_t index = 0; index < ARRAY_LENGTH(starts); index++)
		if (string_starts_with(name, starts[index]))
			return false;
	return true;
}

static bool is_no_locking_function(const char *module, const char *name)
{
	return fnmatch("*@(lock|futex|wait|wake|sleep|sema|park)*", name, FNM_EXTMATCH | FNM_CASEFOLD) != 0;
}

static bool is_in_python(const struct pool *pool, const struct location *location)
{
	return !strcmp(pool_module_name(pool, location->module), PYTHON_MODULE);
}

static bool is_of_python_platform(const struct pool *pool, const struct location *location)
{
	return location->module &&
	       python_frame_is_of_platform(
		       pool_string(pool, pool->modules.items[location->module].key.path),
		       pool_string(pool, frames_function(&pool->frames, location->lines->function)->file));
}

static struct frame_place find_frame(const struct pool *pool, uint32_t stack,
				     bool (*is_wanted)(const char *module, const char *name))
{
	for (size_t depth = 0; stack; stack = frames_stack(&pool->frames, stack)->parent) {
		uint32_t id = frames_stack(&pool->frames, stack)->location;
		const struct location *location = frames_location(&pool->frames, id);
		bool is_passed = is_wanted == is_no_runtime_function && is_of_python_platform(pool, location);

		for (size_t line = 0; line < location->line_count; line++, depth++) {
			const char *name = (const char *)pool_function_name(pool, location->lines[line].function).data;

			if (location->module && !is_passed && !pool_is_in_c_library(pool, id) &&
			    !pool_is_in_kernel(pool, id) && strcmp(name, "_start") != 0 &&
			    is_wanted(pool_module_name(pool, location->module), name))
				return (struct frame_place){location, &location->lines[line], depth};
		}
	}
	return (struct frame_place){0};
}

/* Without debug information, the program's own code may have been inlined into its runtime's. */
struct frame_place pool_own_frame(const struct pool *pool, uint32_t stack)
{
	struct frame_place place = find_frame(pool, stack, is_no_runtime_function);
	const struct location *leaf = frames_location(&pool->frames, frames_stack(&pool->frames, stack)->location);

	if (!place.location)
		place = find_frame(pool, stack, is_no_locking_function);
	return place.location ? place : (struct frame_place){leaf, leaf->lines, 0};
}

enum java_wait pool_java_wait(const struct pool *pool, uint32_t stack)
{
	enum java_wait wait = JAVA_WAIT_NONE;

	for (; stack; stack = frames_stack(&pool->frames, stack)->parent) {
		uint32_t id = frames_stack(&pool->frames, stack)->location;
		const struct location *location = frames_location(&pool->frames, id);
		const char *module = pool_module_name(pool, location->module);

		if (pool_is_in_kernel(pool, id) || pool_is_in_c_library(pool, id))
			continue;
		for (size_t line = 0; line < location->line_count; line++) {
			const char *name = (const char *)pool_function_name(pool, location->lines[line].function).data;

			if (!java_frame_is_of_platform(module, name))
				return wait;
			enum java_wait told = java_frame_wait(module, name);

			wait = MIN(wait, told);
		}
	}
	return wait;
}

enum python_wait pool_python_wait(const struct pool *pool, uint32_t stack)
{
	for (; stack; stack = frames_stack(&pool->frames, stack)->parent) {
		uint32_t id = frames_stack(&pool->frames, stack)->location;
		const struct location *location = frames_location(&pool->frames, id);
		bool is_of_platform = is_of_python_platform(pool, location);

		if (is_in_python(pool, location))
			return is_of_platform
				       ? python_frame_wait(
						 (const char *)pool_function_name(pool, location->lines->function).data)
				       : PYTHON_WAIT_LOCK;
		if (!is_of_platform && !pool_is_in_kernel(pool, id) && !pool_is_in_c_library(pool, id))
			break;
	}
	return PYTHON_WAIT_NONE;
}
