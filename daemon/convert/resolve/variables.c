#include "convert/resolve/variables.h"

/* A module's data lies nearer to its code than this. It spares opening files for pointers into the heap or a stack. */
#define DISTANCE_MAX (4ULL << 30)

static uint32_t find_near(struct sites *sites, const struct range *code, uint64_t address)
{
	bool is_near = address - code->start < DISTANCE_MAX || code->start - address < DISTANCE_MAX;
	const struct module_key *key = &sites->pool->modules.items[code->id].key;
	struct binary *binary = is_near && (key->attachment || key->is_on_host) ? sites_binary(sites, code->id) : NULL;
	uint64_t bias;

	if (!binary || !elf_file_load_bias(binary_elf(binary), code->start, code->offset, &bias) ||
	    !elf_file_loads(binary_elf(binary), address - bias))
		return 0;
	const struct symbol *symbol = symbols_find(&binary_symbols(binary)->variables, address - bias);

	if (!symbol)
		return 0;
	uint32_t name = sites_demangle(sites, pool_add_bytes(sites->pool, symbol_without_version(symbol->name)));
	AUTO_FREE char *inside = string_format("%s+0x%llx", pool_string(sites->pool, name),
					       (unsigned long long)(address - bias - symbol->start));

	return address - bias == symbol->start ? name : pool_add_string(sites->pool, inside);
}

/* Only code's mappings are known. Data comes after its module's code or, when it is read-only, perhaps before. */
uint32_t variables_name(struct variables *variables, struct sites *sites, const struct process *process,
			uint64_t address)
{
	struct recent_pointer *recent = &variables->recent[(address * 0x9E3779B97F4A7C15ULL >> 40) % RECENT_POINTERS];

	if (!sites->naming->finder.seeks_names)
		return 0;
	if (recent->generation == process->generation && recent->address == address)
		return recent->name;
	size_t after = vector_count_up_to(&process->mappings, start, address);
	uint32_t name = after ? find_near(sites, &process->mappings.items[after - 1], address) : 0;

	if (!name && after < process->mappings.count)
		name = find_near(sites, &process->mappings.items[after], address);
	*recent = (struct recent_pointer){process->generation, address, name};
	return name;
}
