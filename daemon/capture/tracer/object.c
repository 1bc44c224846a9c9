#include "capture/tracer/object.h"

#include "base/memory.h"

#include <errno.h>

/* The assembler finds the file in the build folder. */
__asm__(".pushsection .rodata\n"
	".globl tracer_object_start, tracer_object_end\n"
	".balign 8\n"
	"tracer_object_start: .incbin \"tracer.bpf.o\"\n"
	"tracer_object_end:\n"
	".popsection");

extern const char tracer_object_start[] __attribute__((visibility("hidden")));
extern const char tracer_object_end[] __attribute__((visibility("hidden")));

#define MAP_ROW(member) {.name = #member, .map = &bpf->maps.member},
#define PROGRAM_ROW(member) {.name = #member, .prog = &bpf->progs.member, .link = &bpf->no_link},

/* libbpf frees all of it with the object. */
static struct bpf_object_skeleton *describe(struct tracer_bpf *bpf)
{
	const struct bpf_map_skeleton maps[] = {
		{.name = SETTINGS_SECTION, .map = &bpf->maps.settings, .mmaped = (void **)&bpf->settings},
		{.name = TABLES_SECTION, .map = &bpf->maps.tables, .mmaped = (void **)&bpf->tables},
		{.name = SHARED_SECTION, .map = &bpf->maps.shared, .mmaped = (void **)&bpf->shared},
		TRACER_MAPS(MAP_ROW)};
	const struct bpf_prog_skeleton programs[] = {TRACER_PROGRAMS(PROGRAM_ROW)};
	struct bpf_object_skeleton *skeleton = NEW(struct bpf_object_skeleton);

	*skeleton = (struct bpf_object_skeleton){
		.sz = sizeof(*skeleton),
		.name = "tracer_bpf",
		.data = tracer_object_start,
		.data_sz = (uintptr_t)tracer_object_end - (uintptr_t)tracer_object_start,
		.obj = &bpf->object,
		.map_cnt = ARRAY_LENGTH(maps),
		.map_skel_sz = sizeof(*maps),
		.maps = memory_copy(maps, sizeof(maps)),
		.prog_cnt = ARRAY_LENGTH(programs),
		.prog_skel_sz = sizeof(*programs),
		.progs = memory_copy(programs, sizeof(programs)),
	};
	return skeleton;
}

struct tracer_bpf *tracer_bpf_open(void)
{
	struct tracer_bpf *bpf = NEW(struct tracer_bpf);

	bpf->skeleton = describe(bpf);
	int status = bpf_object__open_skeleton(bpf->skeleton, NULL);

	if (!status)
		return bpf;
	tracer_bpf_free(bpf);
	errno = -status;
	return NULL;
}

int tracer_bpf_load(struct tracer_bpf *bpf)
{
	return bpf_object__load_skeleton(bpf->skeleton);
}

void tracer_bpf_free(struct tracer_bpf *bpf)
{
	if (!bpf)
		return;
	bpf_object__destroy_skeleton(bpf->skeleton);
	free(bpf);
}
