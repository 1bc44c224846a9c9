#include "client/debug_downloads.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/quantity.h"
#include "config.h"

#ifdef HAVE_DEBUGINFOD

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#define DEFAULT_TIMEOUT_NS (60 * NS_PER_SECOND)

/* Loaded on request: with libcurl and its kin it would take longer to load than most commands take to run. */
static void *library;
#define CALL(function, ...) ((typeof(&(function)))dlsym(library, #function))(__VA_ARGS__)

static int check_deadline(debuginfod_client *client, long done, long total)
{
	const struct debug_downloads *downloads = CALL(debuginfod_get_user_data, client);

	return clock_now_ns() > downloads->deadline_ns;
}

struct error *debug_downloads_open(struct debug_downloads *downloads, const struct invocation *invocation)
{
	const char *timeout = invocation_value(invocation, "--debuginfod-timeout"), *urls = getenv("DEBUGINFOD_URLS");

	downloads->timeout_ns = DEFAULT_TIMEOUT_NS;
	if (timeout)
		TRY(duration_parse(timeout, &downloads->timeout_ns));
	if (!invocation_value(invocation, "--debuginfod"))
		return NULL;
	if (!urls || !urls[strspn(urls, " ")])
		return error_usage("--debuginfod needs a server; set DEBUGINFOD_URLS to your distribution's");
	library = dlopen("libdebuginfod.so.1", RTLD_NOW);
	if (!library)
		return error_new("--debuginfod needs libdebuginfod (on Debian, libdebuginfod1): %s", dlerror());
	downloads->client = CALL(debuginfod_begin);
	if (!downloads->client)
		return error_new("cannot set up debuginfod");
	CALL(debuginfod_set_user_data, downloads->client, downloads);
	CALL(debuginfod_set_progressfn, downloads->client, check_deadline);
	return NULL;
}

int debug_downloads_fetch(struct debug_downloads *downloads, const char *build_id)
{
	AUTO_FREE char *decoded = hex_decode(build_id);

	if (!downloads->client || !decoded)
		return -1;
	downloads->deadline_ns = clock_now_ns() + downloads->timeout_ns;
	int fd = CALL(debuginfod_find_debuginfo, downloads->client, (const unsigned char *)build_id, 0, NULL);
	bool is_late = clock_now_ns() > downloads->deadline_ns;

	if (fd >= 0 || (!is_late && (fd == -ENOENT || fd == -EINVAL)))
		return fd < 0 ? -1 : fd;
	if (is_late)
		log_message("debuginfod timed out after %s, so some names may be missing; --debuginfod-timeout gives "
			    "it longer",
			    duration_text(downloads->timeout_ns).text);
	else
		log_message("debuginfod failed, so some names may be missing: %s; check DEBUGINFOD_URLS",
			    strerror(-fd));
	debug_downloads_close(downloads);
	return -1;
}

void debug_downloads_close(struct debug_downloads *downloads)
{
	if (downloads->client)
		CALL(debuginfod_end, TAKE(downloads->client));
}

#else

struct error *debug_downloads_open(struct debug_downloads *downloads, const struct invocation *invocation)
{
	return invocation_value(invocation, "--debuginfod")
		       ? error_new("this tracectl was built without debuginfod; use --symbol-dir")
		       : NULL;
}

int debug_downloads_fetch(struct debug_downloads *downloads, const char *build_id)
{
	return -1;
}

void debug_downloads_close(struct debug_downloads *downloads)
{
}

#endif
