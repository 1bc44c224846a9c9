#include "convert/analyze/tables.h"

static const struct report_kind list_report;
static const struct report_kind *const report_kinds[] = {&top_report, &syscalls_report, &locks_report, &list_report};
static const struct system_table *const system_tables[] = {&sched_table,    &cpu_frequency_table, &cpu_usage_table,
							   &slices_table,   &counters_table,	  &log_table,
							   &processes_table};

const struct report_kind *report_kind_find(const char *name)
{
	for (size_t index = 0; index < ARRAY_LENGTH(report_kinds); index++)
		if (!strcmp(name, report_kinds[index]->name))
			return report_kinds[index];
	return NULL;
}

const struct system_table *system_table_find(const char *name)
{
	for (size_t index = 0; index < ARRAY_LENGTH(system_tables); index++)
		if (!strcmp(name, system_tables[index]->name))
			return system_tables[index];
	return NULL;
}

static void list_one(struct report *report, const char *name, const char *row)
{
	table_add_id(&report->table, trace_add_string(report->trace, name));
	table_add_id(&report->table, trace_add_string(report->trace, row));
}

static struct error *list(struct report *report)
{
	TABLE_ADD_COLUMNS(&report->table, {"table", COLUMN_TEXT}, {"row", COLUMN_TEXT});
	for (size_t index = 0; index < ARRAY_LENGTH(report_kinds); index++)
		if (report_kinds[index]->is_in && report_kinds[index]->is_in(report->trace))
			list_one(report, report_kinds[index]->name, report_kinds[index]->row);
	for (size_t index = 0; index < ARRAY_LENGTH(system_tables); index++)
		if (system_table_is_in(system_tables[index], report->trace))
			list_one(report, system_tables[index]->name, system_tables[index]->row);
	return NULL;
}

static const struct report_kind list_report = {"list", 1, .start = list};
