#include "convert/resolve/kernel.h"

#include "convert/resolve/elf/host_files.h"
#include "convert/resolve/kallsyms.h"
#include "convert/resolve/processes.h"

#include <elf.h>

/* kallsyms gives no sizes, so a module's last function would otherwise reach to the next module. */
enum { FUNCTION_SIZE_MAX = 128 * 1024 };

struct kernel_listing {
	int64_t since_ns;
	struct kallsyms symbols;
};

/* The address is 0 if there is none. */
struct kernel_symbol {
	uint64_t address;
	struct kallsyms_line line;
};

void kernel_add_code(struct kernel *kernel, const struct process_change *change)
{
	if (change->kind == PROCESS_KERNEL_MAP) {
		kernel->generation += mappings_add(&kernel->mapped, change);
		return;
	}
	range_map_insert(&kernel->added_code, (struct range){change->start, change->end,
							     .id = pool_add_bytes(kernel->naming->pool, change->text)});
	kernel->generation++;
}

static void read_listing(struct kernel *kernel, int64_t since_ns, struct bytes text)
{
	struct kernel_listing listing = {since_ns, kallsyms_read(text)};

	if (!listing.symbols.count && !kernel->listings.count &&
	    kernel->naming->trace->kernel_symbols == KERNEL_SYMBOLS_ATTACHED)
		diagnostics_warn(
			kernel->naming->diagnostics,
			"kernel functions have no names, because the kernel hid their addresses from the daemon; "
			"give it CAP_SYSLOG, and set kernel.kptr_restrict below 2");
	vector_push(&kernel->listings, listing);
}

static void read_notes(struct kernel *kernel, struct bytes notes)
{
	Elf64_Nhdr header;

	for (struct cursor in = cursor_over(notes); cursor_read(&in, &header, sizeof(header));) {
		struct bytes owner = cursor_take(&in, (header.n_namesz + 3ULL) & ~3ULL);
		struct bytes content = cursor_take(&in, (header.n_descsz + 3ULL) & ~3ULL);

		if (!in.overrun && header.n_type == NT_GNU_BUILD_ID && owner.size == 4 &&
		    !memcmp(owner.data, "GNU", 4)) {
			AUTO_FREE char *hex = hex_encode((struct bytes){content.data, header.n_descsz});

			kernel->build_id = pool_add_string(kernel->naming->pool, hex);
		}
	}
}

/* Gives 0 when the first listing lacks it. */
static uint64_t address_of(const struct kernel *kernel, const char *name)
{
	return kernel->listings.count ? kallsyms_address_of(&kernel->listings.items[0].symbols, name) : 0;
}

/* In another boot the core lies elsewhere as a whole, and each module anywhere. */
static void load_from_host(struct kernel *kernel)
{
	const struct naming *naming = kernel->naming;
	const struct kernel_identity *identity = &naming->trace->kernel;
	struct kernel_query query = {pool_string(naming->pool, identity->build_id),
				     pool_string(naming->pool, identity->release),
				     pool_string(naming->pool, identity->anchor_name), identity->anchor_address};

	kernel->build_id = identity->build_id;
	if (!kernel->listings.count)
		read_listing(kernel, TIME_BEFORE_ALL,
			     host_find_kernel_symbols(&naming->finder, query, &kernel->made_listing));
	struct kernel_listing *listing = kernel->listings.items;
	uint64_t listed = address_of(kernel, query.anchor_name);

	if (!listing->symbols.count)
		diagnostics_warn(naming->diagnostics,
				 "kernel functions have no names: its symbols are not in perf's cache, and it is not "
				 "the running kernel or hides its addresses; give --symbol-dir with its vmlinux");
	if (listed && identity->anchor_address && listed != identity->anchor_address)
		kallsyms_move_core(&listing->symbols, listed, identity->anchor_address);
}

