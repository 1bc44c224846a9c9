#include "convert/resolve/go/go_program.h"

#include "convert/resolve/elf/binary.h"
#include "convert/resolve/go/module_data.h"
#include "convert/resolve/machine_code.h"
#include "convert/resolve/symbolizers.h"

enum {
	/* A function that has a frame sets it up within so many bytes of its start. */
	PROLOGUE_SIZE_MAX = 64,
	/* The linker puts a function's literals behind it. The search for the function goes back over so many. */
	LITERALS_MAX = 16,
};

struct known_callee {
	struct go_callee callee;
	bool is_known;
};

struct go_program {
	Elf *elf;
	const struct processor *processor; /* NULL if the file is for another one */
	bool has_table;
	struct pclntab table;
	MAP(struct known_callee) callees, enclosing_calls;
};

static const struct {
	const char *name;
	enum go_role role;
} roles[] = {
	{"runtime.mcall", GO_OUTERMOST},
	{"_rt0_amd64_linux", GO_OUTERMOST},
	{"_rt0_amd64", GO_OUTERMOST},
	{"_rt0_arm64_linux", GO_OUTERMOST},
	{"runtime.clone", GO_CLONE},
	{"runtime.asyncPreempt", GO_INJECTED},
	{"runtime.sigpanic", GO_INJECTED},
	{"runtime.debugCallV2", GO_INJECTED},
	{"runtime.morestack", GO_MORESTACK},
	{"runtime.morestack_noctxt", GO_MORESTACK},
	{"runtime.goschedImpl", GO_RESCHEDULES},
	{"runtime.preemptPark", GO_RESCHEDULES},
	{"runtime.systemstack", GO_SYSTEMSTACK},
	{"crosscall2", GO_ENTRY_FROM_C},
	{"runtime.cgocallback", GO_CALLBACK},
	{"runtime.systemstack_switch", GO_PLACEHOLDER},
	/* Go's own stack traces end at the signal handler, but ours go on to the interrupted code. */
	{"runtime.sigtramp", GO_ORDINARY},
};

static struct go_program *read_program(const struct code_file *file)
{
	struct go_program *program = NEW(struct go_program);
	GElf_Ehdr header;

	program->elf = binary_elf(file->binary);
	if (!gelf_getehdr(program->elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    !module_data_is_expected(program->elf))
		return program;
	if (header.e_machine == file->finder->processor->elf_machine)
		program->processor = file->finder->processor;
	program->has_table = module_data_find_table(program->elf, &program->table);
	if (!program->has_table)
		diagnostics_warn(file->finder->diagnostics,
				 "%s is a Go program whose table of functions cannot be read: it is damaged, or its "
				 "format is not that of Go 1.18 to 1.26; only its ELF symbols and DWARF are used",
				 file->path);
	else if (!program->table.function_data.size && file->finder->seeks_names)
		diagnostics_warn(file->finder->diagnostics,
				 "%s is a Go program whose table of inlined calls cannot be read; they are not shown",
				 file->path);
	return program;
}

struct go_program *go_program_open(struct code_file *file, void **state)
{
	if (!file->binary)
		return NULL;
	struct go_program *program = *state = *state ?: read_program(file);

	return program->has_table ? program : NULL;
}

static enum go_role role_of(const struct go_function *function)
{
	for (size_t index = 0; index < ARRAY_LENGTH(roles); index++)
		if (!strcmp(function->name, roles[index].name))
			return roles[index].role;
	return function->flags & GO_FLAG_TOP_FRAME ? GO_OUTERMOST : GO_ORDINARY;
}

bool go_program_frame(const struct go_program *program, uint64_t address, struct go_frame *out)
{
	struct go_function function;
	uint32_t size;

	if (!program->processor || !pclntab_find(&program->table, address, &function))
		return false;
	/* Assembly has a size below 0 while it holds its return address in a register, as it does around vfork. */
	bool has_size = pclntab_frame_size(&program->table, &function, address, &size);

	*out = (struct go_frame){.size = has_size ? size : 0,
				 .role = role_of(&function),
				 .switches_stacks = !has_size || function.flags & GO_FLAG_WRITES_SP,
				 .is_assembly = function.flags & GO_FLAG_ASSEMBLY};
	return has_size || out->is_assembly;
}

struct frame_rule *go_program_c_rule(const struct go_program *program, uint64_t address)
{
	struct go_function function;
	uint32_t size, saved_frame_pointer;

