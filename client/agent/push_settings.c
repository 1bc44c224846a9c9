#include "client/agent/push_settings.h"

#include "base/quantity.h"
#include "client/agent/destination.h"
#include "client/agent/secrets.h"
#include "client/agent/sessions.h"
#include "client/view_options.h"

#include <curl/curl.h>
#include <sys/utsname.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* Pyroscope takes 30 labels. This leaves room for ours, and for those that it adds itself. */
enum { LABELS_MAX = 20, LABEL_NAME_MAX = 1024, LABEL_VALUE_MAX = 2048 };

static void close_url(CURLU **url)
{
	curl_url_cleanup(*url);
}

static char *url_part(CURLU *url, CURLUPart part, unsigned flags)
{
	char *found = NULL, *copy = curl_url_get(url, part, &found, flags) ? NULL : string_copy(found);

	curl_free(found);
	return copy;
}

/* --protocol decides, or else the path's end. */
static struct error *choose_destination(struct push_settings *settings, const char *path)
{
	static const struct destination *const destinations[] = {&pyroscope_destination, &otlp_destination};

	settings->destination = destinations[0];
	for (size_t index = 0; index < ARRAY_LENGTH(destinations); index++) {
		const struct destination *destination = destinations[index];
		bool is_named = settings->protocol && !strcmp(settings->protocol, destination->protocol);
		bool has_path = string_ends_with(path, destination->path);

		if (has_path && settings->protocol && !is_named)
			return error_usage("it ends in the path of the protocol %s, but --protocol is %s",
					   destination->protocol, settings->protocol);
		if (has_path || is_named)
			settings->destination = destination;
	}
	return NULL;
}

/* No message repeats the text, which may have a password in it. */
static struct error *parse_url(struct push_settings *settings, const char *text)
{
	CLEANUP(close_url) CURLU *url = curl_url();
	CURLUcode code = curl_url_set(url, CURLUPART_URL, text, 0);
	AUTO_FREE char *scheme = url_part(url, CURLUPART_SCHEME, 0), *path = url_part(url, CURLUPART_PATH, 0);

	if (code || !scheme || !path || !STRING_IS_ONE_OF(scheme, "http", "https"))
		return error_usage("%s; write it like http://localhost:4040",
				   curl_url_strerror(code ?: CURLUE_UNSUPPORTED_SCHEME));
	while (string_ends_with(path, "/"))
		path[strlen(path) - 1] = '\0';
	TRY(choose_destination(settings, path));
	const char *ending = settings->destination->path;
	AUTO_FREE char *whole_path = string_format("%s%s", path, string_ends_with(path, ending) ? "" : ending);

	settings->user = settings->user ?: url_part(url, CURLUPART_USER, CURLU_URLDECODE);
	settings->password = url_part(url, CURLUPART_PASSWORD, CURLU_URLDECODE);
	curl_url_set(url, CURLUPART_USER, NULL, 0);
	curl_url_set(url, CURLUPART_PASSWORD, NULL, 0);
	curl_url_set(url, CURLUPART_PATH, whole_path, 0);
	settings->url = url_part(url, CURLUPART_URL, 0);
	return NULL;
}

static struct error *add_label(struct push_settings *settings, const char *pair)
{
	json_t *labels = settings->labels;
	bool allows_dots = settings->destination->allows_dots_in_labels;
	size_t length = strspn(pair, allows_dots ? NAME_LETTERS "0123456789." : NAME_LETTERS "0123456789");
	const char *sign = pair + length + strspn(pair + length, " \t");

	if (*sign != '=' || !strspn(pair, NAME_LETTERS) || length > LABEL_NAME_MAX)
		return error_usage(
			"'%s' is not NAME=VALUE, with a name of letters, digits%s and '_' that starts with no digit",
			pair, allows_dots ? ", '.'" : "");
	AUTO_FREE char *name = memory_copy(pair, length);
	AUTO_FREE char *value = text_clean(bytes_of_string(sign + 1 + strspn(sign + 1, " \t")), TEXT_PLAIN);

