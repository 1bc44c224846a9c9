#include "convert/resolve/doubtful_mappings.h"

#include "convert/resolve/elf/elf_file.h"

typedef VECTOR(const char *) name_vector;

/* Adds the names that the module's dynamic section has under this tag. They last as long as the sites. */
static void list_dynamic_names(struct sites *sites, uint32_t module, int64_t tag, name_vector *out)
{
	struct binary *binary = sites_binary(sites, module);
	Elf_Scn *section = binary ? elf_file_section(binary_elf(binary), ".dynamic") : NULL;
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Shdr header;
	GElf_Dyn entry;

	if (!data || !gelf_getshdr(section, &header))
		return;
	for (int index = 0; gelf_getdyn(data, index, &entry) && entry.d_tag != DT_NULL; index++) {
		const char *name =
			entry.d_tag == tag ? elf_strptr(binary_elf(binary), header.sh_link, entry.d_un.d_val) : NULL;

		if (name)
			vector_push(out, name);
	}
}

/* A file such as libz.so.1.2.13 is needed as libz.so.1, which is its soname. */
static bool is_needed_as(struct sites *sites, uint32_t module, const char *needed)
{
	const char *file = pool_module_name(sites->pool, module);
	AUTO_VECTOR name_vector sonames = {0};

	if (!strcmp(file, basename(needed)))
		return true;
	/* Only a likely file is opened, since opening one may mean a search and a warning. */
	if (!strncmp(file, needed, strcspn(needed, ".-")))
		list_dynamic_names(sites, module, DT_SONAME, &sonames);
	return sonames.count && !strcmp(sonames.items[0], needed);
}

static bool contains(const id_vector *ids, uint32_t wanted)
{
	vector_for_each(id, ids)
		if (*id == wanted)
			return true;
	return false;
}

/* Whether the module is the program, or a library that the program needs, directly or through others. */
static bool is_linked(struct sites *sites, const struct process *process, uint32_t module)
{
	AUTO_VECTOR id_vector linked = {0};

	vector_for_each(mapping, &process->mappings)
		if (sites->pool->modules.items[mapping->id].key.path == process->executable &&
		    !contains(&linked, mapping->id))
			vector_push(&linked, mapping->id);
	for (size_t next = 0; next < linked.count && !contains(&linked, module); next++) {
		AUTO_VECTOR name_vector needed = {0};

		list_dynamic_names(sites, linked.items[next], DT_NEEDED, &needed);
		vector_for_each(name, &needed)
			vector_for_each(mapping, &process->mappings)
				if (!contains(&linked, mapping->id) && is_needed_as(sites, mapping->id, *name))
					vector_push(&linked, mapping->id);
	}
	return contains(&linked, module);
}

bool doubtful_mappings_is_permanent(struct doubtful_mappings *doubtful, struct sites *sites,
				    const struct process *process, uint32_t module)
{
	struct module_key key = sites->pool->modules.items[module].key;
	uint32_t pair[] = {process->executable, module};

	if (key.kind == MODULE_GENERATED || !strcmp(pool_string(sites->pool, key.path), "[vdso]"))
		return true;
	if (!process->executable)
		return false;
	uint32_t id = intern(&doubtful->is_linked.keys, pair, sizeof(pair));

	if (id == doubtful->is_linked.count)
		vector_push(&doubtful->is_linked, is_linked(sites, process, module));
	return doubtful->is_linked.items[id];
}

void doubtful_mappings_replace(struct doubtful_mappings *doubtful, struct sites *sites, struct process *process)
{
	struct module_key stand_in = {.kind = MODULE_GENERATED,
				      .path = pool_add_string(sites->pool, UNKNOWN_CODE_NAME)};

	doubtful->module = pool_add_module(sites->pool, stand_in);
	vector_for_each(mapping, &process->mappings) {
		if (mapping->is_unconfirmed && mapping->id &&
		    !doubtful_mappings_is_permanent(doubtful, sites, process, mapping->id))
			mapping->id = doubtful->module;
		mapping->is_unconfirmed = false;
	}
	process->has_unconfirmed_mappings = false;
}

bool doubtful_mappings_cover(const struct doubtful_mappings *doubtful, const struct process *process, uint64_t address)
{
	const struct range *mapping = doubtful->module ? range_map_find(&process->mappings, address) : NULL;

	return mapping && mapping->id == doubtful->module;
}

void doubtful_mappings_free(struct doubtful_mappings *doubtful)
{
	map_free(&doubtful->is_linked);
}