	if (!program->processor || program->processor->elf_machine != processor_x86_64.elf_machine ||
	    !pclntab_find(&program->table, address, &function) || function.frame_sizes ||
	    !machine_code_call_target(program->elf, program->processor, address + 1, &(uint64_t){0}) ||
	    !machine_code_x86_frame(program->elf, function.start, &size, &saved_frame_pointer))
		return NULL;
	return frame_rule_for_x86_frame(size, saved_frame_pointer);
}

static bool has_frame(const struct pclntab *table, const struct go_function *function)
{
	uint32_t size;

	for (uint64_t offset = 0; offset < PROLOGUE_SIZE_MAX; offset++)
		if (pclntab_frame_size(table, function, function->start + offset, &size) && size)
			return true;
	return false;
}

static struct go_callee find_call(const struct go_program *program, const struct go_function *caller, uint64_t called)
{
	uint64_t after_call = 0;
	size_t count = machine_code_count_calls(program->elf, program->processor, caller->start, caller->end, called,
						&after_call);

	return (struct go_callee){.relation = count ? GO_CALLEE_CALLS_IT : GO_CALLEE_OTHER,
				  .address = count == 1 ? after_call - 1 : caller->start};
}

static struct go_callee find_callee(const struct go_program *program, uint64_t return_address, uint64_t inner_address)
{
	const struct pclntab *table = &program->table;
	struct go_function callee, inner = {0};
	uint64_t target;

	if (!program->processor ||
	    !machine_code_call_target(program->elf, program->processor, return_address, &target) ||
	    !pclntab_find(table, target, &callee) || callee.start != target)
		return (struct go_callee){.relation = GO_CALLEE_UNKNOWN};
	bool has_inner = inner_address && pclntab_find(table, inner_address, &inner);

	if (has_inner && inner.start == callee.start)
		return (struct go_callee){.relation = GO_CALLEE_SAME, .address = callee.start};
	if (!has_frame(table, &callee))
		return (struct go_callee){.relation = GO_CALLEE_UNKNOWN};
	if (!has_inner)
		return (struct go_callee){.relation = GO_CALLEE_OTHER, .address = callee.start};
	return find_call(program, &callee, inner.start);
}

struct go_callee go_program_callee(struct go_program *program, uint64_t return_address, uint64_t inner)
{
	uint64_t key[] = {return_address, inner};
	struct known_callee *known = map_slot(&program->callees, key);

	if (!known->is_known)
		*known = (struct known_callee){.callee = find_callee(program, return_address, inner), .is_known = true};
	return known->callee;
}

static struct go_callee find_enclosing_call(const struct go_program *program, uint64_t literal_address,
					    uint64_t called_address)
{
	const struct pclntab *table = &program->table;
	struct go_function literal, called, function;

	if (!program->processor || !pclntab_find(table, literal_address, &literal) ||
	    !pclntab_find(table, called_address, &called))
		return (struct go_callee){.relation = GO_CALLEE_UNKNOWN};
	function = literal;
	for (int count = 0; count < LITERALS_MAX && pclntab_find(table, function.start - 1, &function); count++)
		if (string_starts_with(literal.name, function.name) &&
		    string_starts_with(literal.name + strlen(function.name), ".func"))
			return find_call(program, &function, called.start);
	return (struct go_callee){.relation = GO_CALLEE_UNKNOWN};
}

bool go_program_enclosing_call(struct go_program *program, uint64_t literal, uint64_t called, uint64_t *out)
{
	uint64_t key[] = {literal, called};
	struct known_callee *known = map_slot(&program->enclosing_calls, key);

	if (!known->is_known)
		*known = (struct known_callee){.callee = find_enclosing_call(program, literal, called),
					       .is_known = true};
	*out = known->callee.address;
	return known->callee.relation == GO_CALLEE_CALLS_IT;
}

static bool find_name(struct code_file *file, void **state, uint64_t offset, struct code_name *out)
{
	const struct go_program *program = go_program_open(file, state);
	struct go_function function;
	uint64_t address;

	if (!program || !binary_address_of(file->binary, offset, &address) ||
	    !pclntab_find(&program->table, address, &function))
		return false;
	out->function_offset = offset - (address - function.start);
	if (file->finder->seeks_names) {
		out->function = bytes_of_string(function.name);
		pclntab_source_frames(&program->table, &function, address, &out->frames);
	}
	return true;
}

static void free_program(void *state)
{
	struct go_program *program = state;

	map_free(&program->callees);
	map_free(&program->enclosing_calls);
	free(program);
}

const struct symbolizer go_symbolizer = {.find = find_name, .free = free_program};
