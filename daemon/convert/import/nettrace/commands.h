/* The command lines of a file's processes, which it tells last of all. All zeroes is an empty list. */
#pragma once

#include "convert/import/nettrace/kinds.h"

struct nettrace_command {
	uint32_t name, line; /* ids of strings */
};

struct nettrace_commands {
	MAP(struct nettrace_command) known;
	struct value_list values;
};

void nettrace_commands_note(struct nettrace_commands *commands, struct pool *pool, const struct nettrace_kind *kind,
			    const struct nettrace_record *record);
/* A process that is there even if nothing tells its command. */
struct nettrace_command *nettrace_commands_add(struct nettrace_commands *commands, int32_t pid);
void nettrace_commands_announce(const struct nettrace_commands *commands, const struct pool *pool, struct stage *sink);
void nettrace_commands_free(struct nettrace_commands *commands);