	if (string_starts_with(name, "__"))
		return error_usage("names that start with __, as %s does, are Pyroscope's own", name);
	if (!*value || strlen(value) > LABEL_VALUE_MAX)
		return error_usage("the value of %s must have 1 to %d bytes", name, LABEL_VALUE_MAX);
	if (json_object_get(labels, name))
		return error_usage("%s is given twice; keep one", name);
	json_set_string(labels, name, value);
	return json_object_size(labels) > LABELS_MAX ? error_usage("there can be at most %d labels", LABELS_MAX) : NULL;
}

static struct error *apply(struct push_settings *settings, const struct option *option)
{
	AUTO_STRINGS string_vector pairs = {0};

	if (option_is(option, "--label"))
		text_split_list(option->value, &pairs);
	vector_for_each(pair, &pairs)
		TRY(add_label(settings, *pair));
	if (option_is(option, "--password-file"))
		return secret_read_line(option->value, &settings->password);
	if (option_is(option, "--token-file"))
		return secret_read_line(option->value, &settings->token);
	if (option_is(option, "--tenant") && (!*option->value || strpbrk(option->value, " \t\r\n")))
		return error_usage("it is one word");
	if (option_is(option, "--ca-file") && access(option->value, R_OK))
		return error_errno("--ca-file: cannot read %s", option->value);
	return NULL;
}

static struct error *check_fit(const char *option, bool goes_on)
{
	if (!goes_on && STRING_IS_ONE_OF(option, "--interval", "--catch-up", "--state-dir"))
		return error_usage("%s: it is for --follow", option);
	if (goes_on &&
	    STRING_IS_ONE_OF(option, "--retry-for", "--now", "--time-start", "--time-end", "--between", "--last",
			     "--since", "--until", "--member", "--debuginfod", "--debuginfod-timeout"))
		return error_usage("%s: it is for a single push, and not for one that goes on", option);
	return NULL;
}

struct error *push_settings_parse(const struct invocation *invocation, const char *source, bool goes_on,
				  struct push_settings *out)
{
	const char *url = invocation_value(invocation, "--url");
	struct utsname host = {0};
	AUTO_JSON json_t *parameters = json_object();

	*out = (struct push_settings){.source = string_copy(source), .labels = json_object()};
	if (!url)
		return error_usage("--url is missing; it says where the server is, as in http://localhost:4040");
	TRY(goes_on ? sessions_check_name(source) : NULL);
	vector_for_each(option, &invocation->options)
		TRY(check_fit(option->spec->name, goes_on));
	TRY(view_options_parse(invocation, &out->view));
	TRY(invocation_to_parameters(invocation, OWNER_PUSH, parameters));
	TRY(options_read(
		(const struct option_spec *[]){destination_option_specs, pace_option_specs, push_option_specs, NULL},
		parameters, out));
	TRY_WRAP(parse_url(out, url), "--url");
	vector_for_each(option, &invocation->options)
		TRY(option_blame(option, apply(out, option)));
	if (out->token && (out->user || out->password))
		return error_usage("--token-file and --user are two ways to authenticate; keep one");
	if (!out->user != !out->password)
		return error_usage("--user and --password-file go together; give both");
	if (out->catch_up_ns < 2 * out->interval_ns)
		return error_usage("--interval can be at most half of --catch-up, which is %s",
				   duration_text(out->catch_up_ns).text);
	uname(&host);
	if (!json_object_get(out->labels, "host"))
		json_set_string(out->labels, "host", host.nodename);
	return NULL;
}

void push_settings_free(struct push_settings *settings)
{
	char *texts[] = {settings->name,  settings->source, settings->url,     settings->user,	  settings->password,
			 settings->token, settings->tenant, settings->ca_file, settings->protocol};

	for (size_t index = 0; index < ARRAY_LENGTH(texts); index++)
		free(texts[index]);
	json_decref(settings->labels);
	json_decref(settings->view);
}
