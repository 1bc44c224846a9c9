#include "convert/analyze/roots.h"

struct roots roots_new(struct trace *trace, const json_t *view)
{
	const char *ids = json_get_string(view, "ids", "none");

	return (struct roots){trace, strcmp(ids, "none") != 0, !strcmp(ids, "thread"),
			      json_get_boolean(view, "split_processes")};
}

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

uint32_t roots_process_name(const struct roots *roots, const struct task *task)
{
	AUTO_VECTOR byte_vector label = {0};

	if (!roots->splits_processes)
		return task->process_name;
	text_append_raw(&label, task->process_name ? trace_string(roots->trace, task->process_name) : "[unknown]");
	append_role(&label, trace_bytes(roots->trace, task->command_line));
	return trace_add_string(roots->trace, text_terminate(&label));
}

static uint32_t push_label(struct roots *roots, uint32_t parent, uint32_t name, int32_t id)
{
	struct trace *trace = roots->trace;
	AUTO_VECTOR byte_vector label = {0};

	text_append_raw(&label, name ? trace_string(trace, name) : "[unknown]");
	if (id != ID_UNKNOWN)
		text_append_format(&label, " (%d)", id);
	return frames_push(&trace->frames, parent, trace_add_label(trace, text_terminate(&label)));
}

static uint32_t build_root(struct roots *roots, const struct event *event)
{
	struct trace *trace = roots->trace;
	const struct task *task = trace_task(trace, event->task);
	size_t count;
	const struct group_label *labels = trace_group(trace, event->group, &count);
	uint32_t root = 0;

	if (!trace->has_no_tasks) {
		root = push_label(roots, root, roots_process_name(roots, task),
				  roots->shows_pid ? task->pid : ID_UNKNOWN);
		root = push_label(roots, root, task->thread_name, roots->shows_tid ? task->tid : ID_UNKNOWN);
	}
	for (size_t index = 0; index < count; index++) {
		AUTO_FREE char *label = string_format("%s=%s", trace_string(trace, labels[index].name),
						      trace_string(trace, labels[index].value));

		root = frames_push(&trace->frames, root, trace_add_label(trace, label));
	}
	return root;
}

void roots_set(struct roots *roots, struct event *event)
{
	uint32_t key[] = {event->task, event->group}, id = intern(&roots->keys, key, sizeof(key));

	if (id == roots->stacks.count)
		vector_push(&roots->stacks, build_root(roots, event));
	event->root = roots->stacks.items[id];
}

void roots_free(struct roots *roots)
{
	intern_table_free(&roots->keys);
	vector_free(&roots->stacks);
}
