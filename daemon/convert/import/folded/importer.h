/* Reads folded stacks: lines of frames from the root on, separated by semicolons, then blanks and a number. */
#pragma once

#include "convert/model/importer.h"

extern const struct importer folded_importer;
