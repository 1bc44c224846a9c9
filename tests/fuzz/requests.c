/* libFuzzer targets for what the daemon parses: FUZZ_FORMAT is protocol, configuration or expression. Nothing is
 * captured. */
#include "base/file.h"
#include "capture/capture.h"
#include "expression/names.h"
#include "service/configuration.h"
#include "service/start_request.h"

#include <sys/socket.h>

static void take_call(const struct message *message, bool is_restricted)
{
	CLEANUP(start_request_free) struct capture_request request;
	AUTO_JSON json_t *description = json_object();
	AUTO_VECTOR byte_vector reply = {0};
	struct error *error =
		start_request_parse(message, &(struct user){geteuid(), .is_restricted = is_restricted}, &request);

	if (!error)
		start_request_describe(&request, description);
	error_free(message_error(message));
	message_encode(message_reply(error, error ? NULL : json_text(message_method(message))), &reply);
}

/* The calls come with a descriptor of each wrong kind. */
static void receive_calls(struct bytes input)
{
	int ends[2];

	if (!input.size || socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		return;
	AUTO_CHANNEL struct channel channel = channel_over(ends[0]), sender = channel_over(ends[1]);
	AUTO_CLOSE int folder = open(".", O_RDONLY), device = open("/dev/null", O_RDONLY);
	const int descriptors[] = {folder, device};
	json_t *first = json_loadb((const char *)input.data, input.size, JSON_DISABLE_EOF_CHECK, NULL);

	if (first)
		error_free(channel_send(&sender, first, descriptors, ARRAY_LENGTH(descriptors)));
	error_free(file_write_all(sender.fd, input.data, input.size));
	channel_close(&sender);
	for (bool goes_on = true; goes_on;) {
		AUTO_MESSAGE struct message message = {0};
		struct error *error = channel_receive(&channel, &message);

		goes_on = !error && message.body;
		if (goes_on)
			take_call(&message, input.size % 2);
		error_free(error);
	}
}

static void read_configuration(struct bytes input)
{
	CLEANUP(configuration_free) struct configuration configuration;
	AUTO_CLOSE int fd = open("fuzzed.conf", O_WRONLY | O_CREAT | O_TRUNC, 0600);

	error_free(file_write_all(fd, input.data, input.size));
	struct error *error = configuration_load((struct configuration_source){"fuzzed.conf"}, false, &configuration);

	json_decref(error ? NULL : configuration_describe(&configuration));
	error_free(error);
}

static void evaluate(struct bytes input)
{
	struct known_field fields[] = {
		{"e", "n", NAME_NUMBER}, {"e", "t", NAME_TEXT}, {"e", "s", NAME_STRUCTURE}, {"f", "n", NAME_OTHER}};
	AUTO_FREE char *text = memory_copy(input.data, input.size);
	CLEANUP(expression_free) struct expression expression;
	struct error *error = expression_parse_for(text, &(known_fields){fields, ARRAY_LENGTH(fields)}, &expression);
	AUTO_VECTOR VECTOR(bool) outcomes = {0};

	if (error) {
		error_free(error);
		return;
	}
	vector_for_each(comparison, &expression.comparisons)
		vector_push(&outcomes, comparison_holds_for_number(comparison, input.size, true) ^
					       comparison_holds_for_real(comparison, bytes_of_string("2.5")) ^
					       comparison_holds_for_event(comparison, "system:name"));
	expression_evaluate(&expression, outcomes.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *format = getenv("FUZZ_FORMAT") ?: "";

	if (!strcmp(format, "protocol"))
		receive_calls((struct bytes){data, size});
	else if (!strcmp(format, "configuration"))
		read_configuration((struct bytes){data, size});
	else
		evaluate((struct bytes){data, size});
	return 0;
}
