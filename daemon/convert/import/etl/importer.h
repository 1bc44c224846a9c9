/* Event Tracing for Windows: the .etl files of WPR, xperf and PerfView. */
#pragma once

#include "convert/model/importer.h"

extern const struct importer etl_importer;
