#include "convert/resolve/hotspot/steps.h"

#include "convert/resolve/hotspot/note.h"

enum { WORD = sizeof(uint64_t), STUB_FRAME_SIZE_MAX = 4096, STUB_PUSHES_MAX = 8, INTRINSIC_PUSHES_MAX = 3 };

struct registers {
	uint64_t program_counter, stack_pointer, frame_pointer;
};

struct walker {
	struct unwinder *unwinder;
	struct registers frame, caller;
	uint64_t key; /* of the note that names the frame */
};

/* Finding a note marks it as used, which is no change to the process. */
static struct runtime_notes *notes_of(const struct process *process)
{
	return (struct runtime_notes *)&process->notes;
}

static struct hotspot_note note_at(const struct walker *walker, uint64_t key)
{
	return hotspot_note_find(notes_of(walker->unwinder->process), key);
}

/* Gives 0 outside the copy, as a reduced copy does for the program's data. */
static uint64_t word_at(const struct walker *walker, uint64_t address)
{
	uint64_t word = 0;

	machine_read(&walker->unwinder->machine, address, &word);
	return word;
}

static uint64_t slot_at(const struct walker *walker, uint64_t slot)
{
	return word_at(walker, walker->frame.frame_pointer - slot * WORD);
}

static uint64_t register_value(const struct walker *walker, uint8_t number)
{
	struct machine *machine = &walker->unwinder->machine;

	machine->needed_words |= NEEDS_MORE;
	return machine_knows(machine, number) ? machine->registers[number] : 0;
}

static bool is_on_stack(const struct walker *walker, uint64_t address)
{
	const struct machine *machine = &walker->unwinder->machine;

	return address >= walker->frame.stack_pointer && address - machine->memory_start < machine->memory.size;
}

static bool is_return_address(const struct walker *walker, uint64_t address)
{
	return note_at(walker, address).flags & HOTSPOT_FOLLOWS_CALL;
}

static bool return_to(struct walker *walker, uint64_t address, uint64_t stack_pointer, uint64_t frame_pointer)
{
	walker->caller = (struct registers){address, stack_pointer, frame_pointer};
	return address != 0;
}

/* For a word that may or may not be the return address, in code that has not changed rbp. */
static bool try_return_to(struct walker *walker, uint64_t address, uint64_t stack_pointer)
{
	return is_return_address(walker, address) &&
	       return_to(walker, address, stack_pointer, walker->frame.frame_pointer);
}

static bool step_by_size(struct walker *walker, const struct hotspot_note *note)
{
	uint64_t end = walker->frame.stack_pointer + note->frame_size;
	bool is_saved = note->flags & HOTSPOT_SAVES_FRAME_POINTER;

	return note->frame_size &&
	       return_to(walker, word_at(walker, end - WORD), end,
			 is_saved ? word_at(walker, end - FRAME_RECORD_SIZE) : walker->frame.frame_pointer);
}

/* Some intrinsics, such as the comparison of strings, push a register or two while they run. */
static bool step_in_compiled(struct walker *walker, struct hotspot_note note)
{
	struct unwinder *unwinder = walker->unwinder;
	bool has_caller = step_by_size(walker, &note);

	if (!unwinder->is_interrupted ||
	    sites_find(unwinder->sites, unwinder->process, walker->caller.program_counter) != SITE_UNMAPPED)
		return has_caller;
	for (int pushes = 1; pushes <= INTRINSIC_PUSHES_MAX; pushes++) {
		note.frame_size += WORD;
		if (step_by_size(walker, &note) && is_return_address(walker, walker->caller.program_counter))
			return true;
	}
	return false;
}

static bool step_by_record(struct walker *walker)
{
	uint64_t record = walker->frame.frame_pointer;

	return record >= walker->frame.stack_pointer &&
	       return_to(walker, word_at(walker, record + WORD), record + FRAME_RECORD_SIZE, word_at(walker, record));
}

static bool find_bytecode(const struct walker *walker, uint64_t bytecode, uint64_t *key)
{
	uint64_t method = slot_at(walker, HOTSPOT_SLOT_METHOD);
	struct hotspot_note note = note_at(walker, hotspot_frame_key(method, bytecode));

	if (note.kind != HOTSPOT_BYTECODE || note.detail != method)
		return false;
	*key = hotspot_frame_key(method, bytecode);
	return true;
}

