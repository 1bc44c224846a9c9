/* Reads a zip archive or a folder: PerfCollect's, LTTng's, or the one that `perf record --threads` makes. One member
 * may hold samples, and goes to the importer of its own format. Others name the code in those. The events of any CTF
 * traces are merged with the samples by time. Where it has neither, its logs are read together. */
#include "convert/import/archive/ctf.h"
#include "convert/import/archive/parts.h"
#include "convert/model/perf_format.h"
#include "convert/source/recording.h"

#include <fnmatch.h>

enum { LISTED_MEMBERS_MAX = 8 };

extern const struct importer archive_importer;

struct collection {
	struct stage merger; /* puts the CTF trace's events between the samples */
	struct members members;
	struct parts parts;
	/* The member with the samples, or the parts. */
	struct input input;
	const struct importer *importer;
	void *state;
	struct ctf *ctf;
};

static bool recognises(const struct input *input)
{
	return input->is_folder || bytes_start_with(input->content, "PK\3\4") ||
	       bytes_start_with(input->content, "PK\5\6");
}

static bool has_name(const struct member *member, const char *name)
{
	return !strcasecmp(member->name, name) || !strcasecmp(basename(member->name), name);
}

static struct error *advise_on_members(struct error *error, const struct members *members, const char *name)
{
	AUTO_VECTOR byte_vector list = {0};
	size_t count = 0;

	vector_for_each(member, &members->list)
		if (!name || has_name(member, name))
			text_append_listed(&list, member->name, count++, LISTED_MEMBERS_MAX);
	return count ? error_advise(error, "choose with --member among %s", text_terminate(&list)) : error;
}

/* Leaves `out` NULL when there is none. A whole name comes before a last part. */
static struct error *find_member(struct members *members, const char *name, struct member **out)
{
	size_t count = 0;

	*out = NULL;
	vector_for_each(member, &members->list) {
		if (!has_name(member, name))
			continue;
		*out = member;
		count++;
		if (!strcmp(member->name, name))
			return NULL;
	}
	return count > 1 ? advise_on_members(error_new("it has %zu files named %s", count, name), members, name) : NULL;
}

/* Anything may be named "data". */
static bool is_perf_data(struct members *members, struct member *member)
{
	struct bytes content = {0};

	error_free(members_read(members, member, &content));
	return bytes_start_with(content, PERF_MAGIC);
}

static struct error *choose_member(struct members *members, const char *chosen, struct member **out)
{
	static const char *const names[] = {"perf.data.txt", "perf.data", "data"};

	if (chosen) {
		TRY(find_member(members, chosen, out));
		return *out ? NULL : advise_on_members(error_new("it has no member '%s'", chosen), members, NULL);
	}
	for (size_t index = 0; index < ARRAY_LENGTH(names); index++) {
		TRY(find_member(members, names[index], out));
		if (*out && (*out)->size && (strcmp(names[index], "data") != 0 || is_perf_data(members, *out)))
			return NULL;
	}
	*out = members->zip && members->list.count == 1 && !member_is_ctf_metadata(members->list.items)
		       ? members->list.items
		       : NULL;
	return NULL;
}

static struct error *add_continuations(struct collection *collection, const struct member *first)
{
	size_t length = strlen(first->name);

	vector_for_each(member, &collection->members.list) {
		struct bytes content;

		if (strcmp(basename(first->name), "data") != 0 || strncmp(member->name, first->name, length) != 0 ||
		    fnmatch(".+([0-9])", member->name + length, FNM_EXTMATCH))
			continue;
		TRY(members_read(&collection->members, member, &content));
		vector_push(&collection->input.continuations, content);
	}
	return NULL;
}

static struct error *open_samples(struct collection *collection, struct member *member, struct source *source)
{
	const struct input *outer = collection->members.input;
	struct input *input = &collection->input;
	AUTO_CLOSE int fd = -1;

	*input = (struct input){-1, .host = outer->host, .find_importer = outer->find_importer};
	TRY(members_open(&collection->members, member, &fd));
	TRY(input_open(input, fd));
	TRY(add_continuations(collection, member));
	collection->importer = input->find_importer(input);
	if (!collection->importer || collection->importer == &archive_importer)
		return error_new("%s", collection->importer ? "an archive inside an archive is not read; unpack it"
							    : "its format is not known");
	TRY(collection->importer->open(input, source, &collection->state));
	json_set_string(source->description, "member", member->name);
	if (input->damage)
		diagnostics_gap(&source->diagnostics, "%s: %s; what comes before was read", member->name,
				input->damage);
	return NULL;
}

/* By its whole name for a symbol file, and by its last part for a binary. */
static struct error *read_attachment(void *context, const char *name, struct bytes *out)
{
	struct members *members = context;

