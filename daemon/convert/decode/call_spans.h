/* A session's system call exits say when their call began. This stage gives a recording's exits the same. */
#pragma once

#include "convert/model/stage.h"
#include "convert/model/trace.h"

void call_spans_append(struct stage **chain, const struct trace *trace);
