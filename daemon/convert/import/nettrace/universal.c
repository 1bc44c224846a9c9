#include "convert/import/nettrace/universal.h"

void nettrace_universal_note(struct clr_code *code, struct trace *trace, const struct nettrace_kind *kind,
			     const struct nettrace_record *record, int64_t time_ns)
{
	const struct layout *layout = &kind->layout;
	struct clr_sighting sighting = {.time_ns = time_ns, .pid = record->task.pid};
	struct value_list *values = &code->values;

	layout_decode(layout, record->payload, values);
	if (kind->role == KIND_MAPPING) {
		sighting.module_id = layout_value(layout, values, "Id").number;
		sighting.module = trace_add_bytes(trace, layout_value(layout, values, "FileName").bytes);
		clr_code_add_module(code, sighting);
		return;
	}
	sighting.module_id = layout_value(layout, values, "MappingId").number;
	sighting.start = layout_value(layout, values, "StartAddress").number;
	sighting.end = layout_value(layout, values, "EndAddress").number;
	sighting.name = trace_add_bytes(trace, layout_value(layout, values, "Name").bytes);
	clr_code_add_method(code, sighting);
}
