/* Opens source code for `annotate`, whose converter cannot open files by itself. */
#pragma once

#include "base/json.h"

struct source_search {
	VECTOR(const char *) folders; /* from --source-dir */
};

/* Answers the call OpenSourceCode: gives a regular file of text, or -1, and adds the times to the reply. */
int source_code_open(const struct source_search *search, const json_t *parameters, json_t *reply);
