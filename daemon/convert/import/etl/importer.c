#include "convert/import/etl/importer.h"

enum { BUFFER_HEADER_SIZE = 72 };

static bool recognises(const struct input *input)
{
	struct cursor in = cursor_at(input->content, BUFFER_HEADER_SIZE);
	uint32_t marker = cursor_u32(&in);

	return marker == 0xc0010002 || marker == 0xc0020002;
}

static struct error *refuse(const struct input *input, struct trace *trace, void **out)
{
	return error_new("it is an ETL trace, which this tracectl does not read");
}

const struct importer etl_importer = {recognises, refuse};
