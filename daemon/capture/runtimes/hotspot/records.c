#include "capture/runtimes/hotspot/records.h"

#include "base/clock.h"
#include "base/processor/processor.h"
#include "base/sparse_words.h"
#include "capture/runtimes/hotspot/frames.h"

#define RESCAN_INTERVAL_NS (100 * NS_PER_MS)

struct scan {
	const struct process_table *table;
	const struct process *process;
	struct questions *questions;
	uint64_t time_ns;
};

static bool is_generated_code(const struct scan *scan, uint64_t address)
{
	const struct range *mapping =
		hotspot_is_pointer(address) ? range_map_find(&scan->process->mappings, address) : NULL;

	if (!mapping)
		return false;
	const struct mapped_file *file = intern_key(&scan->table->files, mapping->id);
	const char *path = intern_key(&scan->table->texts, file->path);

	return file->identity.inode ? !strcmp(path, "/anon_hugepage") : strcmp(path, "[vdso]") != 0;
}

static void scan_word(const struct scan *scan, uint64_t word)
{
	if (is_generated_code(scan, word))
		questions_note_use(scan->questions, word, 0, scan->time_ns);
}

static void scan_copy(const struct scan *scan, const struct stack_copy_view *copy, uint64_t r13)
{
	struct hotspot_stack stack = hotspot_stack_of(copy);
	uint64_t running = hotspot_running_method(copy, r13);

	if (running)
		questions_note_use(scan->questions, r13, running, scan->time_ns);
	for (size_t index = 0; index < copy->count; index++) {
		if (copy->words[index])
			scan_word(scan, copy->words[index]);
		if (hotspot_has_frame_at(&stack, index))
			questions_note_use(scan->questions, copy->words[index - HOTSPOT_SLOT_BYTECODE],
					   copy->words[index - HOTSPOT_SLOT_METHOD], scan->time_ns);
	}
}

static bool was_scanned(struct record_scanner *scanner, const struct event_record *record, struct bytes stack)
{
	uint32_t hash = intern_hash_bytes(stack.data, stack.size) ^ (uint32_t)record->pid;
	struct scanned_stack *scanned = &scanner->scanned[hash % SCANNED_STACKS];

	if (scanned->hash == hash && scanned->size == stack.size &&
	    record->time_ns - scanned->time_ns < RESCAN_INTERVAL_NS)
		return true;
	*scanned = (struct scanned_stack){.hash = hash, .size = stack.size, .time_ns = record->time_ns};
	return false;
}

void record_scanner_scan(struct record_scanner *scanner, const struct process_table *table,
			 const struct event_record *record, struct questions *out)
{
	struct scan scan = {table, process_table_find(table, record->pid), out, record->time_ns};
	struct cursor in =
		cursor_at((struct bytes){(const uint8_t *)record, record->size}, event_record_head_size(record));
	uint64_t registers[64] = {0};

	if (!scan.process || !in.left || was_scanned(scanner, record, cursor_rest(&in)))
		return;
	for (size_t index = 0; index < record->user_frame_count; index++)
		scan_word(&scan, cursor_u64(&in));
	if (!(record->flags & RECORD_HAS_REGISTERS))
		return;
	for (uint64_t mask = cursor_u64(&in); mask; mask &= mask - 1)
		scan_word(&scan, registers[__builtin_ctzll(mask)] = cursor_u64(&in));
	struct bytes words = cursor_rest(&in);

	if (record->flags & RECORD_STACK_REDUCED) {
		sparse_words_expand(words, &scanner->expanded);
		words = vector_bytes(&scanner->expanded);
	}
	scan_copy(&scan,
		  &(struct stack_copy_view){.words = (const uint64_t *)words.data,
					    .count = words.size / sizeof(uint64_t),
					    .start = registers[PROCESSOR_NATIVE.stack_pointer],
					    .frame_pointer = registers[PROCESSOR_NATIVE.frame_pointer]},
		  registers[HOTSPOT_REGISTER_BYTECODE]);
}

void record_scanner_forget(struct record_scanner *scanner)
{
	memset(scanner->scanned, 0, sizeof(scanner->scanned));
}

void record_scanner_free(struct record_scanner *scanner)
{
	vector_free(&scanner->expanded);
}
