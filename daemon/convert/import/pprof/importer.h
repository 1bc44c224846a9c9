/* Reads a pprof file. */
#pragma once

#include "convert/model/importer.h"

extern const struct importer pprof_importer;
