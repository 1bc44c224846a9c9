/* Bare EventHeader payloads, as the tests of microsoft/LinuxTracepoints save them. Each record is its 32-bit size, its
 * tracepoint's name with a NUL byte, and the payload. */
#pragma once

#include "convert/model/importer.h"

extern const struct importer eventheader_importer;
