#include "base/file.h"
#include "convert/decode/tracefs.h"
#include "convert/model/values.h"
#include "unit.h"

#include <linux/futex.h>

static const char format[] = "name: made_up\nID: 1\nformat:\n"
			     "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
			     "\tfield:s8 small;\toffset:8;\tsize:1;\tsigned:1;\n"
			     "\tfield:char name[3];\toffset:9;\tsize:3;\tsigned:0;\n"
			     "\tfield:short pair[2];\toffset:12;\tsize:4;\tsigned:1;\n"
			     "\tfield:__data_loc char[] path;\toffset:16;\tsize:4;\tsigned:0;\n"
			     "\tfield:__rel_loc u16[] list;\toffset:20;\tsize:4;\tsigned:0;\n"
			     "\tfield:void * place;\toffset:24;\tsize:8;\tsigned:0;\n\n"
			     "print fmt: \"field:%d\", REC->small\n";

/* From byte 8 of the record on. */
static const char payload[] = "\xfe"
			      "abc"
			      "\x01\x00\xff\xff"
			      "\x20\x00\x04\x00"
			      "\x0c\x00\x04\x00"
			      "\x10\0\0\0\0\0\0\xff"
			      "/ab\0"
			      "\x05\x00\x00\x01";

/* The fields' values as JSON, separated by blanks. */
static char *decode(const char *text, struct bytes record)
{
	CLEANUP(trace_free) struct trace trace = {0};
	struct schema *schema = vector_slot(&trace.schemas, 0);
	byte_vector out = {0};

	assert_succeeds(tracefs_decoder_attach(schema, text, &(string_vector){0}));
	for (uint32_t field = 0; field < schema->fields.count; field++) {
		text_append_format(&out, "%s%s=", field ? " " : "", schema->fields.items[field].name);
		value_append(&out, schema->read_field(schema, &(struct event){.payload = record}, field), TEXT_JSON);
	}
	return text_terminate(&out);
}

static void every_kind_of_field_is_decoded(void **state)
{
	AUTO_FREE char *text = decode(format, (struct bytes){(const uint8_t *)payload, sizeof(payload) - 1});

	assert_string_equal(text,
			    "small=-2 name=\"abc\" pair=[1,-1] path=\"/ab\" list=[5,256] place=\"0xff00000000000010\"");
}

static void fields_past_the_end_of_a_record_are_null(void **state)
{
	AUTO_FREE char *text = decode(format, (struct bytes){(const uint8_t *)payload, 12});

	assert_string_equal(text, "small=-2 name=\"abc\" pair=[1,-1] path=null list=null place=null");
}

/* Only 32-bit programs make this call, and their calls are not captured; but other tools' files have it. */
static void futex_time32_has_the_names_of_futex_operations(void **state)
{
	CLEANUP(trace_free) struct trace trace = {0};
	struct schema *schema = vector_slot(&trace.schemas, 0);
	AUTO_VECTOR byte_vector out = {0}, scratch = {0};

	schema->name = string_copy("syscalls:sys_enter_futex_time32");
	assert_succeeds(tracefs_decoder_attach(schema,
					       "\tfield:int __syscall_nr;\toffset:8;\tsize:4;\tsigned:1;\n\tfield:int "
					       "op;\toffset:16;\tsize:4;\tsigned:0;\n",
					       &(string_vector){0}));
	event_append_fields(
		&out, &(struct stream){.trace = &trace, .schemas = trace.schemas},
		&(struct event){.payload = {(const uint8_t *)(uint32_t[]){
						    240, 0, FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME},
					    12}},
		&scratch);
	assert_string_equal(text_terminate(&out), " op=393 (FUTEX_WAIT_BITSET_PRIVATE|FUTEX_CLOCK_REALTIME)");
}

static size_t count_text_in(const char *text, const char *wanted)
{
	size_t count = 0;

	for (; (text = strstr(text, wanted)); text++)
		count++;
	return count;
}

/* Its own fields are those that a format lists, without the common ones and a system call's number. */
static void the_formats_of_the_corpus_all_parse(void **state)
{
	AUTO_FREE char *path = string_format("%s/tracefs-formats/formats0.zip", getenv("TRACECTL_CORPUS") ?: "");
	AUTO_FREE char *command = string_format("unzip -p '%s'", path);
	AUTO_VECTOR byte_vector all = {0};
	size_t count = 0;

	if (access(path, R_OK))
		skip();
	FILE *unzipped = popen(command, "r");

	for (int byte; (byte = getc(unzipped)) != EOF;)
		vector_push(&all, byte);
	assert_int_equal(pclose(unzipped), 0);
	for (char *next = text_terminate(&all), *end; (end = strstr(next, "\nprint fmt:")); next = end + 1, count++) {
		*end = '\0';
		AUTO_FREE char *text = decode(strstr(next, "\nformat:"), (struct bytes){0});

		assert_int_equal(count_text_in(text, "="), count_text_in(next, "\tfield:") -
								   count_text_in(next, " common_") -
								   count_text_in(next, " __syscall_nr;"));
	}
	assert_int_equal(count, 2751);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_field_is_decoded),
		cmocka_unit_test(fields_past_the_end_of_a_record_are_null),
		cmocka_unit_test(futex_time32_has_the_names_of_futex_operations),
		cmocka_unit_test(the_formats_of_the_corpus_all_parse),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
