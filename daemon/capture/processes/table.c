#include "capture/processes/table.h"

#include <sys/param.h>

enum { COMPACTION_SLACK = 32 * 1024 };

/* Opens a gap in a sorted vector. */
#define INSERT_AT(vector, index)                                                     \
	({                                                                           \
		vector_extend(vector, 1);                                            \
		memmove((vector)->items + (index) + 1, (vector)->items + (index),    \
			((vector)->count - 1 - (index)) * sizeof(*(vector)->items)); \
		(vector)->items + (index);                                           \
	})

void process_table_init(struct process_table *table)
{
	*table = (struct process_table){0};
	process_table_add_text(table, "");
}

struct process *process_table_find(const struct process_table *table, int pid)
{
	size_t count = vector_count_up_to(&table->entries, pid, pid);

	return count && table->entries.items[count - 1].pid == pid ? table->entries.items[count - 1].process : NULL;
}

static void clear(struct process *process)
{
	vector_free(&process->command_line);
	vector_free(&process->threads);
	vector_free(&process->mappings);
	vector_free(&process->earlier_mappings);
}

struct process *process_table_renew(struct process_table *table, int pid)
{
	struct process *process = process_table_find(table, pid);

	if (!process) {
		size_t index = vector_count_up_to(&table->entries, pid, pid);

		process = NEW(struct process);
		*INSERT_AT(&table->entries, index) = (struct process_entry){pid, process};
	}
	clear(process);
	*process = (struct process){.pid = pid};
	return process;
}

struct thread *process_find_thread(const struct process *process, int tid)
{
	size_t count = vector_count_up_to(&process->threads, tid, tid);

	return count && process->threads.items[count - 1].tid == tid ? &process->threads.items[count - 1] : NULL;
}

void process_name_thread(struct process *process, int tid, const char *name)
{
	struct thread named = {.tid = tid}, *thread = process_find_thread(process, tid);
	size_t index = vector_count_up_to(&process->threads, tid, tid);

	memcpy(named.name, name, strnlen(name, sizeof(named.name) - 1));
	*(thread ?: INSERT_AT(&process->threads, index)) = named;
	if (tid == process->pid)
		memcpy(process->name, named.name, sizeof(process->name));
}

uint32_t process_table_add_text(struct process_table *table, const char *text)
{
	return intern(&table->texts, text, strlen(text));
}

static struct bytes text_of(const struct process_table *table, uint32_t id)
{
	return table->texts.keys.items[id];
}

static uint32_t add_file(struct process_table *table, struct file_identity identity, const char *path)
{
	struct mapped_file file = {identity, process_table_add_text(table, path)};

	return intern(&table->files, &file, sizeof(file));
}

void process_table_map(struct process_table *table, struct process *process, const struct change_record *mapping,
		       const char *path)
{
	range_map_insert(&process->mappings, (struct range){.start = mapping->start,
							    .end = mapping->end,
							    .offset = mapping->file_offset,
							    .time_ns = mapping->mapped_ns,
							    .id = add_file(table, mapping->file, path)});
}

static uint32_t path_of(const struct process_table *table, const struct range *mapping)
{
	return ((const struct mapped_file *)intern_key(&table->files, mapping->id))->path;
}

bool process_table_has_same_image(const struct process_table *table, const struct process *process,
				  uint32_t executable_before, const range_map *mappings_before)
{
	if (executable_before != process->executable)
		return false;
	vector_for_each(before, mappings_before) {
		uint32_t path = path_of(table, before);
		const struct range *now = range_map_find(&process->mappings, before->start);

		if (path != process->executable && strcmp(intern_key(&table->texts, path), "[vdso]") != 0)
			continue;
		if (!now || path_of(table, now) != path)
			return false;
	}
	return true;
}

bool process_table_has_fixed_image(const struct process_table *table, const struct process *process)
{
	vector_for_each(mapping, &process->mappings) {
		uint64_t region = mapping->start >> 28;

		/* A program that is not position-independent lies in the first 4 GiB. With randomisation turned off,
		 * any other lies two thirds of the way up an address space of 47 or 48 bits. */
		if (path_of(table, mapping) == process->executable)
			return mapping->start <= UINT32_MAX || region == 0x55555 || region == 0xaaaaa;
	}
	return false;
}

static size_t interned_size(const struct process_table *table)
{
	return table->texts.stored_size + table->files.stored_size;
}

