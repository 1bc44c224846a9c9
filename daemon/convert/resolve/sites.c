#include "convert/resolve/sites.h"

#include "convert/resolve/pdb_search.h"
#include "convert/resolve/windows_names.h"

#include <inttypes.h>
#include <libiberty/demangle.h>

struct site_key {
	uint64_t module, file_offset;
};

struct site {
	struct frame_rule *rule;
	bool has_rule;
	uint32_t location;
};

struct opened_module {
	struct binary *binary;
	struct pdb *pdb;
	bool was_tried;
};

uint32_t sites_search(struct sites *sites, const struct process *process, uint64_t address)
{
	const struct range *mapping = range_map_find(&process->mappings, address);

	if (!mapping || !mapping->id)
		return SITE_UNMAPPED;
	bool is_generated = sites->trace->modules.items[mapping->id].key.kind == MODULE_GENERATED;
	struct site_key key = {mapping->id, is_generated ? 0 : address - mapping->start + mapping->offset};
	uint32_t site = intern(&sites->keys, &key, sizeof(key));

	vector_slot(&sites->sites, site);
	return site;
}

static struct opened_module *open_module(struct sites *sites, uint32_t id)
{
	struct opened_module *module = vector_slot(&sites->modules, id);
	enum module_kind kind = sites->trace->modules.items[id].key.kind;

	if (!module->was_tried && kind == MODULE_BINARY)
		module->binary = binary_open(sites->trace, id, !sites->options.without_symbols);
	if (!module->was_tried && kind == MODULE_WINDOWS_IMAGE && !sites->options.without_symbols)
		module->pdb = pdb_search(sites->trace, id);
	module->was_tried = true;
	return module;
}

struct binary *sites_binary(struct sites *sites, uint32_t id)
{
	return open_module(sites, id)->binary;
}

/* Also gives the address that the binary's own tables use for the site. */
static struct binary *binary_of(struct sites *sites, uint32_t site, uint64_t *address)
{
	const struct site_key *key = intern_key(&sites->keys, site);
	struct binary *binary = sites_binary(sites, key->module);

	return binary && binary_address_of(binary, key->file_offset, address) ? binary : NULL;
}

bool sites_is_in_binary(struct sites *sites, uint32_t site)
{
	return binary_of(sites, site, &(uint64_t){0}) != NULL;
}

const struct frame_rule *sites_rule(struct sites *sites, uint32_t site)
{
	if (site == SITE_UNMAPPED)
		return NULL;
	struct site *known = &sites->sites.items[site];
	uint64_t address;

	if (!known->has_rule) {
		struct binary *binary = binary_of(sites, site, &address);

		known->has_rule = true;
		known->rule = binary ? binary_frame_rule(binary, address) : NULL;
	}
	return known->rule;
}

