/* The interned tables that the ids in events and rows refer to: strings, tasks, groups, modules and stacks. Equal
 * things have equal ids, and an id stays valid until the pool is freed. Any stage may add to it. */
#pragma once

#include "base/text.h"
#include "convert/model/frames.h"
#include "convert/model/schema.h"

enum module_kind {
	MODULE_BINARY,
	MODULE_GENERATED,
	MODULE_KERNEL,
	MODULE_NAMED,	      /* another tool has named its frames */
	MODULE_WINDOWS_IMAGE, /* its offsets count from its base in memory, and its attachment is the name of its PDB */
};

/* Together, these tell one module from another. Texts are ids of strings. */
struct module_key {
	enum module_kind kind;
	uint32_t path;
	uint32_t attachment; /* the name under which the source has its content */
	uint32_t problem;    /* why it has none */
	uint32_t kernel;     /* the build id of the kernel that it is part of */
	/* For a file that the source only names, all that it says of it. */
	uint32_t is_on_host, build_id, generation;
	uint64_t inode;
};

/* What a source itself says of managed code. It sets the frame's name and module if a method lay at its address, and
 * lowers `until_ns` to the time from which the answer may differ. */
struct method_finder {
	bool (*find)(void *context, int32_t pid, int64_t time_ns, struct frame *frame, int64_t *until_ns);
	void *context;
};

struct module {
	struct module_key key;
	uint32_t build_id;
	bool is_in_kernel;
	bool is_missing;			 /* it was sought on the host */
	uint64_t frame_count, named_frame_count; /* over all selected records */
	const struct method_finder *methods;	 /* for the code in it that no file names; or NULL */
};

typedef VECTOR(struct module) module_vector;

/* As far as it is known. The address of one symbol tells where the kernel was loaded. */
struct kernel_identity {
	uint32_t build_id, release, anchor_name; /* ids of strings */
	uint64_t anchor_address;
};

/* A thread with the names that it and its process had for a while. Names are ids of strings. */
struct task {
	uint32_t process_serial, thread_serial; /* unlike ids, these are never used twice */
	int32_t pid, tid;
	uint32_t process_name, thread_name, executable, command_line, cgroup;
};

/* A file from the host that naming used, and that a bundle therefore carries. */
struct found_file {
	char *attachment;
	struct bytes content;
};

/* One of a group's fields, as ids of strings. */
struct group_label {
	uint32_t name, value;
};

typedef VECTOR(struct found_file) found_files;

struct pool {
	struct intern_table strings; /* any bytes; 0 is the empty one */
	struct intern_table groups;  /* each a list of group_labels; 0 is the empty one */
	struct intern_table tasks, module_keys;
	module_vector modules; /* 0 stands for none */
	struct frames frames;
	/* What naming has learned of the modules besides. */
	struct kernel_identity kernel;
	found_files found_files;
};

void pool_init(struct pool *pool);
uint32_t pool_add_module(struct pool *pool, struct module_key key);
/* Copies those that have frames, the busiest first. */
void pool_list_used_modules(const struct pool *pool, module_vector *out);
/* A path's last part. */
const char *pool_module_name(const struct pool *pool, uint32_t module);
bool pool_is_in_c_library(const struct pool *pool, uint32_t location);
bool pool_is_in_kernel(const struct pool *pool, uint32_t location);
/* The stack without the kernel's frames at its leaf. */
uint32_t pool_user_stack(const struct pool *pool, uint32_t stack);
void pool_free(struct pool *pool);

static inline uint32_t pool_add_bytes(struct pool *pool, struct bytes text)
{
	return intern(&pool->strings, text.data, text.size);
}

static inline uint32_t pool_add_string(struct pool *pool, const char *text)
{
	return text ? intern(&pool->strings, text, strlen(text)) : 0;
}

static inline struct bytes pool_bytes(const struct pool *pool, uint32_t id)
{
	return pool->strings.keys.items[id];
}

static inline const char *pool_string(const struct pool *pool, uint32_t id)
{
	return intern_key(&pool->strings, id);
}

/* Null for the empty one. */
static inline struct value pool_string_value(const struct pool *pool, uint32_t id)
{
	return (struct value){id ? VALUE_TEXT : VALUE_NULL, .bytes = pool_bytes(pool, id)};
}

static inline const struct task *pool_task(const struct pool *pool, uint32_t id)
{
	return intern_key(&pool->tasks, id);
}

static inline struct bytes pool_function_name(const struct pool *pool, uint32_t function)
{
	return pool_bytes(pool, frames_function(&pool->frames, function)->name);
}

static inline const struct group_label *pool_group(const struct pool *pool, uint32_t id, size_t *count)
{
	*count = pool->groups.keys.items[id].size / sizeof(struct group_label);
	return intern_key(&pool->groups, id);
}

static inline uint32_t pool_add_task(struct pool *pool, struct task task)
{
	return intern(&pool->tasks, &task, sizeof(task));
}

static inline uint32_t pool_add_label(struct pool *pool, const char *name)
{
	return frames_add_label(&pool->frames, pool_add_string(pool, name));
}
