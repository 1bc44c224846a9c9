#include "convert/inspect/hotspot/scopes.h"

#include "convert/inspect/hotspot/methods.h"

enum { INLINED_MAX = 128 };

/* The addresses of a compiled method's tables. */
struct tables {
	uint64_t places, places_end, scopes, metadata;
};

static struct tables find_tables(struct jvm *jvm, uint64_t blob)
{
	const struct jvm_layout *layout = jvm->layout;
	struct jvm_memory *memory = &jvm->memory;
	uint32_t places = jvm_u32(memory, blob + layout->compiled_places);

	if (layout->release < 25)
		return (struct tables){.places = blob + places,
				       .places_end = blob + jvm_u32(memory, blob + layout->compiled_dependencies),
				       .scopes = jvm_word(memory, blob + layout->compiled_scopes),
				       .metadata = blob + jvm_u32(memory, blob + layout->compiled_metadata)};
	uint64_t data = jvm_word(memory, blob + layout->compiled_constant_data);
	uint64_t scopes = data + jvm_u32(memory, blob + layout->compiled_scopes);

	return (struct tables){.places = data + places,
			       .places_end = scopes,
			       .scopes = scopes,
			       .metadata = jvm_word(memory, blob + layout->blob_data) +
					   jvm_u32(memory, blob + layout->blob_relocations)};
}

/* A recorded place describes the code that leads up to it. Gives 0 if none follows. */
static uint32_t find_scope(struct jvm *jvm, const struct tables *tables, int64_t offset)
{
	const struct jvm_layout *layout = jvm->layout;
	uint64_t count = (tables->places_end - tables->places) / MAX(layout->place_size, 1), low = 0;

	for (uint64_t high = count; low < high;) {
		uint64_t middle = low + (high - low) / 2, place = tables->places + middle * layout->place_size;

		if ((int32_t)jvm_u32(&jvm->memory, place + layout->place_offset) < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count ? jvm_u32(&jvm->memory, tables->places + low * layout->place_size + layout->place_scope) : 0;
}

static uint64_t method_of(struct jvm *jvm, const struct jvm_blob *blob)
{
	return jvm_word(&jvm->memory, blob->start + jvm->layout->compiled_method);
}

bool jvm_scopes_append_outermost(struct jvm *jvm, const struct jvm_blob *blob, byte_vector *out)
{
	return jvm_method_append(jvm, method_of(jvm, blob), JVM_NO_INDEX, out);
}

bool jvm_scopes_append(struct jvm *jvm, const struct jvm_blob *blob, uint64_t address, byte_vector *out)
{
	struct tables tables = find_tables(jvm, blob->start);
	uint32_t scope = find_scope(jvm, &tables, (int64_t)(address - blob->code));

	if (!scope)
		return jvm_scopes_append_outermost(jvm, blob, out);
	for (int depth = 0; scope && depth < INLINED_MAX; depth++) {
		uint64_t next = tables.scopes + scope;

		scope = jvm_packed_integer(jvm, &next);
		/* Both count from 1. The index 0 stands for the method's entry. */
		uint64_t number = jvm_packed_integer(jvm, &next);
		uint32_t index = jvm_packed_integer(jvm, &next);
		uint64_t method = jvm_word(&jvm->memory, tables.metadata + (number - 1) * sizeof(uint64_t));

		if (!jvm_method_append(jvm, method, index ? index - 1 : 0, out))
			return false;
	}
	return !scope;
}
