#include "protocol/channel.h"

#include <sys/socket.h>

#define INTERFACE "tracectl."

static const char *const error_names[ERROR_KIND_COUNT] = {
	[ERROR_FAILED] = INTERFACE "Failed",
	[ERROR_USAGE] = INTERFACE "InvalidParameter",
	[ERROR_NO_SUCH_SESSION] = INTERFACE "NoSuchSession",
	[ERROR_NO_SUCH_EVENT] = INTERFACE "NoSuchEvent",
	[ERROR_NO_SUCH_TARGET] = INTERFACE "NoSuchTarget",
	[ERROR_NO_SUCH_TIME] = INTERFACE "NoSuchTime",
	[ERROR_NAME_IN_USE] = INTERFACE "NameInUse",
	[ERROR_WRONG_STATE] = INTERFACE "WrongState",
	[ERROR_PERMISSION] = INTERFACE "PermissionDenied",
	[ERROR_LIMIT] = INTERFACE "LimitReached",
	[ERROR_NO_SUCH_METHOD] = INTERFACE "MethodNotFound",
	[ERROR_NO_DAEMON] = INTERFACE "ShuttingDown",
};

union descriptor_space {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(MESSAGE_DESCRIPTORS_MAX * sizeof(int))];
};

/* Reads no further than the end of one message, so that the next one's descriptors stay with it. */
static struct error *read_some(struct channel *channel, bool *would_block)
{
	char data[16384];
	union descriptor_space control;
	ssize_t size = TEMP_FAILURE_RETRY(recv(channel->fd, data, sizeof(data), MSG_PEEK));

	*would_block = size < 0 && errno == EAGAIN;
	channel->closed = size == 0 || (size < 0 && errno == ECONNRESET);
	if (size <= 0)
		return *would_block || channel->closed ? NULL : error_errno("cannot receive");
	const char *end = memchr(data, '\0', size);
	struct iovec part = {data, end ? end + 1 - data : size};
	struct msghdr header = {
		.msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof(control)};

	size = TEMP_FAILURE_RETRY(recvmsg(channel->fd, &header, MSG_CMSG_CLOEXEC));
	if (size < 0)
		return error_errno("cannot receive");
	byte_vector_append(&channel->input, data, size);
	for (struct cmsghdr *extra = CMSG_FIRSTHDR(&header); extra; extra = CMSG_NXTHDR(&header, extra)) {
		size_t length = extra->cmsg_len - CMSG_LEN(0);

		if (extra->cmsg_level == SOL_SOCKET && extra->cmsg_type == SCM_RIGHTS)
			memcpy(vector_extend(&channel->descriptors, length / sizeof(int)), CMSG_DATA(extra), length);
	}
	if (header.msg_flags & MSG_CTRUNC || channel->descriptors.count > MESSAGE_DESCRIPTORS_MAX)
		return error_of_kind(ERROR_LIMIT, "a message may carry at most %d descriptors",
				     MESSAGE_DESCRIPTORS_MAX);
	if (channel->input.count > channel->size_limit)
		return error_of_kind(ERROR_LIMIT, "a message may be at most %zu bytes long", channel->size_limit);
	return NULL;
}

struct error *channel_receive(struct channel *channel, struct message *out)
{
	json_error_t problem;

	*out = (struct message){0};
	while (!channel->input.count || channel->input.items[channel->input.count - 1]) {
		bool would_block;

		TRY(read_some(channel, &would_block));
		if (would_block || channel->closed)
			return NULL;
	}
	out->descriptors = channel->descriptors;
	channel->descriptors = (int_vector){0};
	channel->input.count = 0;
	out->body = json_loads((const char *)channel->input.items, 0, &problem);
	if (!json_is_object(out->body))
		return error_usage("the message is not a JSON object%s%s", out->body ? "" : ": ",
				   out->body ? "" : problem.text);
	return NULL;
}

struct error *channel_send(struct channel *channel, json_t *body, const int *descriptors, size_t descriptor_count)
{
	AUTO_VECTOR byte_vector encoded = {0};
	union descriptor_space control = {0};

