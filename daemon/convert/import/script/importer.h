/* The text that `perf script` prints. */
#pragma once

#include "convert/model/importer.h"

extern const struct importer script_importer;
