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
