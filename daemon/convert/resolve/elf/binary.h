/* An executable or library, with the parts that describe it, each read when it is first needed. */
#pragma once

#include "convert/resolve/elf/debug_files.h"
#include "convert/resolve/elf/source_lines.h"
#include "convert/resolve/elf/symbols.h"
#include "convert/resolve/unwind/frame_rule.h"

struct binary;

/* The file's content, ELF or not. Gives no bytes, and no warning, when it is not there. */
struct bytes binary_read(const struct code_file *file);
/* NULL, after a warning, when the file's content is not there. */
struct binary *binary_open(struct code_file *file);
/* In hexadecimal, or NULL. */
const char *binary_build_id(const struct binary *binary);
bool binary_address_of(const struct binary *binary, uint64_t file_offset, uint64_t *out);
/* The caller frees the result, which is NULL where there is no call-frame information. */
struct frame_rule *binary_frame_rule(struct binary *binary, uint64_t address);
/* By .eh_frame; the address itself where that does not cover it. */
uint64_t binary_function_start(struct binary *binary, uint64_t address);
struct symbols *binary_symbols(struct binary *binary);
Elf *binary_elf(const struct binary *binary);
bool binary_function_die(struct binary *binary, uint64_t address, Dwarf_Die *out);
void binary_free(struct binary *binary);