	message_encode(body, &encoded);
	if (descriptor_count > MESSAGE_DESCRIPTORS_MAX)
		return error_of_kind(ERROR_LIMIT, "a message may carry at most %d descriptors",
				     MESSAGE_DESCRIPTORS_MAX);
	for (size_t done = 0; done < encoded.count;) {
		struct iovec part = {encoded.items + done, encoded.count - done};
		struct msghdr header = {.msg_iov = &part, .msg_iovlen = 1};

		if (!done && descriptor_count) {
			header.msg_control = &control;
			header.msg_controllen = CMSG_SPACE(descriptor_count * sizeof(int));
			control.header.cmsg_len = CMSG_LEN(descriptor_count * sizeof(int));
			control.header.cmsg_level = SOL_SOCKET;
			control.header.cmsg_type = SCM_RIGHTS;
			memcpy(control.bytes + CMSG_LEN(0), descriptors, descriptor_count * sizeof(int));
		}
		ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(channel->fd, &header, MSG_NOSIGNAL));

		if (sent < 0)
			return error_errno("cannot send");
		done += sent;
	}
	return NULL;
}

struct error *channel_call(struct channel *channel, const char *method, json_t *parameters,
			   const int_vector *descriptors, struct message *reply)
{
	struct error *error =
		channel_send(channel, message_call(method, parameters), descriptors ? descriptors->items : NULL,
			     descriptors ? descriptors->count : 0);

	/* One who refuses a call may say why and hang up before all of it is sent. */
	if (error && error->system_code != EPIPE && error->system_code != ECONNRESET)
		return error;
	error_free(error);
	TRY(channel_receive(channel, reply));
	return reply->body ? message_error(reply) : error_new("the connection was closed before the answer came");
}

void channel_close(struct channel *channel)
{
	cleanup_close(&channel->fd);
	vector_free(&channel->input);
	descriptors_close(&channel->descriptors);
}

json_t *message_call(const char *method, json_t *parameters)
{
	return json_pack("{s:s+, s:o}", "method", INTERFACE, method, "parameters", parameters ?: json_object());
}

json_t *message_reply(struct error *error, json_t *parameters)
{
	if (!error)
		return json_pack("{s:o}", "parameters", parameters ?: json_object());
	json_t *reply = json_pack("{s:s, s:{s:o}}", "error", error_names[error->kind], "parameters", "message",
				  json_text(error->message));

	error_free(error);
	json_decref(parameters);
	return reply;
}

void message_encode(json_t *body, byte_vector *out)
{
	AUTO_FREE char *text = json_dumps(body, JSON_COMPACT);

	if (!text)
		abort();
	byte_vector_append(out, text, strlen(text) + 1);
	json_decref(body);
}

const char *message_method(const struct message *message)
{
	const char *method = json_get_string(message->body, "method", "");

	return string_starts_with(method, INTERFACE) ? method + strlen(INTERFACE) : "";
}

json_t *message_parameters(const struct message *message)
{
	return json_object_get(message->body, "parameters");
}

struct error *message_error(const struct message *message)
{
	const char *name = json_get_string(message->body, "error", NULL);
	enum error_kind kind = ERROR_FAILED;

	if (!name)
		return NULL;
	for (int candidate = 0; candidate < ERROR_KIND_COUNT; candidate++)
		if (!strcmp(name, error_names[candidate]))
			kind = candidate;
	return error_of_kind(kind, "%s", json_get_string(message_parameters(message), "message", name));
}

int message_descriptor(const struct message *message, const json_t *index)
{
	size_t position = json_integer_value(index);

	return json_is_integer(index) && position < message->descriptors.count ? message->descriptors.items[position]
									       : -1;
}

void message_free(struct message *message)
{
	json_decref(TAKE(message->body));
	descriptors_close(&message->descriptors);
}

json_t *descriptors_add(int_vector *descriptors, int fd)
{
	vector_push(descriptors, fd);
	return json_integer((json_int_t)descriptors->count - 1);
}

void descriptors_close(int_vector *descriptors)
{
	vector_for_each(fd, descriptors)
		cleanup_close(fd);
	vector_free(descriptors);
}
