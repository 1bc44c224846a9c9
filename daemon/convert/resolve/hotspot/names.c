#include "convert/resolve/hotspot/names.h"

#include "convert/model/java_frames.h"
#include "convert/resolve/hotspot/note.h"

static uint32_t module_for(struct pool *pool, const struct hotspot_note *note)
{
	bool is_method =
		note->kind == HOTSPOT_COMPILED || note->kind == HOTSPOT_DEOPTIMIZED || note->kind == HOTSPOT_BYTECODE;
	uint32_t path = pool_add_string(pool, is_method ? JAVA_METHODS_MODULE : JAVA_STUBS_MODULE);

	return pool_add_module(pool, (struct module_key){.kind = MODULE_GENERATED, .path = path});
}

static uint32_t make_location(struct sites *sites, const struct hotspot_note *note)
{
	uint32_t module = module_for(sites->pool, note);
	AUTO_VECTOR VECTOR(struct line) lines = {0};

	for (struct cursor in = cursor_over(note->lines); in.left;) {
		struct cursor line = cursor_over(cursor_until(&in, '\n'));
		struct cursor number = cursor_over(cursor_until(&line, '\t'));
		struct bytes name = cursor_until(&line, '\t');
		const char *file = pool_string(sites->pool, pool_add_bytes(sites->pool, cursor_rest(&line)));
		struct source_frame frame = {.file = *file ? file : NULL, .line = cursor_hex(&number)};

		if (!sites->without_inlines || !in.left)
			vector_push(&lines, sites_make_line(sites, module, 0, name, &frame));
	}
	return frames_add_location(&sites->pool->frames,
				   &(struct location){.module = module, .is_named = true, .line_count = lines.count},
				   lines.items);
}

uint32_t hotspot_locate(struct hotspot_names *names, struct sites *sites, struct process *process, uint64_t address,
			bool is_first)
{
	if (!runtime_notes_have(&process->notes, RUNTIME_HOTSPOT))
		return 0;
	uint32_t site = sites_find(sites, process, address);

	if (site != SITE_UNMAPPED && !sites_is_generated(sites, site))
		return 0;
	struct bytes problem = hotspot_problem(&process->notes);

	if (problem.size) {
		AUTO_FREE char *reason = text_clean(problem, TEXT_TERMINAL);

		diagnostics_warn(sites->naming->diagnostics, "the Java frames of process %d were not read: %s",
				 process->pid, reason);
		return 0;
	}
	struct hotspot_note note = hotspot_note_find(&process->notes, address + !is_first);

	if (!note.lines.size)
		return 0;
	if (!sites->naming->finder.seeks_names)
		return sites_plain_location(sites, module_for(sites->pool, &note), 0, (struct bytes){0});
	uint32_t *known =
		vector_slot(&names->locations, intern(&names->locations.keys, note.lines.data, note.lines.size));

	*known = *known ?: make_location(sites, &note);
	return *known;
}

void hotspot_names_free(struct hotspot_names *names)
{
	map_free(&names->locations);
}
