#include "convert/analyze/select/roots.h"

struct roots {
	struct stage stage;
	const struct view *view;
	struct pool *pool;
	bool has_tasks;
	MAP(uint32_t) stacks;	/* by task and group */
	id_vector plain_stacks; /* by task, for events without a group */
};

/* Chrome rewrites its command line into one string, so a blank separates arguments as well as a NUL byte does. */
static const char *find_argument(struct bytes command_line, const char *start, int *length)
{
	const char *end = (const char *)command_line.data + command_line.size;

	for (const char *next = (const char *)command_line.data; next < end; next += strcspn(next, " ") + 1) {
		if (string_starts_with(next, start)) {
			*length = (int)strcspn(next + strlen(start), " ");
			return next + strlen(start);
		}
	}
	return NULL;
}

static void append_role(byte_vector *label, struct bytes command_line)
{
	int type_length, subtype_length;
	const char *type = find_argument(command_line, "--type=", &type_length);
	const char *subtype = find_argument(command_line, "--utility-sub-type=", &subtype_length);

	if (type && subtype)
		text_append_format(label, " (%.*s: %.*s)", type_length, type, subtype_length, subtype);
	else if (type)
		text_append_format(label, " (%.*s)", type_length, type);
}

uint32_t roots_process_name(const struct view *view, struct pool *pool, const struct task *task)
{
	AUTO_VECTOR byte_vector label = {0};

	if (!view->split_processes)
		return task->process_name;
	text_append_raw(&label, task->process_name ? pool_string(pool, task->process_name) : "[unknown]");
	append_role(&label, pool_bytes(pool, task->command_line));
	return pool_add_string(pool, text_terminate(&label));
}

static uint32_t push_label(struct pool *pool, uint32_t parent, uint32_t name, int32_t id)
{
	AUTO_VECTOR byte_vector label = {0};

	text_append_raw(&label, name ? pool_string(pool, name) : "[unknown]");
	if (id != ID_UNKNOWN)
		text_append_format(&label, " (%d)", id);
	return frames_push(&pool->frames, parent, pool_add_label(pool, text_terminate(&label)));
}

static uint32_t build_root(struct roots *roots, const struct event *event)
{
	struct pool *pool = roots->pool;
	const struct task *task = pool_task(pool, event->task);
	size_t count;
	const struct group_label *labels = pool_group(pool, event->group, &count);
	const char *ids = roots->view->ids ?: "none";
	uint32_t root = 0;

	if (roots->has_tasks) {
		root = push_label(pool, root, roots_process_name(roots->view, pool, task),
				  strcmp(ids, "none") != 0 ? task->pid : ID_UNKNOWN);
		root = push_label(pool, root, task->thread_name, !strcmp(ids, "thread") ? task->tid : ID_UNKNOWN);
	}
	for (size_t index = 0; index < count; index++) {
		AUTO_FREE char *label = string_format("%s=%s", pool_string(pool, labels[index].name),
						      pool_string(pool, labels[index].value));

		root = frames_push(&pool->frames, root, pool_add_label(pool, label));
	}
	return root;
}

static struct error *add(void *self, struct event *event)
{
	struct roots *roots = self;
	uint32_t key[] = {event->task, event->group};
	uint32_t *root = event->group ? map_slot(&roots->stacks, key) : vector_slot(&roots->plain_stacks, event->task);

	event->root = *root = *root ?: build_root(roots, event);
	return stage_pass(self, event);
}

static void free_roots(void *self)
{
	struct roots *roots = self;

	map_free(&roots->stacks);
	vector_free(&roots->plain_stacks);
}

void roots_append(struct stage **chain, const struct view *view, struct pool *pool, bool has_tasks)
{
	static const struct stage_methods methods = {.add = add, .free = free_roots};
	struct roots *roots = stages_append(chain, &methods, sizeof(*roots));

	*roots = (struct roots){.stage = roots->stage, .view = view, .pool = pool, .has_tasks = has_tasks};
}
