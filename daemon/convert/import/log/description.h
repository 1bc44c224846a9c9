/* What `tracectl info` and the warnings say of the files of a log source. */
#pragma once

#include "convert/import/log/entries.h"

/* The entries must be on the source's clock, and the source must know its times. */
void log_describe(const log_files *files, const log_entries *entries, struct source *source);
