#include "convert/import/spool/file_names.h"

#include "base/text.h"
#include "convert/decode/tracefs.h"
#include "spool/record.h"

#include <arpa/inet.h>
#include <linux/magic.h>

enum { PIDFS_MAGIC = 0x50494446 };

static void append_path(byte_vector *out, struct bytes names)
{
	uint8_t *next = vector_extend(out, names.size + !names.size) + names.size;

	out->items[0] = '/';
	for (struct cursor in = cursor_over(names); in.left;) {
		struct bytes name = cursor_until(&in, '\0');

		next -= name.size + 1;
		*next = '/';
		memcpy(next + 1, name.data, name.size);
	}
}

/* As /proc/PID/fd has them. Nothing is appended for a kind that is not known. */
static void append_pathless(byte_vector *out, const struct file_description *file, struct bytes name)
{
	switch (file->file_system) {
	case PIPEFS_MAGIC:
		text_append_raw(out, "pipe:[");
		text_append_decimal(out, file->inode);
		vector_push(out, ']');
		break;
	case NSFS_MAGIC:
		text_append_format(out, "namespace:[%llu]", file->inode);
		break;
	case PIDFS_MAGIC:
		text_append_raw(out, "anon_inode:[pidfd]");
		break;
	case ANON_INODE_FS_MAGIC:
		text_append_raw(out, "anon_inode:");
		byte_vector_append(out, name.data, name.size);
		break;
	case TMPFS_MAGIC:
	case HUGETLBFS_MAGIC:
		vector_push(out, '/');
		byte_vector_append(out, name.data, name.size);
		text_append_raw(out, " (deleted)");
		break;
	default:
		break;
	}
}

static void append_endpoint(byte_vector *out, int family, const uint8_t *address, uint16_t port)
{
	char text[INET6_ADDRSTRLEN];

	/* inet_ntop() takes ten times as long over the common kind. */
	for (int index = 0; family == AF_INET && index < 4; index++) {
		text_append_raw(out, index ? "." : "");
		text_append_decimal(out, address[index]);
	}
	if (family == AF_INET6)
		text_append_format(out, "[%s]", inet_ntop(family, address, text, sizeof(text)));
	vector_push(out, ':');
	text_append_decimal(out, ntohs(port));
}

static const char *name_protocol(const struct socket_description *socket)
{
	bool is_version_6 = socket->family == AF_INET6;

	if (socket->family == AF_UNIX)
		return socket->type == SOCK_STREAM ? "UNIX-STREAM" : "UNIX";
	if (socket->family == AF_NETLINK)
		return "NETLINK";
	if (socket->family != AF_INET && !is_version_6)
		return "socket";
	if (socket->type == SOCK_STREAM && socket->protocol == IPPROTO_TCP)
		return is_version_6 ? "TCPv6" : "TCP";
	if (socket->type == SOCK_DGRAM && socket->protocol == IPPROTO_UDP)
		return is_version_6 ? "UDPv6" : "UDP";
	return is_version_6 ? "IPv6" : "IP";
}

/* An abstract address starts with a NUL byte, and all its bytes count. */
static void append_unix_address(byte_vector *out, struct bytes address)
{
	bool is_abstract = address.size && !address.data[0];

	if (!address.size)
		return;
	address = is_abstract ? (struct bytes){address.data + 1, address.size - 1} : bytes_until_nul(address);
	text_append_raw(out, is_abstract ? ",@\"" : ",\"");
	byte_vector_append(out, address.data, address.size);
	vector_push(out, '"');
}

static void append_socket(byte_vector *out, const struct file_description *file, struct cursor in)
{
	struct socket_description socket;

	if (!cursor_read(&in, &socket, sizeof(socket)))
		return;
	text_append_raw(out, name_protocol(&socket));
	text_append_raw(out, ":[");
	if (socket.local_port)
		append_endpoint(out, socket.family, socket.local_address, socket.local_port);
	else
		text_append_decimal(out, file->inode);
	if (socket.remote_port || socket.peer_inode)
		text_append_raw(out, "->");
	if (socket.remote_port)
		append_endpoint(out, socket.family, socket.remote_address, socket.remote_port);
	if (socket.peer_inode)
		text_append_decimal(out, socket.peer_inode);
	append_unix_address(out, cursor_rest(&in));
	vector_push(out, ']');
}

/* The tail is what follows the call's arguments. Appends nothing where the file is not known. */
static void append_file(byte_vector *out, struct bytes tail, uint32_t index)
{
	struct cursor in = cursor_over(tail);
	struct file_description file;
	struct bytes content;

	do {
		if (!cursor_read(&in, &file, sizeof(file)))
			return;
		content = cursor_take(&in, file.size);
		cursor_take(&in, -file.size % 8U);
	} while (index--);
	if (in.overrun)
		return;
	if (file.kind == FILE_WITH_PATH && (!content.size || !content.data[content.size - 1])) {
		append_path(out, content);
		text_append_raw(out, file.is_deleted ? " (deleted)" : "");
	} else if (file.kind == FILE_WITHOUT_PATH) {
		append_pathless(out, &file, content);
	} else if (file.kind == FILE_SOCKET) {
		append_socket(out, &file, cursor_over(content));
	}
}

void file_names_attach(struct schema *schema, size_t file_count)
{
	if (file_count > 0)
		tracefs_decoder_add_text(schema, "file", append_file);
	if (file_count > 1)
		tracefs_decoder_add_text(schema, "other_file", append_file);
}