uint32_t sites_demangle(struct sites *sites, uint32_t linkage_name)
{
	uint32_t *name = vector_slot(&sites->demangled, linkage_name);

	if (!*name) {
		const char *text = trace_string(sites->trace, linkage_name);
		AUTO_FREE char *plain = *text == '_'   ? cplus_demangle(text, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI)
					: *text == '?' ? windows_name_demangle(text)
						       : NULL;

		*name = plain && *plain ? trace_add_string(sites->trace, plain) : linkage_name;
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
	bool has_prefix = sites->options.source_prefix && !regexec(sites->options.source_prefix, path, 1, &match, 0) &&
			  !match.rm_so;

	return trace_add_string(sites->trace, path + (has_prefix ? match.rm_eo : 0));
}

struct line sites_make_line(struct sites *sites, uint32_t module, uint64_t function_offset, struct bytes linkage_name,
			    const struct source_frame *frame)
{
	struct trace *trace = sites->trace;
	struct function function = {
		.module = module, .file = source_file(sites, frame), .start_line = frame->start_line};

	if (linkage_name.size) {
		function.linkage_name = trace_add_bytes(trace, linkage_name);
		function.name = sites_demangle(sites, function.linkage_name);
	} else {
		AUTO_FREE char *name =
			string_format("%s+0x%" PRIx64, trace_module_name(trace, module), function_offset);
		bool is_generated = trace->modules.items[module].key.kind == MODULE_GENERATED;

		function.name = trace_add_string(trace, is_generated ? trace_module_name(trace, module) : name);
	}
	return (struct line){frames_add_function(&trace->frames, function), frame->line};
}

uint32_t sites_plain_location(struct sites *sites, uint32_t module, uint64_t offset, struct bytes name)
{
	if (sites->options.without_symbols)
		name.size = 0;
	struct line line = sites_make_line(sites, module, offset, name, &(struct source_frame){0});

	return frames_add_location(&sites->trace->frames, &(struct location){offset, module, name.size > 0, 1}, &line);
}

uint32_t sites_image_location(struct sites *sites, uint32_t module, uint64_t offset)
{
	struct pdb *pdb = open_module(sites, module)->pdb;

	return sites_plain_location(sites, module, offset,
				    bytes_of_string((pdb ? pdb_function(pdb, offset) : NULL) ?: ""));
}

uint32_t sites_method_location(struct sites *sites, struct process *process, uint32_t location, uint64_t address,
			       int64_t time_ns)
{
	struct trace *trace = sites->trace;
	struct location place = *frames_location(&trace->frames, location);
	const struct module *module = &trace->modules.items[place.module];
	struct given_frame method = {address};

	if (place.is_named || !module->methods ||
	    !module->methods->find(module->methods->context, process->pid, time_ns, &method,
				   &process->methods_until_ns) ||
	    !method.name)
		return location;
	if (module->key.kind == MODULE_GENERATED && method.module)
		place.module = trace_add_module(trace, (struct module_key){MODULE_GENERATED, method.module});
	return sites_plain_location(sites, place.module, place.file_offset, trace_bytes(trace, method.name));
}

/* Then DWARF has the whole name, and knows which of several merged functions it is. For C the symbol table is better:
 * it says malloc where DWARF says __GI___libc_malloc. */
static bool is_mangled(const char *name)
{
	return name && (string_starts_with(name, "_Z") || string_starts_with(name, "_R"));
}

static uint32_t locate_in_binary(struct sites *sites, struct site_key key, struct binary *binary, uint64_t address)
{
	const struct symbol *symbol = sites->options.without_symbols ? NULL : binary_symbol(binary, address);
	AUTO_VECTOR source_frame_vector frames = {0};
	AUTO_VECTOR VECTOR(struct line) lines = {0};

	if (!sites->options.without_symbols)
		binary_source_frames(binary, address, &frames);
	struct source_frame *outer = vector_slot(&frames, frames.count - (frames.count > 0));
	struct bytes name =
		symbol_without_version(symbol && !is_mangled(outer->function) ? symbol->name : outer->function);
	uint64_t function_offset = name.size ? 0 : key.file_offset - (address - binary_function_start(binary, address));

	if (!outer->file && symbol && symbol->file && *symbol->file)
		*outer = (struct source_frame){.file = symbol->file};
	for (const struct source_frame *frame = frames.items; frame < outer && !sites->options.without_inlines; frame++)
		if (frame->function && *frame->function)
			vector_push(&lines,
				    sites_make_line(sites, key.module, 0, bytes_of_string(frame->function), frame));
	vector_push(&lines, sites_make_line(sites, key.module, function_offset, name, outer));
	return frames_add_location(&sites->trace->frames,
				   &(struct location){key.file_offset, key.module, name.size > 0, lines.count},
				   lines.items);
}

uint32_t sites_location(struct sites *sites, const struct process *process, uint32_t site, uint64_t address)
{
	const struct site_key *key = intern_key(&sites->keys, site);
	struct site *known = &sites->sites.items[site];

	if (sites->trace->modules.items[key->module].key.kind == MODULE_WINDOWS_IMAGE)
		return known->location = known->location ?: sites_image_location(sites, key->module, key->file_offset);
	uint32_t generated_name = jit_find(&process->jit, address);
	struct binary *binary = binary_of(sites, site, &address);

	if (!binary && sites->trace->recording.is_one)
		generated_name =
			native_images_find(&sites->images, sites->trace,
					   (struct image_query){process->pid,
								sites->trace->modules.items[key->module].key.path,
								address, key->file_offset, &process->jit})
				?: generated_name;
	if (generated_name && !binary)
		return sites_plain_location(sites, key->module, 0, trace_bytes(sites->trace, generated_name));
	if (!known->location)
		known->location =
			binary ? locate_in_binary(sites, *key, binary, address)
			       : sites_plain_location(sites, key->module, key->file_offset, (struct bytes){0});
	return known->location;
}

void sites_free(struct sites *sites)
{
	vector_for_each(site, &sites->sites)
		free(site->rule);
	vector_for_each(module, &sites->modules) {
		binary_free(module->binary);
		pdb_free(module->pdb);
	}
	intern_table_free(&sites->keys);
	vector_free(&sites->sites);
	vector_free(&sites->modules);
	vector_free(&sites->demangled);
	native_images_free(&sites->images);
}
