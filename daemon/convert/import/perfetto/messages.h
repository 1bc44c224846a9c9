/* Schemas whose payloads are protobuf messages. */
#pragma once

#include "convert/import/perfetto/wire.h"
#include "convert/source/source.h"

/* A field of this number has the name of the kernel function that the message's `f` field stands for. */
enum { MESSAGE_SYMBOL = 100000 };

/* The layout's words are the fields from number 1 on. Each is a letter for its type and its name, or "-" for a number
 * that is left out.
 *   s text      i signed    u unsigned    p pointer    x hexadecimal    b boolean    a numbers, repeated
 *   n signed, or real where it is encoded so            f a kernel function
 *   c a counter             k a counter of bytes, in KiB
 * A last word with the name "..." gives the type of the numbers that the layout lacks. Such a layout is long, and must
 * outlast the schema, which gets only the fields that its messages have. */
void message_schema_init(struct schema *schema, const char *words);
/* Does nothing if there is a field of that number, or there are too many. */
void message_schema_add(struct schema *schema, uint32_t number, char type, struct bytes name);
/* For fields that come with their names: the number under which the schema has it, after adding it if need be. */
uint32_t message_schema_number(struct schema *schema, char type, struct bytes name);
/* Adds the fields that the layout lacks, as field_NUMBER. False if the message is damaged, or has too many. */
bool message_schema_learn(struct schema *schema, struct bytes message);