static bool has_room_for_slots(const struct walker *walker)
{
	return walker->frame.frame_pointer >= walker->frame.stack_pointer + (uint64_t)HOTSPOT_SLOT_MONITORS * WORD;
}

static bool is_at_interpreted_frame(const struct walker *walker)
{
	return has_room_for_slots(walker) &&
	       find_bytecode(walker, slot_at(walker, HOTSPOT_SLOT_BYTECODE), &(uint64_t){0});
}

/* Before the interpreter has linked a frame and after it has unlinked it, rbp is the caller's. That is right for an
 * interpreted caller, but would skip a compiled one. On the way in, r13 has the caller's stack pointer, and on the way
 * out rbx has. The return address is on top of the stack, or in a register while the arguments are moved. */
static bool step_out_of_unlinked_frame(struct walker *walker)
{
	struct registers frame = walker->frame;
	uint64_t r13 = register_value(walker, HOTSPOT_REGISTER_BYTECODE), top = word_at(walker, frame.stack_pointer);
	bool is_entering = is_on_stack(walker, r13);
	uint64_t caller_stack = is_entering ? r13 : register_value(walker, HOTSPOT_REGISTER_METHOD);
	uint64_t candidates[] = {top, is_entering ? register_value(walker, HOTSPOT_REGISTER_SCRATCH) : r13,
				 is_entering && top == frame.frame_pointer ? word_at(walker, frame.stack_pointer + WORD)
									   : 0};

	if (!is_on_stack(walker, caller_stack) ||
	    (is_on_stack(walker, frame.frame_pointer) && frame.frame_pointer < caller_stack))
		return false;
	for (size_t index = 0; index < ARRAY_LENGTH(candidates); index++)
		if (note_at(walker, candidates[index]).kind != HOTSPOT_INTERPRETER &&
		    try_return_to(walker, candidates[index], caller_stack))
			return true;
	return false;
}

static bool step_in_interpreter(struct walker *walker)
{
	bool is_interrupted = walker->unwinder->is_interrupted;
	uint64_t r13 = is_interrupted ? register_value(walker, HOTSPOT_REGISTER_BYTECODE) : 0;

	if (is_interrupted && step_out_of_unlinked_frame(walker))
		return true;
	if (has_room_for_slots(walker) && !(r13 && find_bytecode(walker, r13, &walker->key)))
		find_bytecode(walker, slot_at(walker, HOTSPOT_SLOT_BYTECODE), &walker->key);
	if (!step_by_record(walker))
		return false;
	/* The callee's local variables have extended the caller's frame. */
	walker->caller.stack_pointer = walker->frame.frame_pointer == walker->frame.stack_pointer
					       ? r13
					       : slot_at(walker, HOTSPOT_SLOT_CALLER_STACK);
	return true;
}

static bool step_in_adapter(struct walker *walker, const struct hotspot_note *note)
{
	uint64_t stack_pointer = walker->frame.stack_pointer, top = word_at(walker, stack_pointer);
	uint64_t rax = register_value(walker, HOTSPOT_REGISTER_SCRATCH);
	uint64_t r13 = register_value(walker, HOTSPOT_REGISTER_BYTECODE);

	if (!walker->unwinder->is_interrupted)
		return false;
	if (note->flags & HOTSPOT_HAS_CALLER_STACK)
		return try_return_to(walker, rax, r13) || try_return_to(walker, top, r13);
	return try_return_to(walker, top, stack_pointer + WORD) || try_return_to(walker, rax, stack_pointer);
}

/* In a stub without a record, rbp may still be that of an interpreted frame further out. */
static bool step_by_stub_record(struct walker *walker)
{
	uint64_t record = walker->frame.frame_pointer;

	if (record - walker->frame.stack_pointer > STUB_FRAME_SIZE_MAX || is_at_interpreted_frame(walker))
		return false;
	if (step_by_record(walker) && walker->caller.program_counter != UINT64_MAX)
		return true;
	/* The barrier at a method's entry pushes -1 before it makes its record. A reduced copy has 0 there. */
	uint64_t address = word_at(walker, record + FRAME_RECORD_SIZE);

	return is_return_address(walker, address) &&
	       return_to(walker, address, record + FRAME_RECORD_SIZE + WORD, word_at(walker, record));
}

