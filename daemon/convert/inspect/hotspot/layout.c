#include "convert/inspect/hotspot/layout.h"

#include "base/text.h"
#include "convert/resolve/elf/elf_file.h"

#include <inttypes.h>

enum { TABLE_ENTRIES_MAX = 10000, NAME_SIZE = 96, ABSENT = -1 };

#define MEMBER(name) offsetof(struct jvm_layout, name)

/* A type stands for its size. Where a name has changed, both have a row. */
static const struct wanted {
	const char *name;
	size_t member;
	uint64_t first_release, last_release; /* that need it; 0 for no bound */
} wanted[] = {
	{"Abstract_VM_Version::_vm_major_version", MEMBER(release_variable)},
	{"CodeCache::_heaps", MEMBER(heaps)},
	{"CodeCache::_low_bound", MEMBER(code_low)},
	{"CodeCache::_high_bound", MEMBER(code_high)},
	{"AbstractInterpreter::_code", MEMBER(interpreter)},
	{"StubRoutines::_call_stub_return_address", MEMBER(entry_return)},
	{"ThreadsSMRSupport::_java_thread_list", MEMBER(thread_list)},
	{"GrowableArrayBase::_len", MEMBER(array_length)},
	{"GrowableArray<int>::_data", MEMBER(array_items)},
	{"VirtualSpace::_low", MEMBER(space_low)},
	{"VirtualSpace::_high", MEMBER(space_high)},
	{"CodeHeap::_memory", MEMBER(heap_memory)},
	{"CodeHeap::_segmap", MEMBER(heap_map)},
	{"CodeHeap::_log2_segment_size", MEMBER(heap_shift)},
	{"HeapBlock::Header::_used", MEMBER(block_is_used)},
	{"HeapBlock", MEMBER(block_size)},
	{"StubQueue::_stub_buffer", MEMBER(queue_start)},
	{"StubQueue::_buffer_limit", MEMBER(queue_size)},
	{"CodeBlob::_name", MEMBER(blob_name)},
	{"CodeBlob::_size", MEMBER(blob_size)},
	{"CodeBlob::_frame_size", MEMBER(blob_frame_words)},
	{"CodeBlob::_frame_complete_offset", MEMBER(blob_frame_complete)},
	{"CodeBlob::_code_begin", MEMBER(blob_code)},
	{"CodeBlob::_code_offset", MEMBER(blob_code)},
	{"CodeBlob::_mutable_data", MEMBER(blob_data), .first_release = 25},
	{"CodeBlob::_relocation_size", MEMBER(blob_relocations), .first_release = 25},
	{"CompiledMethod::_method", MEMBER(compiled_method)},
	{"nmethod::_method", MEMBER(compiled_method)},
	{"CompiledMethod::_scopes_data_begin", MEMBER(compiled_scopes)},
	{"nmethod::_scopes_data_offset", MEMBER(compiled_scopes)},
	{"CompiledMethod::_deopt_handler_begin", MEMBER(compiled_deoptimizer)},
	{"nmethod::_deopt_handler_offset", MEMBER(compiled_deoptimizer)},
	{"CompiledMethod::_deopt_mh_handler_begin", MEMBER(compiled_handle_deoptimizer)},
	{"nmethod::_deopt_mh_handler_offset", MEMBER(compiled_handle_deoptimizer)},
	{"nmethod::_compile_id", MEMBER(compiled_id)},
	{"nmethod::_stub_offset", MEMBER(compiled_stubs)},
	{"nmethod::_orig_pc_offset", MEMBER(compiled_original_return)},
	{"nmethod::_scopes_pcs_offset", MEMBER(compiled_places)},
	{"nmethod::_metadata_offset", MEMBER(compiled_metadata), .last_release = 21},
	{"nmethod::_dependencies_offset", MEMBER(compiled_dependencies), .last_release = 21},
	{"nmethod::_immutable_data", MEMBER(compiled_constant_data), .first_release = 25},
	{"PcDesc::_pc_offset", MEMBER(place_offset)},
	{"PcDesc::_scope_decode_offset", MEMBER(place_scope)},
	{"PcDesc", MEMBER(place_size)},
	{"Method::_constMethod", MEMBER(method_body)},
	{"ConstMethod::_constants", MEMBER(body_pool)},
	{"ConstMethod::_flags", MEMBER(body_flags)},
	{"ConstMethod::_flags._flags", MEMBER(body_flags)},
	{"ConstMethod::_code_size", MEMBER(body_code_size)},
	{"ConstMethod::_name_index", MEMBER(body_name)},
	{"ConstMethod", MEMBER(body_size)},
	{"ConstMethod::_has_linenumber_table", MEMBER(has_lines)},
	{"ConstMethodFlags::_misc_has_linenumber_table", MEMBER(has_lines)},
	{"ConstantPool::_pool_holder", MEMBER(pool_class)},
	{"ConstantPool::_source_file_name_index", MEMBER(pool_source)},
	{"ConstantPool::_length", MEMBER(pool_length)},
	{"ConstantPool", MEMBER(pool_size)},
	{"Klass::_name", MEMBER(class_name)},
	{"InstanceKlass::_constants", MEMBER(class_pool)},
	{"Symbol::_length", MEMBER(symbol_length)},
	{"Symbol::_body", MEMBER(symbol_text)},
	{"ThreadsList::_length", MEMBER(list_length)},
	{"ThreadsList::_threads", MEMBER(list_threads)},
	{"JavaThread::_anchor", MEMBER(thread_anchor)},
	{"JavaThread::_stack_base", MEMBER(thread_stack_end)},
	{"Thread::_stack_base", MEMBER(thread_stack_end)},
	{"JavaFrameAnchor::_last_Java_sp", MEMBER(anchor_stack)},
	{"JavaFrameAnchor::_last_Java_pc", MEMBER(anchor_code)},
};

