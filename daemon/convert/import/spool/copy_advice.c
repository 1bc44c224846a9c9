#include "convert/import/spool/copy_advice.h"

#include "base/json.h"

/* What a capture copies at most: without options for each kind of event, and with the largest --stack-size. */
enum { TRACEPOINT_COPY = 256 << 10, SAMPLE_COPY = 32 << 10, WAIT_COPY = 30 << 10, OPTION_COPY = 63 << 10 };
enum { DWARF_MODE_COPY = 32 << 10 };

static const char *advise_on_tracepoint(bool is_dwarf_mode, uint64_t option, uint64_t copied)
{
	if (is_dwarf_mode && option)
		return copied >= option ? "capture without --stacks dwarf and --stack-size" : NULL;
	if (is_dwarf_mode)
		return copied >= DWARF_MODE_COPY ? "capture without --stacks dwarf" : NULL;
	if (option)
		return copied >= option ? "capture without --stack-size" : NULL;
	/* A copy takes at most a quarter of a ring. Smaller ones are also made of stacks whose start is not known. */
	return copied == TRACEPOINT_COPY / 2 || copied == TRACEPOINT_COPY / 4 ? "capture with a larger --buffer-size"
									      : NULL;
}

const char *copy_advice_find(const struct trace *trace, const struct schema *schema, uint64_t copied, uint64_t needed)
{
	const char *mode = json_get_string(trace->session.manifest, "stacks", "");
	uint64_t option = json_get_integer(trace->session.manifest, "stack_size");

	if (!strcmp(mode, "fp"))
		return "capture without --stacks fp";
	if (!copied)
		return NULL;
	if (schema->has_stack_top)
		return "capture again, since this release copies more";
	if (schema->role == ROLE_OFF_CPU)
		return option && copied >= option && needed <= WAIT_COPY ? "capture without --stack-size" : NULL;
	if (schema->is_tracepoint)
		return needed <= TRACEPOINT_COPY ? advise_on_tracepoint(!strcmp(mode, "dwarf"), option, copied) : NULL;
	return copied >= (option ?: SAMPLE_COPY) && needed <= OPTION_COPY ? "capture with --stack-size 63K" : NULL;
}
