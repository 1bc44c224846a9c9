/* Reads a session's folder, or a bundle. An event's position is the number of its chunk among the chunks of events in
 * the range, counting from 0, in the upper half, and its offset in that chunk's records in the lower. */
#pragma once

#include "convert/model/importer.h"

extern const struct importer spool_importer;
