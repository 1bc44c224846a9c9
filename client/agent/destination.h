/* A kind of server that takes pushes. Only its requests and the meaning of its answers are its own: the queue, the
 * retries, the secrets and the counts are the same for all. */
#pragma once

#include "client/agent/parts.h"

enum verdict {
	VERDICT_TAKEN,
	VERDICT_LATER,	  /* the server is busy or away */
	VERDICT_MISTAKEN, /* the address, the credentials or the certificate are wrong, and the profile is not */
	VERDICT_REFUSED,  /* for good, in whole or in part */
};

struct http_response {
	long status;
	const char *content_type; /* empty if it has none */
	struct bytes body;
};

struct judgement {
	enum verdict verdict;
	char *reason;		 /* in the server's words, for the caller to free; or NULL */
	uint64_t rejected_count; /* of profiles, where the server has taken the request's others; else 0 */
};

struct destination {
	const char *protocol;	    /* as --protocol names it, and as the heads of its parts do */
	const char *format;	    /* in which the converter writes its parts */
	const char *path;	    /* at the end of the URL */
	const char *const *headers; /* ends with NULL */
	bool allows_dots_in_labels;
	/* Appends the body of the request. The same part and labels always give the same bytes. */
	struct error *(*encode)(const struct part *part, const json_t *labels, byte_vector *out);
	/* It is not asked about web pages. */
	struct judgement (*judge)(const struct http_response *response);
};

extern const struct destination pyroscope_destination, otlp_destination;
