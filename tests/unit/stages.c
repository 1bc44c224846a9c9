/* Stages of the converter, driven by hand and not by an importer. */
#include "convert/analyze/select/selection.h"
#include "convert/resolve/resolver.h"
#include "tests/unit/unit.h"

#include "convert/model/values.h"

enum { PID = 7, CODE_START = 0x1000, CODE_END = 0x2000 };

/* A source with one kind of event, and a sink that writes down each stack. */
struct bench {
	struct trace trace;
	struct pool pool;
	struct diagnostics diagnostics;
	struct view view;
	struct stream stream;
	struct stage *chain;
	byte_vector stacks;
};

struct recorder {
	struct stage stage;
	struct bench *bench;
};

static struct error *write_down(void *self, struct event *event)
{
	struct bench *bench = ((struct recorder *)self)->bench;

	value_append_stack(&bench->stacks, &bench->stream, event->stack, ";", TEXT_PLAIN);
	vector_push(&bench->stacks, ' ');
	return NULL;
}

static void end_chain(struct bench *bench)
{
	static const struct stage_methods methods = {.add = write_down};
	struct recorder *recorder = stages_append(&bench->chain, &methods, sizeof(*recorder));

	recorder->bench = bench;
}

static int set_up(void **state)
{
	struct bench *bench = *state = NEW(struct bench);

	trace_init(&bench->trace);
	pool_init(&bench->pool);
	bench->trace.kernel_symbols = KERNEL_SYMBOLS_IN_IMAGES;
	vector_push(&bench->trace.schemas, {.name = string_copy("tick"), .has_walked_stacks = true});
	stream_init(&bench->stream, &bench->trace, &bench->pool);
	assert_succeeds(view_read(NULL, &bench->view));
	return 0;
}

static int tear_down(void **state)
{
	AUTO_FREE struct bench *bench = *state;

	stages_free(&bench->chain);
	vector_free(&bench->stacks);
	stream_free(&bench->stream);
	view_free(&bench->view);
	diagnostics_free(&bench->diagnostics);
	pool_free(&bench->pool);
	trace_free(&bench->trace);
	return 0;
}

static void map_code(struct bench *bench, enum process_change_kind kind, const char *path, uint64_t start)
{
	struct module_key key = {.kind = MODULE_NAMED, .path = pool_add_string(&bench->pool, path)};

	stage_change(bench->chain, &(struct process_change){.kind = kind,
							    .pid = PID,
							    .tid = PID,
							    .start = start,
							    .end = start + CODE_END - CODE_START,
							    .module = pool_add_module(&bench->pool, key)});
}

static void a_stack_may_mix_kinds_of_frames(void **state)
{
	struct bench *bench = *state;
	struct host host = {.host_name = "here", .kernel_release = "1"};
	const uint64_t kernel_start = 0xffffffff81000000;
	struct frame frames[] = {
		{.kind = FRAME_KERNEL, .address = kernel_start + 0x30},
		{.kind = FRAME_USER, .address = CODE_START + 0x10},
		{.kind = FRAME_NAMED, .name = pool_add_string(&bench->pool, "handle_request")},
		{.kind = FRAME_USER, .address = CODE_START + 0x20},
	};
	struct event event = {
		.pid = PID, .tid = PID, .count = 1, .raw_stack.frames = {(uint8_t *)frames, sizeof(frames)}};
	struct resolver *resolver;

	assert_succeeds(resolver_append(&bench->chain, &bench->trace, &bench->view, &host, &bench->pool,
					&bench->diagnostics, &resolver));
	resolver_append_stacks(&bench->chain, resolver, false);
	end_chain(bench);
	map_code(bench, PROCESS_KERNEL_MAP, "driver", kernel_start);
	map_code(bench, PROCESS_MAP, "/bin/first", CODE_START);
	assert_succeeds(stage_add(bench->chain, &(struct event){.pid = PID, .tid = PID, .raw_stack = event.raw_stack}));
	map_code(bench, PROCESS_MAP, "/bin/second", CODE_START);
	assert_succeeds(stage_add(bench->chain, &event));
	assert_string_equal(text_terminate(&bench->stacks), "driver+0x30;first+0x10;handle_request;first+0x20 "
							    "driver+0x30;second+0x10;handle_request;second+0x20 ");
}

static void a_limit_stops_the_chain_without_a_failure(void **state)
{
	struct bench *bench = *state;
	uint64_t events_left = 2;

	selection_append_limit(&bench->chain, &events_left);
	end_chain(bench);
	assert_null(stage_add(bench->chain, &(struct event){0}));
	assert_ptr_equal(stage_add(bench->chain, &(struct event){0}), &error_stop);
	assert_ptr_equal(error_wrap(stage_add(bench->chain, &(struct event){0}), "in a file"), &error_stop);
	assert_int_equal(bench->stacks.count, 2);
	assert_null(stages_finish(bench->chain));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_stack_may_mix_kinds_of_frames, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_limit_stops_the_chain_without_a_failure, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
