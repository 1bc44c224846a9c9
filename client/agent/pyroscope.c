/* Pyroscope's own push service. */
#include "client/agent/destination.h"
#include "client/agent/pyroscope.pb-c.h"

static char *format_uuid(XXH128_hash_t hash)
{
	unsigned long long high = hash.high64, low = hash.low64;

	return string_format("%08llx-%04llx-8%03llx-8%03llx-%012llx", high >> 32, high >> 16 & 0xffff, high & 0xfff,
			     low >> 52, low & 0xffffffffffff);
}

static int compare_labels(const void *left, const void *right)
{
	return strcmp(((const Pyroscope__Label *)left)->name, ((const Pyroscope__Label *)right)->name);
}

static struct error *encode(const struct part *part, const json_t *labels, byte_vector *out)
{
	AUTO_VECTOR VECTOR(Pyroscope__Label) pairs = {0};
	AUTO_VECTOR VECTOR(Pyroscope__Label *) pointers = {0};
	AUTO_FREE char *id = format_uuid(part_identify(part, json_get_string(labels, "host", "")));

	json_for_each_member(name, value, labels)
		vector_push(&pairs, {{&pyroscope__label__descriptor}, (char *)name, (char *)json_string_value(value)});
	vector_sort(&pairs, compare_labels);
	vector_for_each(pair, &pairs)
		vector_push(&pointers, pair);
	Pyroscope__Profile profile = {
		{&pyroscope__profile__descriptor}, {part->content.size, (uint8_t *)part->content.data}, id};
	Pyroscope__Series series = {
		{&pyroscope__series__descriptor}, pointers.count, pointers.items, 1, &(Pyroscope__Profile *){&profile}};
	Pyroscope__Request request = {{&pyroscope__request__descriptor}, 1, &(Pyroscope__Series *){&series}};

	pyroscope__request__pack(&request, vector_extend(out, pyroscope__request__get_packed_size(&request)));
	return NULL;
}

static enum verdict judge_failure(long status, bool is_json)
{
	if (status == 408 || status == 429 || status >= 500)
		return VERDICT_LATER;
	/* Pyroscope refuses in JSON. Other servers answer 400 to any request, as to plain HTTP on a port for TLS. */
	return status == 413 || (is_json && (status == 400 || status == 409 || status == 422)) ? VERDICT_REFUSED
											       : VERDICT_MISTAKEN;
}

static struct judgement judge(const struct http_response *response)
{
	if (response->status / 100 == 2)
		return (struct judgement){.verdict = VERDICT_TAKEN};
	return (struct judgement){.verdict = judge_failure(response->status, string_starts_with(response->content_type,
												"application/json"))};
}

const struct destination pyroscope_destination = {
	.protocol = "pyroscope",
	.format = "pyroscope",
	.path = "/push.v1.PusherService/Push",
	.headers = (const char *const[]){"Content-Type: application/proto", "Connect-Protocol-Version: 1", NULL},
	.encode = encode,
	.judge = judge,
};
