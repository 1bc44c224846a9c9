/* .NET's EventPipe: the .nettrace files of dotnet-trace. */
#pragma once

#include "convert/model/importer.h"

extern const struct importer nettrace_importer;
