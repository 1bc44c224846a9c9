/* Event Tracing for Windows: the .etl files of WPR, xperf and PerfView. */
#include "convert/import/etl/delivery.h"
#include "convert/source/recording.h"

static bool recognises(const struct input *input)
{
	return etl_header_is_there(input->content);
}

static struct error *open_etl(const struct input *input, struct source *source, void **out)
{
	struct etl *etl = *out = NEW(struct etl);

	*etl = (struct etl){source, input->content, .tasks = {source}, .images = {source, &etl->tasks}};
	recording_begin(source, "etl");
	source->trace.kernel_symbols = KERNEL_SYMBOLS_IN_IMAGES;
	TRY(etl_header_read(&etl->header, input->content));
	json_set_integer(source->description, "windows_build", etl->header.windows_build);
	source->recording.wall_offset_ns = etl->header.wall_offset_ns;
	/* Nothing is unwound, so all that matters is that this one leaves addresses as they are. */
	source->trace.processor = &processor_x86_64;
	etl->images.kernel_start = 1ULL << (8 * etl->header.pointer_size - 1);
	etl->stacks.is_coarse = etl->header.is_coarse;
	return etl_survey(etl);
}

static struct error *run(void *state, struct stage *sink)
{
	return etl_deliver(state, sink);
}

static void free_etl(void *state)
{
	struct etl *etl = state;

	vector_free(&etl->buffers);
	etl_kinds_free(&etl->kinds);
	etl_switches_free(&etl->switches);
	etl_stacks_free(&etl->stacks);
	etl_tasks_free(&etl->tasks);
	etl_images_free(&etl->images);
	free(etl);
}

const struct importer etl_importer = {
	.name = "ETL", .recognises = recognises, .open = open_etl, .run = run, .free = free_etl};
