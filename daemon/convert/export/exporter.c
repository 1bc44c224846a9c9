#include "convert/export/exporter.h"

void output_flush(struct output *output)
{
	if (output->pending.count && !output->error_code &&
	    !fwrite(output->pending.items, output->pending.count, 1, output->file))
		output->error_code = errno;
	output->size += output->pending.count;
	output->pending.count = 0;
}
