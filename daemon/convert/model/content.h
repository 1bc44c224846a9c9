/* A file's bytes, decompressed if it is gzipped. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct error *content_read_start(int fd, size_t size, byte_vector *out);
/* Refuses more than 1 GiB. */
struct error *content_read(int fd, byte_vector *out);
