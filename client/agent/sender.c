#include "client/agent/sender.h"

#include "base/clock.h"
#include "client/agent/stopping.h"
#include "config.h"

#include <curl/curl.h>

enum {
	CONNECT_SECONDS = 10,
	STALL_SECONDS = 30,
	REQUEST_SECONDS = 120,
	RETRY_AFTER_SECONDS_MAX = 300,
	REPLY_SIZE_MAX = 1024
};

struct sender {
	const char *url;
	CURL *curl;
	struct curl_slist *headers;
	byte_vector reply;
	char problem[CURL_ERROR_SIZE];
};

static size_t take_reply(const char *data, size_t size, size_t count, void *context)
{
	byte_vector *reply = context;

	byte_vector_append(reply, data, MIN(count, REPLY_SIZE_MAX - reply->count));
	return count;
}

static int check_stop(void *context, curl_off_t expected, curl_off_t received, curl_off_t total, curl_off_t sent)
{
	return !stopping_sleep(0, -1);
}

static void add_header(struct sender *sender, const char *start, const char *value)
{
	AUTO_FREE char *header = value ? string_format("%s%s", start, value) : NULL;

	if (header)
		sender->headers = curl_slist_append(sender->headers, header);
}

struct sender *sender_new(const struct push_settings *settings)
{
	struct sender *sender = NEW(struct sender);
	CURL *curl = sender->curl = curl_easy_init();

	if (!curl)
		memory_exhausted();
	sender->url = settings->url;
	add_header(sender, "Content-Type: ", "application/proto");
	add_header(sender, "Connect-Protocol-Version: ", "1");
	add_header(sender, "Expect:", "");
	add_header(sender, "Authorization: Bearer ", settings->token);
	add_header(sender, "X-Scope-OrgID: ", settings->tenant);
	curl_easy_setopt(curl, CURLOPT_URL, settings->url);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, sender->headers);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "tracectl/" PACKAGE_VERSION);
	curl_easy_setopt(curl, CURLOPT_USERNAME, settings->user);
	curl_easy_setopt(curl, CURLOPT_PASSWORD, settings->password);
	if (settings->ca_file) {
		curl_easy_setopt(curl, CURLOPT_CAINFO, settings->ca_file);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)REQUEST_SECONDS);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, sender->problem);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_reply);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, &sender->reply);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_stop);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	return sender;
}

static enum verdict judge(long status, bool is_json)
{
	if (status == 408 || status == 429 || status >= 500)
		return VERDICT_LATER;
	/* Pyroscope refuses in JSON. Other servers answer 400 to any request, as to plain HTTP on a port for TLS. */
	return status == 413 || (is_json && (status == 400 || status == 409 || status == 422)) ? VERDICT_REFUSED
											       : VERDICT_MISTAKEN;
}

static struct answer read_answer(struct sender *sender)
{
	const char *type = NULL;
	curl_off_t retry_after = 0;
	long status = 0;

	curl_easy_getinfo(sender->curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_getinfo(sender->curl, CURLINFO_CONTENT_TYPE, &type);
	curl_easy_getinfo(sender->curl, CURLINFO_RETRY_AFTER, &retry_after);
	/* Such as a login page. Taking it for an answer would lose every profile. */
	bool is_page = type && string_starts_with(type, "text/html");

	if (status / 100 == 2 && !is_page)
		return (struct answer){VERDICT_TAKEN};
	char *text = text_terminate(&sender->reply);
	AUTO_JSON json_t *reply = json_loads(text, 0, NULL);

	text[strcspn(text, "\r\n")] = '\0';
	const char *cause = is_page ? "a web page" : json_get_string(reply, "message", *text ? text : "no reason");
	struct answer answer = {judge(status, type && string_starts_with(type, "application/json")),
				error_new("%s answered %ld, with %s%s", sender->url, status,
					  is_page || !*text ? "" : "the reason: ", cause),
				MIN(MAX(retry_after, 0), RETRY_AFTER_SECONDS_MAX) * NS_PER_SECOND};

	if (answer.verdict == VERDICT_MISTAKEN)
		answer.error = error_advise(answer.error, "check the %s",
					    status == 401 || status == 403 ? "credentials and the tenant" : "URL");
	return answer;
}

struct answer sender_post(struct sender *sender, struct bytes body)
{
	sender->reply.count = 0;
	curl_easy_setopt(sender->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
	curl_easy_setopt(sender->curl, CURLOPT_POSTFIELDS, body.data);
	CURLcode code = curl_easy_perform(sender->curl);

	if (!code)
		return read_answer(sender);
	struct error *error = error_new("cannot push to %s: %s", sender->url,
					*sender->problem ? sender->problem : curl_easy_strerror(code));

	if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
		return (struct answer){VERDICT_MISTAKEN,
				       error_advise(error, "--ca-file names the certificates to trust")};
	return (struct answer){VERDICT_LATER, error};
}

void sender_free(struct sender *sender)
{
	if (!sender)
		return;
	curl_easy_cleanup(sender->curl);
	curl_slist_free_all(sender->headers);
	vector_free(&sender->reply);
	free(sender);
}
