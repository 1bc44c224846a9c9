#include "convert/inspect/hotspot/describe.h"

#include "convert/inspect/hotspot/answers.h"
#include "convert/inspect/hotspot/sleepers.h"

/* JSON's escapes may double the size of the notes. */
enum { KNOWN_JVMS = 256, NOTES_SIZE_MAX = 256 << 10, QUESTION_NUMBERS = 3 };

/* Every call brings all that is needed to work this out again. */
struct known_jvm {
	int64_t serial;
	struct jvm_layout layout;
	jvm_positions positions;
};

static struct error *find_jvm(const struct message *call, struct jvm_memory *memory, struct known_jvm **out)
{
	static struct known_jvm known_jvms[KNOWN_JVMS];
	const json_t *parameters = message_parameters(call);
	int64_t serial = json_get_integer(parameters, "serial");
	struct known_jvm *known = *out = &known_jvms[(uint64_t)serial % KNOWN_JVMS];

	if (serial && known->serial == serial)
		return NULL;
	known->serial = 0;
	vector_free(&known->positions);
	TRY(jvm_layout_read(&known->layout, memory, message_descriptor(call, json_object_get(parameters, "library")),
			    json_get_integer(parameters, "start"), json_get_integer(parameters, "file_offset")));
	known->serial = serial;
	return NULL;
}

static uint64_t number_at(const json_t *numbers, size_t index)
{
	return json_integer_value(json_array_get(numbers, index));
}

static json_t *answer_all(struct jvm *jvm, const json_t *questions)
{
	AUTO_VECTOR byte_vector note = {0};
	json_t *answers = json_array();

	for (size_t at = 0, size = 0; at < json_array_size(questions) && size < NOTES_SIZE_MAX;
	     at += QUESTION_NUMBERS) {
		struct jvm_question question = {.address = number_at(questions, at),
						.method = number_at(questions, at + 1),
						.stamp = number_at(questions, at + 2)};
		uint32_t stamp = jvm_answer(jvm, question, &note);

		/* What could not be read any more may well have been there. */
		if (jvm->memory.has_ended)
			break;
		json_array_append_new(answers, stamp == question.stamp
						       ? json_null()
						       : json_pack("[I, s]", (json_int_t)stamp, text_terminate(&note)));
		size += note.count;
	}
	return answers;
}

/* Before a JVM has started, no code is its own: the addresses are another JIT compiler's, or the bounds of memory that
 * it is setting up. The daemon asks again about those that stay in use. */
static json_t *answer_none(const json_t *questions)
{
	json_t *answers = json_array();

	for (size_t at = 0; at < json_array_size(questions); at += QUESTION_NUMBERS)
		json_array_append_new(answers, json_null());
	return answers;
}

struct error *hotspot_describe(const struct message *call, json_t **out)
{
	const json_t *parameters = message_parameters(call);
	struct jvm jvm = {.memory.fd = message_descriptor(call, json_object_get(parameters, "memory"))};
	struct known_jvm *known;
	struct error *error = find_jvm(call, &jvm.memory, &known);
	const char *sleepers = json_get_string(parameters, "sleepers", "");
	AUTO_JSON json_t *reply = json_pack("{s:[]}", "frames");
	const json_t *questions = json_object_get(parameters, "questions");
	bool is_starting = error && error->kind == ERROR_WRONG_STATE;

	jvm.layout = &known->layout;
	if (is_starting)
		json_object_set_new(reply, "answers", answer_none(questions));
	else if (!error)
		json_object_set_new(reply, "answers", answer_all(&jvm, questions));
	if (!strcmp(sleepers, "all"))
		known->positions.count = 0;
	if (!error && *sleepers)
		jvm_list_sleeping_frames(&jvm, &known->positions, json_object_get(reply, "frames"));
	jvm_memory_free(&jvm.memory);
	if (error && !is_starting && !jvm.memory.has_ended)
		return error;
	error_free(error);
	json_object_set_new(reply, "has_ended", json_boolean(jvm.memory.has_ended));
	*out = TAKE(reply);
	return NULL;
}