struct reader {
	struct jvm_layout *layout;
	struct jvm_memory *memory;
	Elf *elf;
	uint64_t bias;
	bool lacks_variables; /* of those that HotSpot exports */
};

static uint64_t *member_of(struct jvm_layout *layout, const struct wanted *row)
{
	return (uint64_t *)((char *)layout + row->member);
}

/* The value of the variable gHotSpotVM<prefix><suffix>. */
static uint64_t read_exported(struct reader *reader, const char *prefix, const char *suffix)
{
	AUTO_FREE char *name = string_format("gHotSpotVM%s%s", prefix, suffix);
	Elf_Scn *section = elf_file_section(reader->elf, ".dynsym");
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Shdr header;
	GElf_Sym symbol;

	for (int index = 0; data && gelf_getshdr(section, &header) && gelf_getsym(data, index, &symbol); index++)
		if (!strcmp(elf_strptr(reader->elf, header.sh_link, symbol.st_name) ?: "", name))
			return jvm_word(reader->memory, reader->bias + symbol.st_value);
	reader->lacks_variables = true;
	return 0;
}

static void take_value(struct reader *reader, const char *name, uint64_t value)
{
	for (size_t index = 0; index < ARRAY_LENGTH(wanted); index++)
		if (!strcmp(wanted[index].name, name))
			*member_of(reader->layout, &wanted[index]) = value;
}

static void read_members(struct reader *reader)
{
	struct jvm_memory *memory = reader->memory;
	const char *prefix = "StructEntry";
	uint64_t entry = read_exported(reader, "Struct", "s"), stride = read_exported(reader, prefix, "ArrayStride");
	uint64_t type_at = read_exported(reader, prefix, "TypeNameOffset");
	uint64_t name_at = read_exported(reader, prefix, "FieldNameOffset");
	uint64_t is_static_at = read_exported(reader, prefix, "IsStaticOffset");
	uint64_t offset_at = read_exported(reader, prefix, "OffsetOffset");
	uint64_t address_at = read_exported(reader, prefix, "AddressOffset");
	char type[NAME_SIZE], member[NAME_SIZE];

	for (int count = 0; count < TABLE_ENTRIES_MAX && jvm_word(memory, entry + type_at); count++, entry += stride) {
		jvm_string(memory, jvm_word(memory, entry + type_at), type, sizeof(type));
		jvm_string(memory, jvm_word(memory, entry + name_at), member, sizeof(member));
		AUTO_FREE char *name = string_format("%s::%s", type, member);
		uint64_t value_at = jvm_u32(memory, entry + is_static_at) ? address_at : offset_at;

		take_value(reader, name, jvm_word(memory, entry + value_at));
	}
}

/* For the tables whose entries are a name and a number. */
static void read_numbers(struct reader *reader, const char *table, const char *name_offset, const char *value_offset)
{
	struct jvm_memory *memory = reader->memory;
	uint64_t entry = read_exported(reader, table, "s"), stride = read_exported(reader, table, "EntryArrayStride");
	uint64_t name_at = read_exported(reader, table, name_offset);
	uint64_t value_at = read_exported(reader, table, value_offset);
	char name[NAME_SIZE];

	for (int count = 0; count < TABLE_ENTRIES_MAX && jvm_word(memory, entry + name_at); count++, entry += stride) {
		jvm_string(memory, jvm_word(memory, entry + name_at), name, sizeof(name));
		take_value(reader, name, jvm_u32(memory, entry + value_at));
	}
}

static struct error *not_started(void)
{
	return error_of_kind(ERROR_WRONG_STATE, "its JVM has not started");
}

static struct error *check(struct jvm_layout *layout, struct jvm_memory *memory)
{
	uint64_t release = layout->release = jvm_u32(memory, layout->release_variable);

	/* The tables are filled in when the library's constructors run, and the release when the JVM is created. */
	if (!release)
		return not_started();
	if (release != 17 && release != 21 && release != 25)
		return error_new("it is Java %" PRIu64 ", and only 17, 21 and 25 are known", release);
	for (const struct wanted *row = wanted; row < wanted + ARRAY_LENGTH(wanted); row++)
		if (release >= row->first_release && release <= (row->last_release ?: release) &&
		    *member_of(layout, row) == (uint64_t)ABSENT)
			return error_new("its build of Java %" PRIu64 " does not describe %s", release, row->name);
	return jvm_word(memory, layout->code_low) ? NULL : not_started();
}

struct error *jvm_layout_read(struct jvm_layout *out, struct jvm_memory *memory, int library, uint64_t start,
			      uint64_t file_offset)
{
	elf_version(EV_CURRENT);
	CLEANUP(elf_file_close) Elf *elf = elf_begin(library, ELF_C_READ_MMAP, NULL);
	struct reader reader = {.layout = out, .memory = memory, .elf = elf};
	GElf_Ehdr header;

	if (!elf || !gelf_getehdr(elf, &header) || !elf_file_load_bias(elf, start, file_offset, &reader.bias))
		return error_new("its libjvm.so is not a library that can be read");
	if (header.e_machine != EM_X86_64)
		return error_new("they are read only on x86-64");
	memset(out, ABSENT, sizeof(*out));
	read_members(&reader);
	read_numbers(&reader, "Type", "EntryTypeNameOffset", "EntrySizeOffset");
	read_numbers(&reader, "IntConstant", "EntryNameOffset", "EntryValueOffset");
	if (reader.lacks_variables)
		return error_new("its libjvm.so does not have HotSpot's tables for debuggers");
	return check(out, memory);
}
