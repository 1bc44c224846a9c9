/* Perfetto's traces, as Android, Chrome and its SDK write them. */
#pragma once

#include "convert/model/importer.h"

extern const struct importer perfetto_importer;