/* Nothing says how far a running stub has got with its frame, so each way is tried until one leads to a call. */
static bool step_in_stub(struct walker *walker, const struct hotspot_note *note)
{
	uint64_t top = walker->frame.stack_pointer;

	if (!walker->unwinder->is_interrupted)
		return note->flags & HOTSPOT_FOLLOWS_CALL &&
		       (note->frame_size ? step_by_size(walker, note) : step_by_stub_record(walker));
	if (walker->frame.frame_pointer != top && try_return_to(walker, word_at(walker, top), top + WORD))
		return true;
	if (step_by_size(walker, note) && is_return_address(walker, walker->caller.program_counter))
		return true;
	if (step_by_stub_record(walker) && is_return_address(walker, walker->caller.program_counter))
		return true;
	for (uint64_t pushes = 1; pushes <= STUB_PUSHES_MAX; pushes++)
		if (try_return_to(walker, word_at(walker, top + pushes * WORD), top + (pushes + 1) * WORD))
			return true;
	return false;
}

static bool find_caller(struct walker *walker)
{
	struct hotspot_note note = note_at(walker, walker->key);
	uint64_t original;

	switch (note.kind) {
	case HOTSPOT_DEOPTIMIZED:
		original = word_at(walker, walker->frame.stack_pointer + note.detail);
		if (note_at(walker, original).kind == HOTSPOT_COMPILED)
			walker->key = original;
		return step_by_size(walker, &note);
	case HOTSPOT_COMPILED:
		return step_in_compiled(walker, note);
	case HOTSPOT_FRAMELESS:
		return step_by_size(walker, &note);
	case HOTSPOT_INTERPRETER:
		return step_in_interpreter(walker);
	case HOTSPOT_ADAPTER:
		return step_in_adapter(walker, &note);
	case HOTSPOT_STUB:
		return step_in_stub(walker, &note);
	case HOTSPOT_ENTRY:
		return step_by_record(walker);
	default:
		/* Following rbp from here might skip frames without a sign of it. */
		return false;
	}
}

bool hotspot_has_frame(struct unwinder *unwinder, uint32_t site)
{
	const struct machine *machine = &unwinder->machine;
	uint64_t address = machine->registers[machine->processor->program_counter];
	struct runtime_notes *notes = notes_of(unwinder->process);

	return runtime_notes_have(notes, RUNTIME_HOTSPOT) && sites_is_generated(unwinder->sites, site) &&
	       hotspot_is_described(notes) && hotspot_note_find(notes, address).kind != HOTSPOT_FOREIGN;
}

bool hotspot_ends_stack(struct sites *sites, const struct process *process, uint64_t address)
{
	uint32_t site = sites_find(sites, process, address);

	return hotspot_is_described(notes_of(process)) && (site == SITE_UNMAPPED || sites_is_generated(sites, site));
}

bool hotspot_step(struct unwinder *unwinder, bool is_first)
{
	struct machine *machine = &unwinder->machine;
	const struct processor *processor = machine->processor;
	struct walker walker = {.unwinder = unwinder,
				.frame = {.program_counter = machine->registers[processor->program_counter],
					  .stack_pointer = machine->registers[processor->stack_pointer]},
				.key = machine->registers[processor->program_counter]};

	if (machine_knows(machine, processor->frame_pointer))
		walker.frame.frame_pointer = machine->registers[processor->frame_pointer];
	bool has_caller = find_caller(&walker);

	vector_push(unwinder->out, walker.key - !is_first);
	if (!has_caller || walker.caller.stack_pointer < walker.frame.stack_pointer + !unwinder->is_interrupted)
		return unwinder_end(unwinder, ENDING_CUT);
	/* Java code preserves no other register. */
	machine->known = 0;
	machine_set(machine, processor->program_counter, walker.caller.program_counter);
	machine_set(machine, processor->stack_pointer, walker.caller.stack_pointer);
	machine_set(machine, processor->frame_pointer, walker.caller.frame_pointer);
	unwinder->is_interrupted = false;
	return true;
}
