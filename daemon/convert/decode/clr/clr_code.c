#include "convert/decode/clr/clr_code.h"

#include "convert/decode/windows_values.h"

/* Of the methods that start below an address, only the nearest are tried, so that no search takes long. */
enum { STARTS_TRIED_MAX = 64 };

static void append_named(struct clr_code *code, const struct layout *layout, const char *name)
{
	struct bytes text = layout_value(layout, &code->values, name).bytes;

	byte_vector_append(&code->text, text.data, text.size);
}

void clr_code_add_module(struct clr_code *code, struct clr_sighting module)
{
	module.start = module.module_id;
	if (module.module)
		vector_push(&code->modules, module);
}

void clr_code_add_method(struct clr_code *code, struct clr_sighting method)
{
	if (method.start < method.end)
		vector_push(&code->methods, method);
}

void clr_code_note(struct clr_code *code, struct pool *pool, enum clr_role role, const struct layout *layout,
		   int32_t pid, int64_t time_ns, struct bytes payload)
{
	struct clr_sighting sighting = {.time_ns = time_ns, .pid = pid, .is_end = role == CLR_METHOD_END};

	if (role != CLR_METHOD && role != CLR_METHOD_END && role != CLR_MODULE)
		return;
	code->text.count = 0;
	layout_decode(layout, payload, &code->values);
	sighting.module_id = layout_value(layout, &code->values, "ModuleID").number;
	if (role == CLR_MODULE) {
		append_named(code, layout, "ModuleILPath");
		windows_path_normalize(&code->text);
		sighting.module = pool_add_bytes(pool, vector_bytes(&code->text));
		clr_code_add_module(code, sighting);
		return;
	}
	sighting.start = layout_value(layout, &code->values, "MethodStartAddress").number;
	sighting.end = sighting.start + layout_value(layout, &code->values, "MethodSize").number;
	append_named(code, layout, "MethodNamespace");
	byte_vector_append(&code->text, ".", code->text.count > 0);
	append_named(code, layout, "MethodName");
	sighting.name = pool_add_bytes(pool, vector_bytes(&code->text));
	clr_code_add_method(code, sighting);
}

static int compare_places(const struct clr_sighting *a, int32_t pid, uint64_t start, int64_t time_ns)
{
	return COMPARE(a->pid, pid) ?: COMPARE(a->start, start) ?: COMPARE(a->time_ns, time_ns);
}

static int compare_sightings(const void *first, const void *second)
{
	const struct clr_sighting *a = first, *b = second;

	return compare_places(a, b->pid, b->start, b->time_ns) ?: COMPARE(b->is_end, a->is_end) ?: COMPARE(a->name, b->name);
}

static size_t count_up_to(const clr_sightings *list, int32_t pid, uint64_t start, int64_t time_ns)
{
	size_t low = 0, high = list->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_places(&list->items[middle], pid, start, time_ns) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The last sighting at a start up to a time, and the first after it. Either may be NULL. */
struct neighbours {
	const struct clr_sighting *before, *after;
};

static struct neighbours find_neighbours(const clr_sightings *list, int32_t pid, uint64_t start, int64_t time_ns)
{
	size_t count = count_up_to(list, pid, start, time_ns);
	const struct clr_sighting *before = count ? &list->items[count - 1] : NULL;
	const struct clr_sighting *after = count < list->count ? &list->items[count] : NULL;

	return (struct neighbours){before && before->pid == pid && before->start == start ? before : NULL,
				   after && after->pid == pid && after->start == start ? after : NULL};
}

void clr_sightings_sort(clr_sightings *list)
{
	const struct clr_sighting *last = NULL;

	vector_sort(list, compare_sightings);
	vector_for_each(sighting, list) {
		sighting->reach = last && last->pid == sighting->pid ? MAX(last->reach, sighting->end) : sighting->end;
		last = sighting;
	}
}

void clr_code_finish(struct clr_code *code)
{
	vector_sort(&code->modules, compare_sightings);
	clr_sightings_sort(&code->methods);
	vector_for_each(method, &code->methods) {
		struct neighbours modules =
			find_neighbours(&code->modules, method->pid, method->module_id, method->time_ns);
		const struct clr_sighting *module = modules.before ?: modules.after;

		method->module = module ? module->module : 0;
	}
}

static struct neighbours find_around(const clr_sightings *methods, int32_t pid, uint64_t address, int64_t time_ns,
				     int64_t *until_ns)
{
	size_t count = count_up_to(methods, pid, address, INT64_MAX);
	struct neighbours best = {0};

	for (int tried = 0; count && tried < STARTS_TRIED_MAX; tried++) {
		const struct clr_sighting *last = &methods->items[count - 1];

		if (last->pid != pid || last->reach <= address)
			break;
		struct neighbours here = find_neighbours(methods, pid, last->start, time_ns);

		if (here.before && address < here.before->end &&
		    (!best.before || here.before->time_ns > best.before->time_ns))
			best.before = here.before;
		if (here.after && address < here.after->end &&
		    (!best.after || here.after->time_ns < best.after->time_ns))
			best.after = here.after;
		if (here.after && until_ns)
			*until_ns = MIN(*until_ns, here.after->time_ns);
		count = last->start ? count_up_to(methods, pid, last->start - 1, INT64_MAX) : 0;
	}
	return best;
}

const struct clr_sighting *clr_sightings_latest(const clr_sightings *list, int32_t pid, uint64_t address,
						int64_t time_ns, int64_t *until_ns)
{
	return find_around(list, pid, address, time_ns, until_ns).before;
}

/* What was last seen at the address is still there unless it has ended. Else it is what is seen there next. */
static const struct clr_sighting *choose_method(struct neighbours found)
{
	return found.before && !found.before->is_end ? found.before : found.after;
}

const struct clr_sighting *clr_code_find_method(const struct clr_code *code, int32_t pid, uint64_t address,
						int64_t time_ns, int64_t *until_ns)
{
	return choose_method(find_around(&code->methods, pid, address, time_ns, until_ns));
}

bool clr_code_find(const struct clr_code *code, int32_t pid, int64_t time_ns, struct frame *frame, int64_t *until_ns)
{
	struct neighbours found = find_around(&code->methods, pid, frame->address, time_ns, until_ns);
	const struct clr_sighting *method = choose_method(found);

	if (!method)
		return false;
	/* A load may be traced without names, and the rundown with them. */
	frame->name = method->name;
	if (!frame->name && found.after && found.after->start == method->start)
		frame->name = found.after->name;
	frame->module = method->module;
	return true;
}

void clr_code_free(struct clr_code *code)
{
	vector_free(&code->methods);
	vector_free(&code->modules);
	value_list_free(&code->values);
	vector_free(&code->text);
}
