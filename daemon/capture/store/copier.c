#include "capture/store/copier.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/store/jit.h"
#include "capture/store/system.h"

#include <errno.h>
#include <pthread.h>

/* Reading the kernel's symbols takes 50 ms, too long to repeat for a capture of a moment, or for each small segment. */
#define MODULES_AGE_AT_SYNC_NS NS_PER_SECOND
#define MODULES_AGE_AT_SEGMENT_NS (60 * NS_PER_SECOND)

struct note {
	struct change_record change;
	char *path; /* NULL for the end of a process */
};

typedef VECTOR(struct note) note_vector;

/* What was noted between two lists of the live files. */
struct period {
	uint32_t segment;	/* that starts with it, or 0 */
	live_file_vector files; /* at its start */
	note_vector notes;
};

struct copier {
	const char *session_name;
	struct file_index index;
	struct stored_system system;
	struct stored_binaries binaries;
	struct stored_jit jit;
	pthread_t thread;
	bool is_running;

	pthread_mutex_t lock; /* guards the members below */
	pthread_cond_t changed;
	VECTOR(struct period) periods; /* the first is being stored, and new notes go to the last */
	uint64_t syncs_asked, syncs_done;
	bool may_have_space, should_end;
};

/* Opens at once what the notes name, since it may be about to vanish. The slow copying comes after. */
static void open_noted(void *context)
{
	struct copier *copier = context;

	pthread_mutex_lock(&copier->lock);
	AUTO_VECTOR note_vector notes = copier->periods.items[0].notes;

	copier->periods.items[0].notes = (note_vector){0};
	pthread_mutex_unlock(&copier->lock);
	vector_for_each(note, &notes) {
		if (!note->path)
			stored_jit_note_end(&copier->jit, note->change.pid, note->change.time_ns);
		else if (!stored_jit_note_mapping(&copier->jit, &note->change, note->path))
			stored_binaries_note_mapping(&copier->binaries, &note->change, note->path);
		free(note->path);
	}
}

static void store_noted(struct copier *copier)
{
	open_noted(copier);
	while (stored_binaries_store_next(&copier->binaries, &copier->index) ||
	       stored_jit_store_next(&copier->jit, &copier->index))
		continue;
}

/* Brings up to date what changes without a note. */
static void store_growing(struct copier *copier, uint64_t modules_age_max_ns)
{
	open_noted(copier);
	stored_jit_note_sync(&copier->jit);
	store_noted(copier);
	stored_system_refresh(&copier->system, &copier->index, modules_age_max_ns);
	store_noted(copier);
}

static void list_all(struct copier *copier)
{
	copier->index.has_lacked_space = false;
	stored_binaries_list_again(&copier->binaries, &copier->index);
	stored_jit_list_again(&copier->jit, &copier->index);
	stored_system_list(&copier->system, &copier->index);
	store_noted(copier);
}

static void begin_next_period(struct copier *copier)
{
	pthread_mutex_lock(&copier->lock);
	struct period next = copier->periods.items[1];

	pthread_mutex_unlock(&copier->lock);
	if (next.segment)
		store_growing(copier, MODULES_AGE_AT_SEGMENT_NS);
	else
		store_noted(copier);
	pthread_mutex_lock(&copier->lock);
	struct period *periods = copier->periods.items;

	memmove(periods, periods + 1, --copier->periods.count * sizeof(*periods));
	periods->files = (live_file_vector){0};
	pthread_mutex_unlock(&copier->lock);
	stored_binaries_retain(&copier->binaries, &next.files);
	live_files_free(&next.files);
	if (!next.segment)
		return;
	file_index_begin_segment(&copier->index, next.segment);
	list_all(copier);
}

static void *run(void *context)
{
	struct copier *copier = context;

	log_set_session(copier->session_name);
	list_all(copier);
	pthread_mutex_lock(&copier->lock);
	while (!copier->should_end) {
		uint64_t asked = copier->syncs_asked;
		size_t ended_periods = copier->periods.count - 1;
		bool is_sync = asked > copier->syncs_done, should_retry = is_sync || copier->may_have_space;

		if (!copier->periods.items[0].notes.count && !ended_periods && !should_retry) {
			pthread_cond_wait(&copier->changed, &copier->lock);
			continue;
		}
		copier->may_have_space = false;
		pthread_mutex_unlock(&copier->lock);
		while (ended_periods--)
			begin_next_period(copier);
		store_noted(copier);
		if (should_retry && copier->index.has_lacked_space)
			list_all(copier);
		if (is_sync) {
			store_growing(copier, MODULES_AGE_AT_SYNC_NS);
			file_index_sync(&copier->index);
		}
		pthread_mutex_lock(&copier->lock);
		copier->syncs_done = asked;
		pthread_cond_broadcast(&copier->changed);
	}
	copier->syncs_done = UINT64_MAX;
	pthread_cond_broadcast(&copier->changed);
	pthread_mutex_unlock(&copier->lock);
	return NULL;
}

