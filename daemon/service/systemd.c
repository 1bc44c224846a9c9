#include "service/systemd.h"

#include "base/log.h"
#include "base/quantity.h"

#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

static void send_to_journal(const struct log_entry *entry)
{
	static const int priorities[] = {
		[LOG_LEVEL_ERROR] = LOG_ERR, [LOG_LEVEL_WARNING] = LOG_WARNING, [LOG_LEVEL_NOTICE] = LOG_NOTICE};
	AUTO_STRINGS string_vector fields = {0};
	AUTO_VECTOR VECTOR(struct iovec) parts = {0};

	vector_push(&fields, string_format("MESSAGE=%s", entry->message));
	vector_push(&fields, string_format("PRIORITY=%d", priorities[entry->level]));
	if (entry->topic)
		vector_push(&fields, string_format("TRACECTL_TOPIC=%s", entry->topic));
	if (entry->session)
		vector_push(&fields, string_format("TRACECTL_SESSION=%s", entry->session));
	vector_for_each(field, &fields)
		vector_push(&parts, {*field, strlen(*field)});
	sd_journal_sendv(parts.items, (int)parts.count);
}

void systemd_take_log(void)
{
	struct stat status = {0};

	fstat(STDERR_FILENO, &status);
	AUTO_FREE char *stream = string_format("%lu:%lu", status.st_dev, status.st_ino);

	/* The variable is inherited also where standard error has been redirected. */
	if (!strcmp(getenv("JOURNAL_STREAM") ?: "", stream))
		log_set_sink(send_to_journal);
}

struct error *systemd_take_socket(int *out)
{
	int count = sd_listen_fds(true);

	*out = -1;
	if (count <= 0)
		return NULL;
	if (count > 1 || sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, true, NULL, 0) <= 0)
		return error_new("systemd must pass one listening Unix stream socket; check tracectld.socket");
	*out = SD_LISTEN_FDS_START;
	return NULL;
}

/* On the loop, since that is what clients depend on. */
static void feed_watchdog(uv_timer_t *timer)
{
	sd_notify(false, "WATCHDOG=1");
}

void systemd_open(struct systemd *systemd, uv_loop_t *loop)
{
	uint64_t limit_us;

	uv_timer_init(loop, &systemd->watchdog);
	if (sd_watchdog_enabled(false, &limit_us) > 0)
		uv_timer_start(&systemd->watchdog, feed_watchdog, 0, limit_us / 3000 + 1);
}

void systemd_tell_ready(struct systemd *systemd)
{
	if (!systemd->is_ready)
		sd_notify(false, "READY=1");
	systemd->is_ready = true;
}

void systemd_tell_status(struct systemd *systemd, const struct sessions *sessions)
{
	uint64_t running = 0, stored = 0, lost = 0;

	if (!getenv("NOTIFY_SOCKET"))
		return;
	vector_for_each(session, &sessions->list) {
		stored += (*session)->phase == PHASE_STORED;
		if ((*session)->phase != PHASE_RUNNING)
			continue;
		AUTO_JSON json_t *description = session_describe(*session);

		running++;
		lost += json_get_integer(description, "lost") + json_get_integer(description, "expired_lost");
	}
	AUTO_FREE char *status =
		string_format("STATUS=%s session%s running, %s record%s lost; %s stored; spool %s",
			      count_text(running).text, plural(running), count_text(lost).text, plural(lost),
			      count_text(stored).text, size_text(sessions->quotas.used).text);

	if (systemd->status && !strcmp(systemd->status, status))
		return;
	sd_notify(false, status);
	free(systemd->status);
	systemd->status = TAKE(status);
}

void systemd_close(struct systemd *systemd)
{
	sd_notify(false, "STOPPING=1");
	uv_close((uv_handle_t *)&systemd->watchdog, NULL);
	free(TAKE(systemd->status));
}
