#include "convert/resolve/sites.h"

#include "convert/resolve/demangle.h"
#include "convert/resolve/machine_code.h"
#include "convert/resolve/symbolizers.h"

#include <inttypes.h>

struct site_key {
	uint64_t module, file_offset;
};

struct site {
	struct frame_rule *rule;
	struct go_frame go_frame;
	bool has_rule, has_sought_go_frame, is_go;
	uint32_t location;
};

uint32_t sites_search(struct sites *sites, const struct process *process, uint64_t address)
{
	const struct range *mapping = range_map_find(&process->mappings, address);

	if (!mapping || !mapping->id)
		return SITE_UNMAPPED;
	bool is_generated = sites->pool->modules.items[mapping->id].key.kind == MODULE_GENERATED;
	struct site_key key = {mapping->id, is_generated ? 0 : address - mapping->start + mapping->offset};
	uint32_t site = intern(&sites->sites.keys, &key, sizeof(key));

	vector_slot(&sites->sites, site);
	return site;
}

static struct code_file *open_file(struct sites *sites, uint32_t id)
{
	struct code_file *file = vector_slot(&sites->files, id);
	struct pool *pool = sites->pool;
	struct module *module = &pool->modules.items[id];
	struct module_key key = module->key;

	if (file->finder)
		return file;
	*file = (struct code_file){.finder = &sites->naming->finder,
				   .kind = key.kind,
				   .path = pool_string(pool, key.path),
				   .build_id = pool_string(pool, key.build_id),
				   .attachment = pool_string(pool, key.attachment),
				   .problem = pool_string(pool, key.problem),
				   .is_on_host = key.is_on_host,
				   .generation = key.generation,
				   .inode = key.inode};
	if (key.kind == MODULE_BINARY) {
		file->binary = binary_open(file);
		module->build_id = file->binary ? pool_add_string(pool, binary_build_id(file->binary)) : key.build_id;
	}
	return file;
}

struct binary *sites_binary(struct sites *sites, uint32_t id)
{
	return open_file(sites, id)->binary;
}

/* Also gives the address that the binary's own tables use for the site. */
static struct binary *binary_of(struct sites *sites, uint32_t site, uint64_t *address)
{
	const struct site_key *key = intern_key(&sites->sites.keys, site);
	struct binary *binary = sites_binary(sites, key->module);

	return binary && binary_address_of(binary, key->file_offset, address) ? binary : NULL;
}

bool sites_is_in_binary(struct sites *sites, uint32_t site)
{
	return binary_of(sites, site, &(uint64_t){0}) != NULL;
}

static uint32_t module_of(const struct sites *sites, uint32_t site)
{
	return ((const struct site_key *)intern_key(&sites->sites.keys, site))->module;
}

bool sites_is_generated(const struct sites *sites, uint32_t site)
{
	return site != SITE_UNMAPPED && sites->pool->modules.items[module_of(sites, site)].key.kind == MODULE_GENERATED;
}

static struct go_program *go_program_of(struct sites *sites, uint32_t site, uint64_t *address)
{
	if (site == SITE_UNMAPPED || !binary_of(sites, site, address))
		return NULL;
	struct code_file *file = open_file(sites, module_of(sites, site));

	return go_program_open(file, symbolizers_state(file, &go_symbolizer));
}

/* Go's trampoline for signals, musl's and the one in arm64's vDSO have no call-frame information that restores the
 * interrupted registers. */
static struct frame_rule *find_rule(struct sites *sites, uint32_t site)
{
	const struct processor *processor = sites->naming->finder.processor;
	uint64_t address;
	struct binary *binary = binary_of(sites, site, &address);

	if (!binary)
		return NULL;
	if (machine_code_is_signal_return(binary_elf(binary), processor, address))
		return frame_rule_for_signal(processor);
	struct frame_rule *rule = binary_frame_rule(binary, address);
	const struct go_program *program = rule ? NULL : go_program_of(sites, site, &address);

	return program ? go_program_c_rule(program, address) : rule;
}

const struct frame_rule *sites_rule(struct sites *sites, uint32_t site)
{
	if (site == SITE_UNMAPPED)
		return NULL;
	struct site *known = &sites->sites.items[site];

	if (!known->has_rule) {
		known->has_rule = true;
		known->rule = find_rule(sites, site);
	}
	return known->rule;
}

