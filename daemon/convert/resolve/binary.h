/* An executable or library, with the parts that describe it, each read when it is first needed. */
#pragma once

#include "convert/resolve/debug_files.h"
#include "convert/resolve/frame_rule.h"
#include "convert/resolve/source_lines.h"
#include "convert/resolve/symbols.h"

struct binary;

/* NULL, after a warning, when the module's content is not there. */
struct binary *binary_open(struct trace *trace, uint32_t module, bool seeks_debug_files);
bool binary_address_of(const struct binary *binary, uint64_t file_offset, uint64_t *out);
/* The caller frees the result, which is NULL where there is no call-frame information. */
struct frame_rule *binary_frame_rule(struct binary *binary, uint64_t address);
/* By .eh_frame; the address itself where that does not cover it. */
uint64_t binary_function_start(struct binary *binary, uint64_t address);
const struct symbol *binary_symbol(struct binary *binary, uint64_t address);
void binary_source_frames(struct binary *binary, uint64_t address, source_frame_vector *out);
struct symbols *binary_symbols(struct binary *binary);
Elf *binary_elf(const struct binary *binary);
bool binary_function_die(struct binary *binary, uint64_t address, Dwarf_Die *out);
void binary_free(struct binary *binary);
