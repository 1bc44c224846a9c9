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
	/* A request that is cut off must be sent again, though the server may have kept it. So a stop waits for it. */
	STOP_GRACE_SECONDS = 3,
	REPLY_SIZE_MAX = 1 << 20,
	REASON_LENGTH_MAX = 1024,
};

struct sender {
	const char *url;
	const struct destination *destination;
	uint64_t stopping_since_ns;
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
	struct sender *sender = context;

	if (stopping_sleep(0, -1))
		return false;
	sender->stopping_since_ns = sender->stopping_since_ns ?: clock_now_ns();
	return clock_now_ns() - sender->stopping_since_ns > STOP_GRACE_SECONDS * NS_PER_SECOND;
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
	sender->destination = settings->destination;
	for (const char *const *header = settings->destination->headers; *header; header++)
		add_header(sender, *header, "");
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
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, sender);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	return sender;
}

/* Such as a login page, or a proxy's error. Taking it for the server's answer would lose every profile. */
static enum verdict judge_web_page(long status)
{
	if (status == 408 || status == 429 || status >= 500)
		return VERDICT_LATER;
	return status == 413 ? VERDICT_REFUSED : VERDICT_MISTAKEN;
}

/* Unless the destination has read a reason, it is the message of a JSON object, or else the body's first line. */
static struct error *explain(struct sender *sender, long status, const struct judgement *judgement)
{
	const char *body = text_terminate(&sender->reply);
	AUTO_JSON json_t *object = judgement->reason ? NULL : json_loads(body, 0, NULL);
	const char *reason = judgement->reason ?: json_get_string(object, "message", body);
	int length = (int)MIN(strcspn(reason, "\r\n"), REASON_LENGTH_MAX);

	if (judgement->verdict == VERDICT_TAKEN)
		return judgement->reason ? error_new("%s took the profiles, but: %.*s", sender->url, length, reason)
					 : NULL;
	return error_new("%s answered %ld%s, with %s%.*s", sender->url, status,
			 judgement->rejected_count ? " but rejected profiles" : "",
			 length ? "the reason: " : "no reason", length, reason);
}

static struct answer read_answer(struct sender *sender)
{
	struct http_response response = {.body = vector_bytes(&sender->reply)};
	curl_off_t retry_after = 0;

	curl_easy_getinfo(sender->curl, CURLINFO_RESPONSE_CODE, &response.status);
	curl_easy_getinfo(sender->curl, CURLINFO_CONTENT_TYPE, &response.content_type);
	curl_easy_getinfo(sender->curl, CURLINFO_RETRY_AFTER, &retry_after);
	response.content_type = response.content_type ?: "";
	long status = response.status;
	struct answer answer = {.status = status,
				.retry_after_ns = MIN(MAX(retry_after, 0), RETRY_AFTER_SECONDS_MAX) * NS_PER_SECOND};

	if (string_starts_with(response.content_type, "text/html")) {
		answer.verdict = judge_web_page(status);
		answer.error = error_new("%s answered %ld, with a web page", sender->url, status);
	} else {
		struct judgement judgement = sender->destination->judge(&response);

		answer.verdict = judgement.verdict;
		answer.rejected_count = judgement.rejected_count;
		answer.error = explain(sender, status, &judgement);
		free(judgement.reason);
	}
	if (answer.verdict == VERDICT_MISTAKEN)
		answer.error = error_advise(answer.error, "check the %s",
					    status == 401 || status == 403 ? "credentials and the tenant"
									   : "URL and --protocol");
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
