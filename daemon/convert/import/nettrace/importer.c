#include "convert/import/nettrace/importer.h"

static bool recognises(const struct input *input)
{
	return bytes_start_with(input->content, "Nettrace");
}

static struct error *refuse(const struct input *input, struct trace *trace, void **out)
{
	return error_new("it is a .NET trace, which this tracectl does not read");
}

const struct importer nettrace_importer = {recognises, refuse};
