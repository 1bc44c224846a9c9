#include "convert/decode/roles.h"

static void pair(struct trace *trace, uint32_t enter_id, uint32_t exit_id)
{
	struct schema *enter = &trace->schemas.items[enter_id], *exit = &trace->schemas.items[exit_id];

	if (enter->role || exit->role || !exit->fields.count)
		return;
	enter->role = ROLE_CALL_ENTER;
	enter->weight = WEIGHT_DELAY_NS;
	enter->partner = exit_id;
	exit->role = ROLE_CALL_EXIT;
	exit->partner = enter_id;
	vector_push(&enter->fields, {string_copy("ret"), VALUE_SIGNED, exit->fields.items[0].explain, true});
}

static void pair_calls(struct trace *trace)
{
	CLEANUP(intern_table_free) struct intern_table names = {0};
	AUTO_VECTOR id_vector first_ends = {0};

	for (uint32_t id = 0; id < trace->schemas.count; id++) {
		const struct schema *schema = &trace->schemas.items[id];
		uint32_t call = schema->call ? intern(&names, schema->call, strlen(schema->call)) : INTERN_MISSING;

		if (call == first_ends.count) {
			vector_push(&first_ends, id);
		} else if (call < first_ends.count) {
			bool is_enter = strstr(schema->name, ":sys_enter_");

			/* One end may come in two layouts, from two kernels. */
			if (!strcmp(schema->name, trace->schemas.items[first_ends.items[call]].name))
				continue;
			pair(trace, is_enter ? id : first_ends.items[call], is_enter ? first_ends.items[call] : id);
		}
	}
}

static enum event_role role_of(const struct schema *schema)
{
	if (schema_is_called(schema, "sched_switch"))
		return ROLE_SWITCH;
	if (schema_is_called(schema, "sched_waking") || schema_is_called(schema, "sched_wakeup") ||
	    schema_is_called(schema, "sched_wakeup_new"))
		return ROLE_WAKEUP;
	if (schema->is_extra && STRING_IS_ONE_OF(schema->name, "switch", "switch_cpu_wide"))
		return ROLE_SWITCH_RECORD;
	if (schema->is_extra && !strcmp(schema->name, "lost"))
		return ROLE_LOSS;
	if (schema->weight ? schema->weight != WEIGHT_DELAY_NS
			   : STRING_IS_ONE_OF(schema->name, "cpu-sample", "cpu-clock", "task-clock"))
		return ROLE_SAMPLE;
	return ROLE_PLAIN;
}

void roles_assign(struct trace *trace)
{
	pair_calls(trace);
	vector_for_each(schema, &trace->schemas)
		schema->role = schema->role ?: role_of(schema);
}
