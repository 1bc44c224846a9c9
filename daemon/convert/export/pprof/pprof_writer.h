/* pprof's encoding. Encoded messages of one type merge when they are concatenated, so a profile is written as many
 * small ones, and need never be whole in memory. */
#pragma once

#include "convert/export/pprof/pprof_types.h"

struct pprof_writer;

/* Compressed bytes are appended to `out`, which may be emptied between calls. */
struct pprof_writer *pprof_writer_new(const struct stream *stream, const struct pprof_types *types, byte_vector *out);
/* pprof names a profile after its first mapping, so this comes before any sample. */
void pprof_writer_add_main_mapping(struct pprof_writer *writer);
/* Writes one sample with the numbers of all these sums, which differ only in their events. */
void pprof_writer_add(struct pprof_writer *writer, const struct sum *sums, size_t count);
/* So far, before compression. */
size_t pprof_writer_size(const struct pprof_writer *writer);
/* Frees the writer. */
void pprof_writer_close(struct pprof_writer *writer, const string_vector *comments, int64_t unix_ns);
