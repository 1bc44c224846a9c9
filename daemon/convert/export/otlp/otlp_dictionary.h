/* The tables that all profiles of an OTLP message share. The format wants a zero entry first in each, no entry twice
 * and none that is unused. So an entry is added only when something refers to it, and is interned by its encoded bytes.
 */
#pragma once

#include "convert/model/pool.h"
#include "daemon/convert/export/otlp/otlp.pb-c.h"

/* Initialises a message of otlp.proto. */
#define OTLP_MESSAGE(type, ...)                                             \
	{                                                                   \
		.base.descriptor = &otlp__##type##__descriptor, __VA_ARGS__ \
	}

struct otlp_dictionary {
	const struct pool *pool;
	struct intern_table mappings, locations, functions, strings, attributes, stacks;
	id_vector location_indexes; /* by the pool's ids; 0 until it is added */
	size_t size;		    /* of all entries */
};

void otlp_dictionary_init(struct otlp_dictionary *dictionary, const struct pool *pool);
/* Each of these returns the entry's index. Texts need not be UTF-8. */
uint32_t otlp_dictionary_add_string(struct otlp_dictionary *dictionary, struct bytes text);
uint32_t otlp_dictionary_add_text_attribute(struct otlp_dictionary *dictionary, const char *key, struct bytes text);
uint32_t otlp_dictionary_add_integer_attribute(struct otlp_dictionary *dictionary, const char *key, int64_t integer);
uint32_t otlp_dictionary_add_stack(struct otlp_dictionary *dictionary, uint32_t stack);
/* Appends the dictionary as a field of the outermost message. */
void otlp_dictionary_write(const struct otlp_dictionary *dictionary, byte_vector *out);
void otlp_dictionary_free(struct otlp_dictionary *dictionary);

static inline void otlp_append(byte_vector *out, const ProtobufCMessage *message)
{
	size_t size = protobuf_c_message_get_packed_size(message);

	if (size)
		protobuf_c_message_pack(message, vector_extend(out, size));
}
