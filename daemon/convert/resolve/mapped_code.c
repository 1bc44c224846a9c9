#include "convert/resolve/mapped_code.h"

#include "convert/resolve/elf/embedded_files.h"

#include <fnmatch.h>
#include <sys/param.h>

enum { PAGE_SIZE_MIN = 4096 };

struct mapper {
	struct sites *sites;
	struct doubtful_mappings *doubtful;
	const struct process *process;
	range_map moved; /* the code of files that the new mapping holds */
};

static struct module_key key_of(const struct mapper *mapper, uint32_t module)
{
	return mapper->sites->pool->modules.items[module].key;
}

static bool is_program(const struct mapper *mapper, uint32_t module)
{
	return key_of(mapper, module).kind == MODULE_BINARY &&
	       key_of(mapper, module).path == mapper->process->executable;
}

static bool is_shared_memory(const char *path)
{
	return !fnmatch("@(/memfd:*|/anon_hugepage|/SYSV*|*/libhugetlbfs.tmp.*)", path, FNM_EXTMATCH);
}

/* Reading every file that is mapped would be slow, so those that are named as libraries are taken to be. */
static void identify_file(const struct mapper *mapper, struct process_change *change)
{
	struct pool *pool = mapper->sites->pool;
	struct module_key key = key_of(mapper, change->module);
	const char *path = pool_string(pool, key.path);
	bool may_be_archive = change->file_offset && fnmatch("*.so?(.[0-9]*)", path, FNM_EXTMATCH);
	uint64_t start;

	if (key.kind != MODULE_BINARY || is_program(mapper, change->module) ||
	    !((may_be_archive && mapper->process->executable) || is_shared_memory(path)))
		return;
	struct bytes content = binary_read(&(struct code_file){.finder = &mapper->sites->naming->finder,
							       .path = path,
							       .build_id = pool_string(pool, key.build_id),
							       .attachment = pool_string(pool, key.attachment),
							       .is_on_host = key.is_on_host,
							       .generation = key.generation,
							       .inode = key.inode});

	if (bytes_start_with(content, ELFMAG))
		return;
	AUTO_FREE char *member = embedded_file_at(content, change->file_offset, &start);

	if (member) {
		AUTO_FREE char *member_path = string_format("%s" EMBEDDED_FILE_SEPARATOR "%s", path, member);

		key.path = pool_add_string(pool, member_path);
		change->file_offset -= start;
	} else if (is_shared_memory(path)) {
		key = (struct module_key){.kind = MODULE_GENERATED, .path = pool_add_string(pool, "[jit]")};
	}
	change->module = pool_add_module(pool, key);
}

static bool is_permanent_file(struct mapper *mapper, uint32_t module)
{
	return key_of(mapper, module).kind == MODULE_BINARY &&
	       doubtful_mappings_is_permanent(mapper->doubtful, mapper->sites, mapper->process, module);
}

static void add_moved(struct mapper *mapper, struct range memory, struct range code)
{
	uint64_t start = MAX(memory.start, code.start), end = MIN(memory.end, code.end);

	if (start < end && is_permanent_file(mapper, code.id))
		vector_push(&mapper->moved, {start, end, code.offset + (start - code.start), .id = code.id});
}

/* The pages of a segment, as they are mapped if the file is loaded with this bias. */
static struct range pages_of(const GElf_Phdr *segment, uint64_t bias, uint32_t module)
{
	uint64_t lead = segment->p_vaddr % PAGE_SIZE_MIN, start = bias + segment->p_vaddr - lead;

	return (struct range){start, start + roundup(lead + segment->p_filesz, PAGE_SIZE_MIN), segment->p_offset - lead,
			      .id = module};
}

/* Of the segments that could be in a mapping, this takes the first. */
static bool find_bias(Elf *elf, const struct range *mapping, uint64_t *out)
{
	GElf_Phdr segment;

	for (int index = 0; gelf_getphdr(elf, index, &segment); index++) {
		struct range pages = pages_of(&segment, 0, 0);

		if (segment.p_type == PT_LOAD && mapping->offset >= pages.offset &&
		    mapping->offset + (mapping->end - mapping->start) <= pages.offset + (pages.end - pages.start)) {
			*out = mapping->start - (pages.start + (mapping->offset - pages.offset));
			return true;
		}
	}
	return false;
}

/* Code that was moved before the source began is known only by another part of its file that is still mapped. */
static void add_moved_beside(struct mapper *mapper, struct range memory, const struct range *part)
{
	bool is_touching = part->end == memory.start || part->start == memory.end;

	if (key_of(mapper, part->id).kind != MODULE_BINARY || !(is_touching || is_program(mapper, part->id)))
		return;
	struct binary *binary = sites_binary(mapper->sites, part->id);
	GElf_Phdr segment;
	uint64_t bias;

	if (!binary || !find_bias(binary_elf(binary), part, &bias))
		return;
	for (int index = 0; gelf_getphdr(binary_elf(binary), index, &segment); index++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			add_moved(mapper, memory, pages_of(&segment, bias, part->id));
}

/* A copy of a program's first segment starts as an ELF file does, so shared memory counts whatever it holds. */
static bool is_memory(const struct mapper *mapper, uint32_t module)
{
	struct module_key key = key_of(mapper, module);

	return key.kind == MODULE_GENERATED || is_shared_memory(pool_string(mapper->sites->pool, key.path));
}

static void find_replaced_code(struct mapper *mapper, struct range new)
{
	const range_map *mappings = &mapper->process->mappings;

	if (!is_memory(mapper, new.id))
		return;
	for (size_t index = vector_count_up_to(mappings, end, new.start);
	     index < mappings->count && mappings->items[index].start < new.end; index++)
		if (!mappings->items[index].is_unconfirmed)
			add_moved(mapper, new, mappings->items[index]);
}

/* Mappings that are listed all at once come in order of address. So either of two neighbours may come second. */
static void find_code_moved_earlier(struct mapper *mapper, struct range new)
{
	const range_map *mappings = &mapper->process->mappings;
	size_t count = vector_count_up_to(mappings, end, new.start);

	if (!count)
		return;
	const struct range *below = &mappings->items[count - 1];

	if (is_memory(mapper, new.id))
		add_moved_beside(mapper, new, below);
	else if (is_memory(mapper, below->id))
		add_moved_beside(mapper, *below, &new);
}

void mapped_code_apply(struct processes *processes, struct sites *sites, struct doubtful_mappings *doubtful,
		       struct process_change change)
{
	struct mapper mapper = {.sites = sites, .doubtful = doubtful, .process = processes_find(processes, change.pid)};

	identify_file(&mapper, &change);
	struct range new = {
		.start = change.start, .end = change.end, .offset = change.file_offset, .id = change.module};

	find_replaced_code(&mapper, new);
	processes_apply(processes, &change);
	if (!mapper.moved.count && mapper.process->image_ns == TIME_BEFORE_ALL)
		find_code_moved_earlier(&mapper, new);
	vector_for_each(code, &mapper.moved) {
		change.start = code->start;
		change.end = code->end;
		change.file_offset = code->offset;
		change.module = code->id;
		processes_apply(processes, &change);
	}
	vector_free(&mapper.moved);
}