struct error *copier_start(const char *session_name, const struct spool_destination *destination,
			   const struct user *owner, bool with_kernel_symbols, struct copier **out)
{
	struct copier *copier = *out = NEW(struct copier);

	pthread_mutex_init(&copier->lock, NULL);
	pthread_cond_init(&copier->changed, NULL);
	vector_push(&copier->periods, {destination->position.segment ?: 1});
	copier->session_name = session_name;
	copier->system.with_kernel_symbols = with_kernel_symbols;
	copier->index.owner = copier->jit.owner = owner;
	copier->index.store = (struct store){.folder = destination->store_folder,
					     .allowance = destination->allowance,
					     .between_blocks = open_noted,
					     .context = copier};
	TRY(file_index_open(&copier->index, destination->folder, copier->periods.items[0].segment));
	errno = pthread_create(&copier->thread, NULL, run, copier);
	if (errno)
		return error_errno("cannot start a thread");
	/* Scripts know the thread by this name. */
	pthread_setname_np(copier->thread, "keeper");
	copier->is_running = true;
	return NULL;
}

static void add_note(struct copier *copier, struct note note)
{
	pthread_mutex_lock(&copier->lock);
	vector_push(&copier->periods.items[copier->periods.count - 1].notes, note);
	pthread_cond_broadcast(&copier->changed);
	pthread_mutex_unlock(&copier->lock);
}

void copier_note_mapping(struct copier *copier, const struct change_record *mapping, const char *path)
{
	add_note(copier, (struct note){*mapping, string_copy(path)});
}

void copier_note_end(struct copier *copier, int pid, uint64_t time_ns)
{
	add_note(copier, (struct note){{.pid = pid, .time_ns = time_ns}, NULL});
}

void copier_note_live_files(struct copier *copier, live_file_vector files, uint32_t new_segment)
{
	pthread_mutex_lock(&copier->lock);
	vector_push(&copier->periods, {new_segment, files});
	pthread_cond_broadcast(&copier->changed);
	pthread_mutex_unlock(&copier->lock);
}

void copier_note_space(struct copier *copier)
{
	pthread_mutex_lock(&copier->lock);
	copier->may_have_space = true;
	pthread_cond_broadcast(&copier->changed);
	pthread_mutex_unlock(&copier->lock);
}

void copier_sync(struct copier *copier)
{
	pthread_mutex_lock(&copier->lock);
	uint64_t ticket = ++copier->syncs_asked;

	pthread_cond_broadcast(&copier->changed);
	while (copier->syncs_done < ticket)
		pthread_cond_wait(&copier->changed, &copier->lock);
	pthread_mutex_unlock(&copier->lock);
}

static void end_thread(struct copier *copier)
{
	pthread_mutex_lock(&copier->lock);
	copier->should_end = true;
	pthread_cond_broadcast(&copier->changed);
	pthread_mutex_unlock(&copier->lock);
	if (copier->is_running)
		pthread_join(copier->thread, NULL);
	copier->is_running = false;
}

void copier_finish(struct copier *copier)
{
	copier_sync(copier);
	end_thread(copier);
}

void copier_free(struct copier *copier)
{
	if (!copier)
		return;
	end_thread(copier);
	vector_for_each(period, &copier->periods) {
		vector_for_each(note, &period->notes)
			free(note->path);
		vector_free(&period->notes);
		live_files_free(&period->files);
	}
	vector_free(&copier->periods);
	stored_system_free(&copier->system);
	stored_binaries_free(&copier->binaries);
	stored_jit_free(&copier->jit);
	file_index_close(&copier->index);
	pthread_cond_destroy(&copier->changed);
	pthread_mutex_destroy(&copier->lock);
	free(copier);
}
