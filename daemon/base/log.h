/* Messages for the person running the program: one line each, on standard error, behind the program's name. */
#pragma once

#include "base/error.h"

void log_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Frees the error, which may be NULL. */
void log_error(struct error *error);
