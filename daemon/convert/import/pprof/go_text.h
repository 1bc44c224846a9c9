/* Knows the text forms of Go's profiles, only to refuse them by name: some of their lines look like folded stacks. */
#pragma once

#include "convert/model/importer.h"

extern const struct importer go_text_importer;
