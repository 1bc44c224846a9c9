/* Reads a pprof file. A sample type that counts, with the weight that follows it, is one event. */
#pragma once

#include "convert/model/importer.h"

extern const struct importer pprof_importer;
