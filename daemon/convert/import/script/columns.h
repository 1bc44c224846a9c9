/* The columns that `perf script -F` can add around a sample's place. tracectl uses none of them, but must not take them
 * for a name, a frame or a sample.
 *
 *   HEADING [trace] [addr] [data_src] [weight] [ins_lat] PLACE [registers] [branches] [insn] [phys_addr] [page sizes]
 *
 * Where PLACE is a call chain, what comes behind it has the line after the last frame, which is otherwise blank. */
#pragma once

#include "base/cursor.h"

/* perf pads addresses and several other numbers to this width. */
enum { ADDRESS_WIDTH = 16 };

/* Leaves out the columns that come behind the place. */
struct bytes columns_strip_trailing(struct bytes line);
/* Leaves out those that come before the place, from the end of text that has no place. */
struct bytes columns_strip_leading(struct bytes text);
/* Whether all of a line is what perf adds under a sample: source code, instructions, a metric or BPF output. */
bool columns_fill_line(struct bytes line);