static void compact(struct process_table *table)
{
	CLEANUP(intern_table_free) struct intern_table texts = table->texts;
	CLEANUP(intern_table_free) struct intern_table files = table->files;

	table->texts = table->files = (struct intern_table){0};
	process_table_add_text(table, "");
	vector_for_each(entry, &table->entries) {
		struct process *process = entry->process;

		process->executable = process_table_add_text(table, intern_key(&texts, process->executable));
		process->cgroup = process_table_add_text(table, intern_key(&texts, process->cgroup));
		vector_for_each(mapping, &process->mappings) {
			const struct mapped_file *file = intern_key(&files, mapping->id);

			mapping->id = add_file(table, file->identity, intern_key(&texts, file->path));
		}
	}
	vector_for_each(code, &table->kernel_code)
		code->id = process_table_add_text(table, intern_key(&texts, code->id));
	table->compacted_size = interned_size(table);
}

bool process_table_forget_ended(struct process_table *table, uint64_t before_ns)
{
	size_t kept = 0;

	vector_for_each(entry, &table->entries) {
		if (entry->process->ended_ns && entry->process->ended_ns < before_ns) {
			clear(entry->process);
			free(entry->process);
		} else {
			table->entries.items[kept++] = *entry;
		}
	}
	table->entries.count = kept;
	if (interned_size(table) <= 2 * table->compacted_size + COMPACTION_SLACK)
		return false;
	compact(table);
	return true;
}

void change_record_append(byte_vector *out, struct change_record record, struct bytes text)
{
	record.text_offset = sizeof(record);
	record.text_size = MIN(text.size, UINT16_MAX);
	record.size = ALIGN_8(sizeof(record) + record.text_size);
	uint8_t *place = memset(vector_extend(out, record.size), 0, record.size);

	memcpy(place, &record, sizeof(record));
	if (text.size)
		memcpy(place + sizeof(record), text.data, record.text_size);
}

void process_table_describe(const struct process_table *table, const struct process *process, uint64_t time_ns,
			    byte_vector *out)
{
	struct change_record change = process_change_record(process, CHANGE_FOUND, time_ns);

	change.parent_pid = process->parent_pid;
	change_record_append(out, change, bytes_of_string(process->name));
	change_record_append(out, process_change_record(process, CHANGE_EXECUTABLE, time_ns),
			     text_of(table, process->executable));
	if (process->cgroup)
		change_record_append(out, process_change_record(process, CHANGE_CGROUP, time_ns),
				     text_of(table, process->cgroup));
	change_record_append(out, process_command_line_record(process, time_ns),
			     (struct bytes){process->command_line.items, process->command_line.count});
	change = process_change_record(process, CHANGE_NAME, time_ns);
	vector_for_each(thread, &process->threads) {
		change.tid = thread->tid;
		change_record_append(out, change, bytes_of_string(thread->name));
	}
	change = process_change_record(process, CHANGE_MAP, time_ns);
	vector_for_each(mapping, &process->mappings) {
		const struct mapped_file *file = intern_key(&table->files, mapping->id);

		change.start = mapping->start;
		change.end = mapping->end;
		change.file_offset = mapping->offset;
		change.mapped_ns = mapping->time_ns;
		change.file = file->identity;
		change_record_append(out, change, text_of(table, file->path));
	}
}

void process_table_describe_all(const struct process_table *table, byte_vector *out)
{
	vector_for_each(entry, &table->entries)
		if (process_is_described(entry->process))
			process_table_describe(table, entry->process, 0, out);
	vector_for_each(code, &table->kernel_code)
		change_record_append(
			out, (struct change_record){.kind = CHANGE_KERNEL_CODE, .start = code->start, .end = code->end},
			text_of(table, code->id));
}

live_file_vector process_table_list_files(const struct process_table *table)
{
	AUTO_VECTOR live_file_vector by_id = {0};
	live_file_vector files = {0};

	vector_for_each(entry, &table->entries) {
		const struct process *process = entry->process;

		if (!process_is_described(process))
			continue;
		vector_for_each(range, &process->mappings) {
			struct change_record *oldest = &vector_slot(&by_id, range->id)->mapping;

			if (!oldest->pid || range->time_ns < oldest->mapped_ns)
				*oldest = (struct change_record){
					.pid = process->pid,
					.tid = process->threads.count ? process->threads.items[0].tid : process->pid,
					.parent_pid = process->parent_pid,
					.start = range->start,
					.end = range->end,
					.mapped_ns = range->time_ns,
				};
		}
	}
	vector_for_each(live, &by_id) {
		const struct mapped_file *file = intern_key(&table->files, live - by_id.items);

		live->mapping.file = file->identity;
		if (live->mapping.pid)
			vector_push(&files, {live->mapping, string_copy(intern_key(&table->texts, file->path))});
	}
	return files;
}

void process_table_free(struct process_table *table)
{
	vector_for_each(entry, &table->entries) {
		clear(entry->process);
		free(entry->process);
	}
	vector_free(&table->entries);
	vector_free(&table->kernel_code);
	intern_table_free(&table->texts);
	intern_table_free(&table->files);
}
