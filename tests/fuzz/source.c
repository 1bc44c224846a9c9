/* A libFuzzer target for each input format: FUZZ_FORMAT names one, and inputs that are not of it are dropped. Each goes
 * through the whole pipeline, into outputs that between them read every field and stack. */
#include "convert/source/source.h"
#include "convert/job.h"
#include "convert/resolve/elf/name_index.h"
#include "convert/resolve/kallsyms.h"
#include "convert/resolve/windows/pdb.h"
#include "convert/resolve/windows/windows_names.h"

#include "base/file.h"
#include "tests/fuzz/session.h"

#include <sys/mman.h>

extern const struct importer perf_importer, eventheader_importer, script_importer, archive_importer, perfetto_importer,
	etl_importer, nettrace_importer, log_importer, spool_importer, pprof_importer, folded_importer;

static const struct {
	const char *name;
	const struct importer *importer;
} targets[] = {{"perf", &perf_importer},
	       {"eventheader", &eventheader_importer},
	       {"script", &script_importer},
	       {"archive", &archive_importer},
	       {"perfetto", &perfetto_importer},
	       {"etl", &etl_importer},
	       {"nettrace", &nettrace_importer},
	       {"bundle", &spool_importer},
	       {"pprof", &pprof_importer},
	       {"folded", &folded_importer},
	       {"log", &log_importer}};

static bool is_packed(const struct input *input)
{
	return bytes_start_with(input->content, "\x1f\x8b") || bytes_start_with(input->content, "\x28\xb5");
}

static bool is_of_format(const struct input *input)
{
	const char *format = getenv("FUZZ_FORMAT") ?: "";

	for (size_t index = 0; index < ARRAY_LENGTH(targets); index++)
		if (!strcmp(format, targets[index].name))
			return targets[index].importer->recognises(input);
	return STRING_IS_ONE_OF(format, "maps", "spool") || is_packed(input);
}

/* A zip archive's checksums keep changes from its members. So for "maps", form feeds cut the input into a folder's
 * files. */
static int open_source(struct bytes content)
{
	static const char *const names[] = {"perf.data.txt", "perf-7.map", "perfinfo-7.map", "S.ni.{1}.map"};
	struct cursor in = cursor_over(content);
	int fd = -1;

	if (!strcmp(getenv("FUZZ_FORMAT") ?: "", "spool"))
		return session_from_pieces(content);
	if (strcmp(getenv("FUZZ_FORMAT") ?: "", "maps") != 0) {
		fd = memfd_create("source", 0);
		error_free(file_write_all(fd, content.data, content.size));
		return fd;
	}
	error_free(folder_ensure(AT_FDCWD, "maps", &fd));
	for (size_t index = 0; index < ARRAY_LENGTH(names); index++) {
		unlinkat(fd, names[index], 0);
		AUTO_CLOSE int file = openat(fd, names[index], O_WRONLY | O_CREAT, 0600);
		struct bytes part = cursor_until(&in, '\f');

		error_free(file_write_all(file, part.data, part.size));
	}
	return fd;
}

static struct error *create_in_memory(void *context, const char *name, int *out)
{
	*out = memfd_create("unpacked", 0);
	return NULL;
}

/* A PDB file is no source: the resolver asks it for names. */
static void name_functions(struct bytes content)
{
	struct pdb *pdb = NULL;

	error_free(pdb_read(content, NULL, &pdb));
	for (uint64_t offset = 0; pdb && offset < 0x4000; offset += 16) {
		const char *name = pdb_function(pdb, offset);

		free(name && *name == '?' ? windows_name_demangle(name) : NULL);
	}
	pdb_free(pdb);
}

/* Nor is an entry of the cache. The bytes serve as an index of names, as kallsyms, and as the index of that. */
static void read_cache_entry(struct bytes content)
{
	CLEANUP(name_index_close) struct name_index index = {0};
	CLEANUP(kallsyms_free) struct kallsyms parsed = kallsyms_read(content);
	CLEANUP(kallsyms_free)
	struct kallsyms cached = {.text = content,
				  .items = (const struct kallsyms_symbol *)content.data,
				  .count = content.size / sizeof(struct kallsyms_symbol)};

	name_index_read(&index, content);
	for (uint64_t offset = 0; offset < 64; offset++) {
		struct code_name name = {0};

		name_index_find(&index, offset, &name);
		free(memory_copy(name.function.data, name.function.size));
		vector_for_each(frame, &name.frames)
			free(string_format("%s %s %s", frame->function ?: "", frame->folder ?: "", frame->file ?: ""));
		vector_free(&name.frames);
	}
	kallsyms_move_core(&parsed, kallsyms_address_of(&parsed, "_text"), 1);
	kallsyms_move_core(&cached, kallsyms_address_of(&cached, "_text"), 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const formats[][3] = {{"jsonl", "csv", "perf"},
						 {"pprof", "speedscope", "trace-event"},
						 {"jsonl", "csv", "text"},
						 {"html", "folded", "otlp"}};
	static const char *const tables[] = {"sched",	 "cpu-frequency", "cpu-usage", "slices",
					     "counters", "log",		  "processes"};
	size_t kind = size % ARRAY_LENGTH(formats);
	CLEANUP(requester_close) struct requester requester = {channel_over(-1)};
	AUTO_CLOSE int source = -1;
	AUTO_MESSAGE struct message job = {0};
	AUTO_JSON json_t *description = NULL;
	json_t *outputs = json_array();

	if (!strcmp(getenv("FUZZ_FORMAT") ?: "", "pdb"))
		name_functions((struct bytes){data, size});
	if (!strcmp(getenv("FUZZ_FORMAT") ?: "", "cache"))
		read_cache_entry((struct bytes){data, size});
	if (!is_of_format(&(struct input){.content = {data, size}})) {
		json_decref(outputs);
		return 0;
	}
	source = open_source((struct bytes){data, size});
	for (size_t index = 0; index < ARRAY_LENGTH(formats[0]); index++)
		json_array_append_new(outputs,
				      json_pack("{s:s, s:o}", "format", formats[kind][index], "file",
						descriptors_add(&job.descriptors, open("/dev/null", O_WRONLY))));
	job.body = message_call("Run", json_pack("{s:o, s:{s:b, s:b, s:s*}}", "outputs", outputs, "view", "show_stacks",
						 true, "all", size / ARRAY_LENGTH(formats) % 2 == 0, "table",
						 kind == 2 ? tables[size % ARRAY_LENGTH(tables)] : NULL));
	CLEANUP(time_range_free) struct time_range range = {TIME_REQUEST_NONE};
	struct job run = {.source = source, .message = job, .requester = &requester, .range = &range};

	error_free(view_read(json_object_get(message_parameters(&job), "view"), &run.view));
	requester_take_job(&requester, message_parameters(&job), &run.view.symbol_folders_hex, -1);
	requester.host.create = create_in_memory;
	error_free(pipeline_run(&run, &description));
	view_free(&run.view);
	return 0;
}
