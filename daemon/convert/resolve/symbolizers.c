#include "convert/resolve/symbolizers.h"

static const struct symbolizer *const symbolizers[SYMBOLIZERS_MAX] = {&elf_symbolizer, &pdb_symbolizer};

struct code_name symbolizers_find(struct code_file *file, uint64_t offset)
{
	struct code_name name = {.function_offset = offset};

	for (size_t index = 0; index < SYMBOLIZERS_MAX && symbolizers[index]; index++)
		if (symbolizers[index]->find(file, &file->states[index], offset, &name))
			break;
	return name;
}

void symbolizers_free(struct code_file *file)
{
	for (size_t index = 0; index < SYMBOLIZERS_MAX; index++)
		if (file->states[index])
			symbolizers[index]->free(file->states[index]);
}
