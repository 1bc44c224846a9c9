/* Messages over a Unix stream socket: each a JSON object and a NUL byte, with descriptors sent along with its first
 * byte. A call is {"method", "parameters"}; a reply is {"parameters"} or {"error", "parameters": {"message"}}. */
#pragma once

#include "base/error.h"
#include "base/json.h"

enum { MESSAGE_SIZE_MAX = 4 << 20, MESSAGE_DESCRIPTORS_MAX = 128 };

struct message {
	json_t *body;
	int_vector descriptors;
};

struct channel {
	int fd;
	size_t size_limit; /* of a message that arrives */
	byte_vector input;
	int_vector descriptors; /* of the message that is arriving */
	bool closed;		/* by the other side */
};

static inline struct channel channel_over(int fd)
{
	return (struct channel){.fd = fd, .size_limit = MESSAGE_SIZE_MAX};
}

/* The body stays NULL when the channel is closed, or does not block and has no whole message yet. */
struct error *channel_receive(struct channel *channel, struct message *out);
/* Blocks. Consumes the body. */
struct error *channel_send(struct channel *channel, json_t *body, const int *descriptors, size_t descriptor_count);
/* Sends a call and waits for its reply, which becomes the error if it is one. Consumes the parameters. */
struct error *channel_call(struct channel *channel, const char *method, json_t *parameters,
			   const int_vector *descriptors, struct message *reply);
void channel_close(struct channel *channel);

/* These consume their arguments. */
json_t *message_call(const char *method, json_t *parameters);
json_t *message_reply(struct error *error, json_t *parameters);
void message_encode(json_t *body, byte_vector *out);

/* Without the interface's prefix; "" when the message is no call of ours. */
const char *message_method(const struct message *message);
json_t *message_parameters(const struct message *message);
struct error *message_error(const struct message *message);
/* The descriptor whose index is the value, still owned by the message; -1 when there is none. */
int message_descriptor(const struct message *message, const json_t *index);
void message_free(struct message *message);

/* Adds a descriptor to those to be sent, and gives the value that stands for it in the parameters. */
json_t *descriptors_add(int_vector *descriptors, int fd);
void descriptors_close(int_vector *descriptors);

#define AUTO_MESSAGE CLEANUP(message_free)
#define AUTO_CHANNEL CLEANUP(channel_close)
#define AUTO_DESCRIPTORS CLEANUP(descriptors_close)
