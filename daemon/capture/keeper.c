#include "capture/keeper.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/kept_jit.h"
#include "capture/kept_system.h"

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

struct keeper {
	const char *session_name;
	struct file_index index;
	struct kept_system system;
	struct kept_binaries binaries;
	struct kept_jit jit;
	pthread_t thread;
	bool is_running;

	pthread_mutex_t lock; /* guards the members below */
	pthread_cond_t changed;
	VECTOR(struct period) periods; /* the first is being stored, and new notes go to the last */
	uint64_t syncs_asked, syncs_done;
	bool may_have_room, should_end;
};

/* Opens at once what the notes name, since it may be about to vanish. The slow copying comes after. */
static void open_noted(void *context)
{
	struct keeper *keeper = context;

	pthread_mutex_lock(&keeper->lock);
	AUTO_VECTOR note_vector notes = keeper->periods.items[0].notes;

	keeper->periods.items[0].notes = (note_vector){0};
	pthread_mutex_unlock(&keeper->lock);
	vector_for_each(note, &notes) {
		if (!note->path)
			kept_jit_note_end(&keeper->jit, note->change.pid, note->change.time_ns);
		else if (!kept_jit_note_mapping(&keeper->jit, &note->change, note->path))
			kept_binaries_note_mapping(&keeper->binaries, &note->change, note->path);
		free(note->path);
	}
}

static void store_noted(struct keeper *keeper)
{
	open_noted(keeper);
	while (kept_binaries_store_next(&keeper->binaries, &keeper->index) ||
	       kept_jit_store_next(&keeper->jit, &keeper->index))
		continue;
}

/* Brings up to date what changes without a note. */
static void store_growing(struct keeper *keeper, uint64_t modules_age_max_ns)
{
	open_noted(keeper);
	kept_jit_note_sync(&keeper->jit);
	store_noted(keeper);
	kept_system_refresh(&keeper->system, &keeper->index, modules_age_max_ns);
	store_noted(keeper);
}

static void list_all(struct keeper *keeper)
{
	keeper->index.has_lacked_room = false;
	kept_binaries_list_again(&keeper->binaries, &keeper->index);
	kept_jit_list_again(&keeper->jit, &keeper->index);
	kept_system_list(&keeper->system, &keeper->index);
	store_noted(keeper);
}

static void begin_next_period(struct keeper *keeper)
{
	pthread_mutex_lock(&keeper->lock);
	struct period next = keeper->periods.items[1];

	pthread_mutex_unlock(&keeper->lock);
	if (next.segment)
		store_growing(keeper, MODULES_AGE_AT_SEGMENT_NS);
	else
		store_noted(keeper);
	pthread_mutex_lock(&keeper->lock);
	struct period *periods = keeper->periods.items;

	memmove(periods, periods + 1, --keeper->periods.count * sizeof(*periods));
	periods->files = (live_file_vector){0};
	pthread_mutex_unlock(&keeper->lock);
	kept_binaries_retain(&keeper->binaries, &next.files);
	live_files_free(&next.files);
	if (!next.segment)
		return;
	file_index_begin_segment(&keeper->index, next.segment);
	list_all(keeper);
}

