/* perf.data, as a file or as a pipe's stream. */
#pragma once

#include "convert/model/importer.h"

extern const struct importer perf_importer;
