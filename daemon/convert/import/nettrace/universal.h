/* The providers Universal.System and Universal.Events, in which `dotnet-trace collect-linux` writes what it has from
 * the kernel: samples, processes, their mappings, and the symbols in those. */
#pragma once

#include "convert/decode/clr_code.h"
#include "convert/import/nettrace/kinds.h"

/* Adds a mapping as a module, or a symbol as a method. */
void nettrace_universal_note(struct clr_code *code, struct trace *trace, const struct nettrace_kind *kind,
			     const struct nettrace_record *record, int64_t time_ns);
