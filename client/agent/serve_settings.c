#include "client/agent/serve_settings.h"

#include "base/quantity.h"
#include "client/agent/secrets.h"
#include "client/agent/sessions.h"
#include "client/agent_commands.h"

#include <netinet/in.h>

static struct error *parse_address(const char *text, struct addrinfo **out)
{
	const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
	bool has_brackets = colon && *text == '[' && colon[-1] == ']';
	AUTO_FREE char *host = colon ? memory_copy(text + has_brackets, colon - text - (has_brackets ? 2 : 0)) : NULL;
	int64_t number;
	struct error *error = integer_parse(port, 0, UINT16_MAX, &number);

	if (error || (host && !has_brackets && strchr(host, ':'))) {
		error_free(error);
		return error_usage("'%s' is no address; write it like 6161, 0.0.0.0:6161 or [::1]:6161", text);
	}
	AUTO_FREE char *service = string_format("%d", (int)number);
	int code = getaddrinfo(host && *host && strcasecmp(host, "localhost") != 0 ? host : "127.0.0.1", service,
			       &(struct addrinfo){.ai_socktype = SOCK_STREAM}, out);

	return code ? error_usage("cannot find '%s': %s", host, gai_strerror(code)) : NULL;
}

static bool is_loopback(const struct sockaddr *address)
{
	return address->sa_family == AF_INET6
		       ? IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr)
		       : ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
				 IN_LOOPBACKNET;
}

static struct error *apply(struct serve_settings *settings, const struct option *option)
{
	if (option_is(option, "--token-file"))
		return secret_read_line(option->value, &settings->token);
	if (option_is(option, "--tls-cert"))
		return secret_read_file(option->value, &settings->certificate);
	if (option_is(option, "--tls-key"))
		return secret_read_file(option->value, &settings->key);
	if (option_is(option, "--session"))
		text_split_list(option->value, &settings->sessions);
	vector_for_each(name, &settings->sessions)
		TRY(sessions_check_name(*name));
	return NULL;
}

struct error *serve_settings_parse(const struct invocation *invocation, struct serve_settings *out)
{
	const char *address = invocation_value(invocation, "--listen") ?: DEFAULT_LISTEN_ADDRESS;

	TRY_WRAP(parse_address(address, &out->address), "--listen");
	vector_for_each(option, &invocation->options)
		TRY(option_blame(option, apply(out, option)));
	if (!out->certificate != !out->key)
		return error_usage("--tls-cert and --tls-key go together; give both");
	if (!out->token && !is_loopback(out->address->ai_addr))
		return error_usage(
			"--listen: other machines can reach %s, so it needs a bearer token; give --token-file",
			address);
	return NULL;
}

char *serve_settings_describe(const struct serve_settings *settings, const struct sockaddr *address)
{
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
	bool has_brackets = address->sa_family == AF_INET6;

	getnameinfo(address, settings->address->ai_addrlen, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	return string_format("%s://%s%s%s:%s", settings->key ? "https" : "http", has_brackets ? "[" : "", host,
			     has_brackets ? "]" : "", port);
}

void serve_settings_free(struct serve_settings *settings)
{
	if (settings->address)
		freeaddrinfo(settings->address);
	string_vector_free(&settings->sessions);
	free(settings->token);
	free(settings->certificate);
	free(settings->key);
}