static void *run(void *context)
{
	struct keeper *keeper = context;

	log_set_session(keeper->session_name);
	list_all(keeper);
	pthread_mutex_lock(&keeper->lock);
	while (!keeper->should_end) {
		uint64_t asked = keeper->syncs_asked;
		size_t ended_periods = keeper->periods.count - 1;
		bool is_sync = asked > keeper->syncs_done, should_retry = is_sync || keeper->may_have_room;

		if (!keeper->periods.items[0].notes.count && !ended_periods && !should_retry) {
			pthread_cond_wait(&keeper->changed, &keeper->lock);
			continue;
		}
		keeper->may_have_room = false;
		pthread_mutex_unlock(&keeper->lock);
		while (ended_periods--)
			begin_next_period(keeper);
		store_noted(keeper);
		if (should_retry && keeper->index.has_lacked_room)
			list_all(keeper);
		if (is_sync) {
			store_growing(keeper, MODULES_AGE_AT_SYNC_NS);
			file_index_sync(&keeper->index);
		}
		pthread_mutex_lock(&keeper->lock);
		keeper->syncs_done = asked;
		pthread_cond_broadcast(&keeper->changed);
	}
	keeper->syncs_done = UINT64_MAX;
	pthread_cond_broadcast(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
	return NULL;
}

struct error *keeper_start(const struct capture_home *home, const struct user *owner, bool with_kernel_symbols,
			   struct keeper **out)
{
	const struct spool_destination *destination = &home->destination;
	struct keeper *keeper = *out = NEW(struct keeper);

	pthread_mutex_init(&keeper->lock, NULL);
	pthread_cond_init(&keeper->changed, NULL);
	vector_push(&keeper->periods, {destination->position.segment ?: 1});
	keeper->session_name = home->session_name;
	keeper->system.with_kernel_symbols = with_kernel_symbols;
	keeper->index.owner = keeper->jit.owner = owner;
	keeper->index.store = (struct store){.folder = home->store_folder,
					     .allowance = destination->allowance,
					     .between_blocks = open_noted,
					     .context = keeper};
	TRY(file_index_open(&keeper->index, destination->folder, keeper->periods.items[0].segment));
	errno = pthread_create(&keeper->thread, NULL, run, keeper);
	if (errno)
		return error_errno("cannot start a thread");
	pthread_setname_np(keeper->thread, "keeper");
	keeper->is_running = true;
	return NULL;
}

static void add_note(struct keeper *keeper, struct note note)
{
	pthread_mutex_lock(&keeper->lock);
	vector_push(&keeper->periods.items[keeper->periods.count - 1].notes, note);
	pthread_cond_broadcast(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
}

void keeper_note_mapping(struct keeper *keeper, const struct change_record *mapping, const char *path)
{
	add_note(keeper, (struct note){*mapping, string_copy(path)});
}

void keeper_note_end(struct keeper *keeper, int pid, uint64_t time_ns)
{
	add_note(keeper, (struct note){{.pid = pid, .time_ns = time_ns}, NULL});
}

void keeper_note_live_files(struct keeper *keeper, live_file_vector files, uint32_t new_segment)
{
	pthread_mutex_lock(&keeper->lock);
	vector_push(&keeper->periods, {new_segment, files});
	pthread_cond_broadcast(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
}

void keeper_note_room(struct keeper *keeper)
{
	pthread_mutex_lock(&keeper->lock);
	keeper->may_have_room = true;
	pthread_cond_broadcast(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
}

void keeper_sync(struct keeper *keeper)
{
	pthread_mutex_lock(&keeper->lock);
	uint64_t ticket = ++keeper->syncs_asked;

	pthread_cond_broadcast(&keeper->changed);
	while (keeper->syncs_done < ticket)
		pthread_cond_wait(&keeper->changed, &keeper->lock);
	pthread_mutex_unlock(&keeper->lock);
}

static void end_thread(struct keeper *keeper)
{
	pthread_mutex_lock(&keeper->lock);
	keeper->should_end = true;
	pthread_cond_broadcast(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
	if (keeper->is_running)
		pthread_join(keeper->thread, NULL);
	keeper->is_running = false;
}

void keeper_finish(struct keeper *keeper)
{
	keeper_sync(keeper);
	end_thread(keeper);
}

void keeper_free(struct keeper *keeper)
{
	if (!keeper)
		return;
	end_thread(keeper);
	vector_for_each(period, &keeper->periods) {
		vector_for_each(note, &period->notes)
			free(note->path);
		vector_free(&period->notes);
		live_files_free(&period->files);
	}
	vector_free(&keeper->periods);
	kept_system_free(&keeper->system);
	kept_binaries_free(&keeper->binaries);
	kept_jit_free(&keeper->jit);
	file_index_close(&keeper->index);
	pthread_cond_destroy(&keeper->changed);
	pthread_mutex_destroy(&keeper->lock);
	free(keeper);
}