static void load(struct kernel *kernel)
{
	const struct naming *naming = kernel->naming;

	kernel->is_loaded = true;
	/* Windows has no such listing: its kernel is images like any other. */
	if (naming->trace->kernel_symbols == KERNEL_SYMBOLS_IN_IMAGES)
		return;
	vector_for_each(file, &naming->trace->symbol_files) {
		struct bytes content;

		if (file->run != naming->run.number ||
		    (file->kind != SYMBOLS_KERNEL && file->kind != SYMBOLS_KERNEL_NOTES))
			continue;
		struct error *error = naming_read_symbol_file(naming, file, &content);

		if (error)
			diagnostics_warn(naming->diagnostics, "kernel functions may have no names: %s", error->message);
		else if (file->kind == SYMBOLS_KERNEL)
			read_listing(kernel, file->since_ns, content);
		else
			read_notes(kernel, content);
		/* An empty listing holds its place, so that none of another kind or time is taken for it. */
		if (error && file->kind == SYMBOLS_KERNEL && naming->trace->kernel_symbols == KERNEL_SYMBOLS_ATTACHED)
			vector_push(&kernel->listings, {.since_ns = file->since_ns});
		error_free(error);
	}
	if (naming->trace->kernel_symbols == KERNEL_SYMBOLS_ON_HOST) {
		load_from_host(kernel);
		return;
	}
	const char *anchor = address_of(kernel, "_text") ? "_text" : "_stext";

	naming->pool->kernel = (struct kernel_identity){kernel->build_id, 0, pool_add_string(naming->pool, anchor),
							address_of(kernel, anchor)};
}

void kernel_advance(struct kernel *kernel, int64_t time_ns)
{
	if (!kernel->is_loaded)
		load(kernel);
	for (; kernel->current + 1 < kernel->listings.count &&
	       kernel->listings.items[kernel->current + 1].since_ns <= time_ns;
	     kernel->current++)
		kernel->generation++;
}

/* Keeps the nearer of the symbol so far and this listing's. */
static void search(const struct kernel *kernel, size_t index, uint64_t address, struct kernel_symbol *best)
{
	if (index >= kernel->listings.count)
		return;
	const struct kallsyms *list = &kernel->listings.items[index].symbols;
	size_t count = vector_count_up_to(list, address, address);
	const struct kallsyms_symbol *symbol = count ? &list->items[count - 1] : NULL;

	if (symbol && address - symbol->address < FUNCTION_SIZE_MAX && symbol->address > best->address)
		*best = (struct kernel_symbol){symbol->address, kallsyms_line_of(list, symbol)};
}

static uint32_t module_named(struct kernel *kernel, struct bytes name)
{
	return pool_add_module(kernel->naming->pool,
			       (struct module_key){MODULE_KERNEL, pool_add_bytes(kernel->naming->pool, name),
						   .kernel = kernel->build_id});
}

struct kernel_place kernel_find(struct kernel *kernel, uint64_t address)
{
	const struct range *code = range_map_find(&kernel->added_code, address);

	if (code) {
		struct bytes name = pool_bytes(kernel->naming->pool, code->id);
		bool is_bpf = string_starts_with((const char *)name.data, "bpf_");

		return (struct kernel_place){module_named(kernel, bytes_of_string(is_bpf ? "[bpf]" : "[kernel code]")),
					     address - code->start, name};
	}
	struct kernel_symbol symbol = {0};

	search(kernel, 0, address, &symbol);
	search(kernel, kernel->current, address, &symbol);
	/* A module that was loaded meanwhile is only in the next listing. */
	search(kernel, kernel->current + 1, address, &symbol);
	struct kernel_place place = {.offset = (uint32_t)address, .name = symbol.line.name};

	if (!strchr("tTwW", symbol.line.type))
		place.name.size = 0;
	if (symbol.line.module.size) {
		place.module = module_named(kernel, symbol.line.module);
		return place;
	}
	code = symbol.address ? NULL : range_map_find(&kernel->mapped, address);
	if (code)
		return (struct kernel_place){code->id, address - code->start};
	place.module = module_named(kernel, bytes_of_string("[kernel]"));
	kernel->naming->pool->modules.items[place.module].build_id = kernel->build_id;
	if (symbol.address && kernel->listings.items[0].symbols.count)
		place.offset = (uint32_t)(address - kernel->listings.items[0].symbols.items[0].address);
	else if (kernel->naming->pool->kernel.anchor_address)
		place.offset = (uint32_t)(address - kernel->naming->pool->kernel.anchor_address);
	return place;
}

void kernel_forget(struct kernel *kernel)
{
	kernel_free(kernel);
	*kernel = (struct kernel){kernel->naming, .generation = kernel->generation + 1};
}

void kernel_free(struct kernel *kernel)
{
	vector_for_each(listing, &kernel->listings)
		kallsyms_free(&listing->symbols);
	vector_free(&kernel->listings);
	vector_free(&kernel->added_code);
	vector_free(&kernel->mapped);
	vector_free(&kernel->made_listing);
}
