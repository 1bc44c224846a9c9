#include "convert/resolve/symbolizers.h"

/* Go's table comes before ELF symbols, so that a program has the same names whether or not it is stripped. */
static const struct symbolizer *const symbolizers[SYMBOLIZERS_MAX] = {&go_symbolizer, &elf_symbolizer, &pdb_symbolizer};

struct code_name symbolizers_find(struct code_file *file, uint64_t offset)
{
	struct code_name name = {.function_offset = offset};

	for (size_t index = 0; index < SYMBOLIZERS_MAX && symbolizers[index]; index++)
		if (symbolizers[index]->find(file, &file->states[index], offset, &name))
			break;
	return name;
}

void **symbolizers_state(struct code_file *file, const struct symbolizer *symbolizer)
{
	size_t index = 0;

	while (symbolizers[index] != symbolizer)
		index++;
	return &file->states[index];
}

void symbolizers_free(struct code_file *file)
{
	for (size_t index = 0; index < SYMBOLIZERS_MAX && symbolizers[index]; index++)
		if (file->states[index])
			symbolizers[index]->free(file->states[index]);
}