bool sites_go_frame(struct sites *sites, uint32_t site, struct go_frame *out)
{
	if (site == SITE_UNMAPPED)
		return false;
	struct site *known = &sites->sites.items[site];
	uint64_t address;

	if (!known->has_sought_go_frame) {
		const struct go_program *program = go_program_of(sites, site, &address);

		known->has_sought_go_frame = true;
		known->is_go = program && go_program_frame(program, address, &known->go_frame) &&
			       !machine_code_is_signal_return(binary_elf(binary_of(sites, site, &address)),
							      sites->naming->finder.processor, address);
	}
	*out = known->go_frame;
	return known->is_go;
}

static bool is_in_module_of(struct sites *sites, const struct process *process, uint64_t address, uint32_t site)
{
	uint32_t other = sites_find(sites, process, address);

	return other != SITE_UNMAPPED && module_of(sites, other) == module_of(sites, site);
}

struct go_callee sites_go_callee(struct sites *sites, const struct process *process, uint64_t return_address,
				 uint64_t inner)
{
	uint32_t site = sites_find(sites, process, return_address - 1);
	uint64_t call;
	struct go_program *program = go_program_of(sites, site, &call);

	if (!program)
		return (struct go_callee){.relation = GO_CALLEE_UNKNOWN};
	uint64_t bias = return_address - 1 - call;
	struct go_callee callee =
		go_program_callee(program, call + 1, is_in_module_of(sites, process, inner, site) ? inner - bias : 0);

	callee.address += bias;
	return callee;
}

bool sites_go_enclosing_call(struct sites *sites, const struct process *process, uint64_t literal, uint64_t called,
			     uint64_t *out)
{
	uint32_t site = sites_find(sites, process, literal);
	uint64_t address = 0;
	struct go_program *program = go_program_of(sites, site, &address);
	uint64_t bias = literal - address;

	if (!program || !is_in_module_of(sites, process, called, site) ||
	    !go_program_enclosing_call(program, address, called - bias, out))
		return false;
	*out += bias;
	return true;
}

bool sites_arm64_frame_end(struct sites *sites, const struct process *process, uint64_t return_address, uint64_t inner,
			   uint64_t *out)
{
	uint32_t site = sites_find(sites, process, return_address - 1);
	uint64_t call, function;
	struct binary *binary = site == SITE_UNMAPPED ? NULL : binary_of(sites, site, &call);

	if (!binary || !is_in_module_of(sites, process, inner, site) ||
	    !machine_code_call_target(binary_elf(binary), &processor_arm64, call + 1, &function))
		return false;
	uint64_t called = return_address - 1 - call + function;

	/* A function that has call-frame information is not the one at `inner`: it has jumped there. */
	return called <= inner && !sites_rule(sites, sites_find(sites, process, called)) &&
	       machine_code_arm64_frame_end(binary_elf(binary), function, out);
}

uint32_t sites_demangle(struct sites *sites, uint32_t linkage_name)
{
	uint32_t *name = vector_slot(&sites->demangled, linkage_name);

	if (!*name) {
		AUTO_FREE char *plain = demangle(pool_string(sites->pool, linkage_name));

		*name = plain && *plain ? pool_add_string(sites->pool, plain) : linkage_name;
	}
	return *name;
}

static uint32_t source_file(struct sites *sites, const struct source_frame *frame)
{
	regmatch_t match;

	if (!frame->file)
		return 0;
	bool is_relative = *frame->file != '/' && frame->folder && *frame->folder &&
			   !string_starts_with(frame->file, frame->folder);
	AUTO_FREE char *path =
		is_relative ? string_format("%s/%s", frame->folder, frame->file) : string_copy(frame->file);
	bool has_prefix = sites->source_prefix && !regexec(sites->source_prefix, path, 1, &match, 0) && !match.rm_so;

	return pool_add_string(sites->pool, path + (has_prefix ? match.rm_eo : 0));
}

struct line sites_make_line(struct sites *sites, uint32_t module, uint64_t function_offset, struct bytes linkage_name,
			    const struct source_frame *frame)
{
	struct pool *pool = sites->pool;
	struct function function = {
		.module = module, .file = source_file(sites, frame), .start_line = frame->start_line};

	if (linkage_name.size) {
		function.linkage_name = pool_add_bytes(pool, linkage_name);
		function.name = sites_demangle(sites, function.linkage_name);
	} else {
		AUTO_FREE char *name = string_format("%s+0x%" PRIx64, pool_module_name(pool, module), function_offset);
		bool is_generated = pool->modules.items[module].key.kind == MODULE_GENERATED;

		function.name = pool_add_string(pool, is_generated ? pool_module_name(pool, module) : name);
	}
	return (struct line){frames_add_function(&pool->frames, function), frame->line};
}