	vector_for_each(member, &members->list)
		if (has_name(member, name))
			return members_read(members, member, out);
	return error_new("the archive has no %s", name);
}

static void add_symbol_files(struct members *members, struct source *source)
{
	static const struct {
		const char *pattern;
		enum symbol_file_kind kind;
	} kinds[] = {{"perf-+([0-9]).map", SYMBOLS_PERF_MAP},
		     {"jit-+([0-9]).dump", SYMBOLS_JITDUMP},
		     {"perfinfo-+([0-9]).map", SYMBOLS_IMAGE_LIST},
		     {"*.{*}.map", SYMBOLS_IMAGE},
		     {"kallsyms", SYMBOLS_KERNEL}};

	source->trace.attachments.read = read_attachment;
	source->trace.attachments.context = members;
	vector_for_each(member, &members->list) {
		const char *name = basename(member->name);

		for (size_t index = 0; index < ARRAY_LENGTH(kinds); index++)
			if (!fnmatch(kinds[index].pattern, name, FNM_EXTMATCH | FNM_CASEFOLD))
				vector_push(&source->trace.symbol_files,
					    {kinds[index].kind, pool_add_string(&source->pool, member->name),
					     (int32_t)strtol(name + strcspn(name, "0123456789"), NULL, 10),
					     SINCE_ALWAYS});
	}
}

/* Samples are worth having without the events. */
static struct error *open_events(struct collection *collection, struct source *source)
{
	struct error *error = ctf_open(&collection->members, source, &collection->ctf);

	if (error && !collection->importer)
		return error_wrap(error, "its CTF data cannot be read");
	if (error)
		diagnostics_gap(&source->diagnostics, "its CTF data cannot be read, and was left out: %s",
				error->message);
	error_free(error);
	return NULL;
}

static struct error *open_parts(struct collection *collection, struct source *source)
{
	TRY(parts_find(&collection->parts, &collection->members, &source->diagnostics, &collection->input));
	collection->importer = collection->parts.importer;
	if (!collection->importer)
		return advise_on_members(error_new("it is no session's folder, and has no perf.data.txt, perf.data or "
						   "CTF trace, and no log"),
					 &collection->members, NULL);
	return collection->importer->open(&collection->input, source, &collection->state);
}

static struct error *open_collection(const struct input *input, struct source *source, void **out)
{
	struct collection *collection = *out = NEW(struct collection);
	bool has_ctf = false, is_perfcollect = false;
	struct members *members = &collection->members;
	struct member *samples;
	int64_t size = 0;

	collection->input.fd = -1;
	TRY(members_list(members, input));
	TRY(choose_member(members, input->member, &samples));
	struct error *error = samples ? open_samples(collection, samples, source) : NULL;

	if (error && !strstr(error->message, samples->name))
		error = error_wrap(error, "%s", samples->name);
	if (error)
		return members->list.count > 1 ? advise_on_members(error, members, NULL) : error;
	vector_for_each(problem, &members->problems)
		diagnostics_warn(&source->diagnostics, "%s", *problem);
	if (samples && !source->recording.is_one)
		return NULL;
	vector_for_each(member, &members->list) {
		has_ctf |= member_is_ctf_metadata(member);
		is_perfcollect |= has_name(member, "perfcollect.log") || has_name(member, "perf.data.txt");
		size = saturated_sum(size, (int64_t)MIN(member->size, INT64_MAX));
	}
	if (!samples && !has_ctf && !is_perfcollect)
		TRY(open_parts(collection, source));
	recording_begin(source, "ctf");
	recording_count(source, "bytes", size);
	if (is_perfcollect || (has_ctf && members->zip))
		json_set_string(source->description, "format", "perfcollect");
	add_symbol_files(members, source);
	return open_events(collection, source);
}

static struct error *merge_event(void *context, struct event *event)
{
	struct collection *collection = context;

	TRY(ctf_run_until(collection->ctf, event->time_ns, collection->merger.next));
	return stage_pass(collection, event);
}

static struct error *run(void *state, struct stage *sink)
{
	struct collection *collection = state;
	static const struct stage_methods methods = {.add = merge_event};

	collection->merger = (struct stage){&methods, sink};
	if (collection->importer)
		TRY(collection->importer->run(collection->state, collection->ctf ? &collection->merger : sink));
	return collection->ctf ? ctf_run_until(collection->ctf, INT64_MAX, sink) : NULL;
}

static void free_collection(void *state)
{
	struct collection *collection = state;

	ctf_free(collection->ctf);
	if (collection->state)
		collection->importer->free(collection->state);
	input_close(&collection->input);
	parts_free(&collection->parts);
	members_free(&collection->members);
	free(collection);
}

const struct importer archive_importer = {.name = "PerfCollect archives, CTF folders",
					  .recognises = recognises,
					  .open = open_collection,
					  .run = run,
					  .free = free_collection};
