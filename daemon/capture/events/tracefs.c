#include "capture/events/tracefs.h"

#include "base/file.h"
#include "base/text.h"

#include <linux/magic.h>
#include <pthread.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#define TRACEFS_PATH "/sys/kernel/tracing"

struct error *tracefs_open(int *out)
{
	static pthread_mutex_t mounting = PTHREAD_MUTEX_INITIALIZER;
	struct error *error = NULL;
	struct statfs status;

	pthread_mutex_lock(&mounting);
	if ((statfs(TRACEFS_PATH, &status) || status.f_type != TRACEFS_MAGIC) &&
	    mount("tracefs", TRACEFS_PATH, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL))
		error = error_errno("cannot mount tracefs on " TRACEFS_PATH);
	pthread_mutex_unlock(&mounting);
	return error ?: folder_open(AT_FDCWD, TRACEFS_PATH, out);
}

struct error *tracefs_list(int tracefs, string_vector *out)
{
	AUTO_VECTOR byte_vector text = {0};

	TRY(file_read(tracefs, "available_events", &text));
	for (struct cursor in = cursor_over((struct bytes){text.items, text.count}); in.left;) {
		struct bytes line = cursor_until(&in, '\n');

		if (memchr(line.data, ':', line.size) && !bytes_start_with(line, TRACEFS_OWN_PREFIX))
			vector_push(out, memory_copy(line.data, line.size));
	}
	return NULL;
}

struct error *tracefs_read_format(int tracefs, const char *event, char **format, uint32_t *id)
{
	int system_length = (int)strcspn(event, ":");
	AUTO_FREE char *path = string_format("events/%.*s/%s/format", system_length, event, event + system_length + 1);
	AUTO_VECTOR byte_vector text = {0};

	TRY(file_read(tracefs, path, &text));
	const char *id_line = strstr((char *)text.items, "\nID:");

	if (!id_line)
		return error_new("%s states no ID", path);
	*id = strtoul(id_line + strlen("\nID:"), NULL, 10);
	*format = text_clean((struct bytes){text.items, text.count}, TEXT_PLAIN);
	return NULL;
}
