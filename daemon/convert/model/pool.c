#include "convert/model/pool.h"

#include <fnmatch.h>

void pool_init(struct pool *pool)
{
	*pool = (struct pool){0};
	pool_add_string(pool, "");
	pool_add_module(pool, (struct module_key){0});
	intern(&pool->groups, "", 0);
	frames_init(&pool->frames);
}

/* A source that has only the names of its modules does not say which are the kernel's. */
static bool is_kernel_path(const char *path)
{
	if (*path != '[')
		return !fnmatch("@(vmlinux*|*.ko?(.gz|.xz|.zst)|*.sys|ntoskrnl.exe|ntkrnl*.exe|hal.dll)",
				basename(path), FNM_EXTMATCH | FNM_CASEFOLD);
	/* perf writes the kernel's modules in brackets, as the kernel does a process's mappings without a file. */
	return string_starts_with(path, "[kernel") ||
	       (!strcmp(path + 1 + strspn(path + 1, "abcdefghijklmnopqrstuvwxyz0123456789_"), "]") &&
		!STRING_IS_ONE_OF(path, "[vdso]", "[vdso32]", "[vdsox32]", "[vsyscall]", "[vectors]", "[sigpage]",
				  "[uprobes]", "[heap]", "[stack]", "[anon]", "[jit]", "[unknown]", "[unnamed]"));
}

uint32_t pool_add_module(struct pool *pool, struct module_key key)
{
	uint32_t id = intern(&pool->module_keys, &key, sizeof(key));

	if (id == pool->modules.count)
		vector_push(&pool->modules, {.key = key,
					     .is_in_kernel = key.kind == MODULE_KERNEL ||
							     (key.kind != MODULE_GENERATED &&
							      is_kernel_path(pool_string(pool, key.path)))});
	return id;
}

static int compare_modules(const void *left, const void *right)
{
	const struct module *a = left, *b = right;

	return COMPARE(b->frame_count, a->frame_count) ?: COMPARE(a->key.path, b->key.path);
}

void pool_list_used_modules(const struct pool *pool, module_vector *out)
{
	for (size_t id = 1; id < pool->modules.count; id++)
		if (pool->modules.items[id].frame_count)
			vector_push(out, pool->modules.items[id]);
	vector_sort(out, compare_modules);
}

const char *pool_module_name(const struct pool *pool, uint32_t module)
{
	return basename(pool_string(pool, pool->modules.items[module].key.path));
}

bool pool_is_in_c_library(const struct pool *pool, uint32_t location)
{
	const char *name = pool_module_name(pool, frames_location(&pool->frames, location)->module);

	return !fnmatch("libc[.-]*", name, 0) || !fnmatch("libpthread[.-]*", name, 0) ||
	       string_starts_with(name, "ld-musl");
}

bool pool_is_in_kernel(const struct pool *pool, uint32_t location)
{
	return pool->modules.items[frames_location(&pool->frames, location)->module].is_in_kernel;
}

uint32_t pool_user_stack(const struct pool *pool, uint32_t stack)
{
	while (stack && pool_is_in_kernel(pool, frames_stack(&pool->frames, stack)->location))
		stack = frames_stack(&pool->frames, stack)->parent;
	return stack;
}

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

static struct frame_place find_frame(const struct pool *pool, uint32_t stack,
				     bool (*is_wanted)(const char *module, const char *name))
{
	for (size_t depth = 0; stack; stack = frames_stack(&pool->frames, stack)->parent) {
		uint32_t id = frames_stack(&pool->frames, stack)->location;
		const struct location *location = frames_location(&pool->frames, id);

		for (size_t line = 0; line < location->line_count; line++, depth++) {
			const char *name = (const char *)pool_function_name(pool, location->lines[line].function).data;

			if (location->module && !pool_is_in_c_library(pool, id) && !pool_is_in_kernel(pool, id) &&
			    strcmp(name, "_start") != 0 && is_wanted(pool_module_name(pool, location->module), name))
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

void pool_free(struct pool *pool)
{
	vector_for_each(file, &pool->found_files)
		free(file->attachment);
	vector_free(&pool->found_files);
	intern_table_free(&pool->strings);
	intern_table_free(&pool->tasks);
	intern_table_free(&pool->groups);
	intern_table_free(&pool->module_keys);
	vector_free(&pool->modules);
	frames_free(&pool->frames);
}