uint32_t sites_plain_location(struct sites *sites, uint32_t module, uint64_t offset, struct bytes name)
{
	if (!sites->naming->finder.seeks_names)
		name.size = 0;
	struct line line = sites_make_line(sites, module, offset, name, &(struct source_frame){0});

	return frames_add_location(&sites->pool->frames, &(struct location){offset, module, name.size > 0, 1}, &line);
}

uint32_t sites_file_location(struct sites *sites, uint32_t module, uint64_t offset)
{
	struct code_file *file = open_file(sites, module);
	struct code_name name = symbolizers_find(file, offset);
	const struct source_frame *outer = vector_slot(&name.frames, name.frames.count - (name.frames.count > 0));
	AUTO_VECTOR VECTOR(struct line) lines = {0};

	sites->pool->modules.items[module].is_missing = file->is_missing;
	for (const struct source_frame *frame = name.frames.items; frame < outer && !sites->without_inlines; frame++)
		if (frame->function && *frame->function)
			vector_push(&lines, sites_make_line(sites, module, 0, bytes_of_string(frame->function), frame));
	vector_push(&lines, sites_make_line(sites, module, name.function_offset, name.function, outer));
	vector_free(&name.frames);
	return frames_add_location(&sites->pool->frames,
				   &(struct location){offset, module, name.function.size > 0, lines.count},
				   lines.items);
}

/* Code that its file does not name. */
struct unnamed_code {
	struct process *process;
	uint64_t address;
	int64_t time_ns;
	struct site_key site;
	bool has_file; /* though without a name for it */
};

static uint32_t generated_location(struct sites *sites, const struct unnamed_code *code, uint32_t name)
{
	return name ? sites_plain_location(sites, code->site.module, 0, pool_bytes(sites->pool, name)) : 0;
}

static uint32_t find_in_assemblies(struct sites *sites, const struct unnamed_code *code)
{
	struct image_query query = {code->process->pid, sites->pool->modules.items[code->site.module].key.path,
				    code->address, code->site.file_offset, &code->process->jit};

	return code->has_file
		       ? 0
		       : generated_location(sites, code, native_images_find(&sites->images, sites->naming, query));
}

static uint32_t find_in_jit_files(struct sites *sites, const struct unnamed_code *code)
{
	return code->has_file ? 0 : generated_location(sites, code, jit_find(&code->process->jit, code->address));
}

static uint32_t find_managed_method(struct sites *sites, const struct unnamed_code *code)
{
	const struct module *module = &sites->pool->modules.items[code->site.module];
	struct frame method = {code->address};
	uint32_t id = code->site.module;

	if (!module->methods ||
	    !module->methods->find(module->methods->context, code->process->pid, code->time_ns, &method,
				   &code->process->methods_until_ns) ||
	    !method.name)
		return 0;
	if (module->key.kind == MODULE_GENERATED && method.module)
		id = pool_add_module(sites->pool, (struct module_key){MODULE_GENERATED, method.module});
	return sites_plain_location(sites, id, code->site.file_offset, pool_bytes(sites->pool, method.name));
}

/* A runtime names its code by process, address and time, and not by file. Each of these gives a location, or 0. */
static uint32_t (*const runtime_symbolizers[])(struct sites *sites, const struct unnamed_code *code) = {
	find_in_assemblies, find_in_jit_files, find_managed_method};

uint32_t sites_location(struct sites *sites, struct process *process, uint32_t site, uint64_t address, int64_t time_ns)
{
	struct unnamed_code code = {process, address, time_ns,
				    *(const struct site_key *)intern_key(&sites->sites.keys, site)};
	uint32_t *in_file = &sites->sites.items[site].location, found = 0;

	*in_file = *in_file ?: sites_file_location(sites, code.site.module, code.site.file_offset);
	if (frames_location(&sites->pool->frames, *in_file)->is_named)
		return *in_file;
	code.has_file =
		sites_is_in_binary(sites, site) || open_file(sites, code.site.module)->kind == MODULE_WINDOWS_IMAGE;
	for (size_t index = 0; !found && index < ARRAY_LENGTH(runtime_symbolizers); index++)
		found = runtime_symbolizers[index](sites, &code);
	return found ?: *in_file;
}

void sites_free(struct sites *sites)
{
	vector_for_each(site, &sites->sites)
		free(site->rule);
	vector_for_each(file, &sites->files) {
		symbolizers_free(file);
		binary_free(file->binary);
	}
	map_free(&sites->sites);
	vector_free(&sites->files);
	vector_free(&sites->demangled);
	native_images_free(&sites->images);
}
