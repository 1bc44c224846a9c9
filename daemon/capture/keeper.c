#include "capture/keeper.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/kept_binaries.h"
#include "capture/kept_jit.h"
#include "capture/kept_system.h"

#include <errno.h>
#include <pthread.h>

/* Reading the kernel's symbols takes 50 ms, too long to repeat for a capture of a moment. */
#define KERNEL_SYMBOLS_FRESH_NS NS_PER_SECOND

struct note {
	struct change_record change;
	char *path; /* NULL for the end of a process */
};

typedef VECTOR(struct note) note_vector;

struct keeper {
	struct file_index index;
	struct kept_binaries binaries;
	struct kept_jit jit;
	bool with_kernel_symbols;
	uint64_t kernel_symbols_ns; /* when they were last read; 0 if they are not wanted */
	pthread_t thread;
	bool is_running;

	pthread_mutex_t lock; /* guards the members below */
	pthread_cond_t changed;
	note_vector notes;
	uint64_t syncs_asked, syncs_done;
	bool should_end;
};

/* Opens at once what the notes name, since it may be about to vanish. The slow copying comes after. */
static void open_noted(void *context)
{
	struct keeper *keeper = context;

	pthread_mutex_lock(&keeper->lock);
	AUTO_VECTOR note_vector notes = keeper->notes;

	keeper->notes = (note_vector){0};
	pthread_mutex_unlock(&keeper->lock);
	vector_for_each(note, &notes) {
		if (!note->path)
			kept_jit_note_end(&keeper->jit, note->change.pid, note->change.time_ns);
		else if (!kept_jit_note_mapping(&keeper->jit, &note->change, note->path))
			kept_binaries_note_mapping(&keeper->binaries, &note->change, note->path);
		free(note->path);
	}
}

static void store_opened(struct keeper *keeper, bool is_sync)
{
	open_noted(keeper);
	if (is_sync)
		kept_jit_note_sync(&keeper->jit);
	while (kept_binaries_store_next(&keeper->binaries, &keeper->index) ||
	       kept_jit_store_next(&keeper->jit, &keeper->index))
		continue;
}

static void finish_sync(struct keeper *keeper)
{
	if (keeper->kernel_symbols_ns && clock_now_ns() > keeper->kernel_symbols_ns + KERNEL_SYMBOLS_FRESH_NS) {
		keeper->kernel_symbols_ns = clock_now_ns();
		keep_kernel_symbols(&keeper->index, false);
		store_opened(keeper, false);
	}
	file_index_sync(&keeper->index);
}

static void *run(void *context)
{
	struct keeper *keeper = context;

	keep_vdso(&keeper->index);
	if (keeper->with_kernel_symbols) {
		keep_kernel_symbols(&keeper->index, true);
		keeper->kernel_symbols_ns = clock_now_ns();
	}
	pthread_mutex_lock(&keeper->lock);
	while (!keeper->should_end) {
		uint64_t asked = keeper->syncs_asked;
		bool is_sync = asked > keeper->syncs_done;

		if (!keeper->notes.count && !is_sync) {
			pthread_cond_wait(&keeper->changed, &keeper->lock);
			continue;
		}
		pthread_mutex_unlock(&keeper->lock);
		store_opened(keeper, is_sync);
		if (is_sync)
			finish_sync(keeper);
		pthread_mutex_lock(&keeper->lock);
		keeper->syncs_done = asked;
		pthread_cond_broadcast(&keeper->changed);
	}
	pthread_mutex_unlock(&keeper->lock);
	return NULL;
}

struct error *keeper_start(int session_folder, int store_folder, bool with_kernel_symbols, struct keeper **out)
{
	struct keeper *keeper = *out = NEW(struct keeper);

	pthread_mutex_init(&keeper->lock, NULL);
	pthread_cond_init(&keeper->changed, NULL);
	TRY(file_index_open(&keeper->index, session_folder, store_folder));
	keeper->with_kernel_symbols = with_kernel_symbols;
	keeper->index.store.between_blocks = open_noted;
	keeper->index.store.context = keeper;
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
	vector_push(&keeper->notes, note);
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

void keeper_sync(struct keeper *keeper)
{
	pthread_mutex_lock(&keeper->lock);
	uint64_t ticket = ++keeper->syncs_asked;

	pthread_cond_broadcast(&keeper->changed);
	while (keeper->syncs_done < ticket)
		pthread_cond_wait(&keeper->changed, &keeper->lock);
	pthread_mutex_unlock(&keeper->lock);
}

void keeper_free(struct keeper *keeper)
{
	if (!keeper)
		return;
	pthread_mutex_lock(&keeper->lock);
	keeper->should_end = true;
	pthread_cond_broadcast(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
	if (keeper->is_running)
		pthread_join(keeper->thread, NULL);
	vector_for_each(note, &keeper->notes)
		free(note->path);
	vector_free(&keeper->notes);
	kept_binaries_free(&keeper->binaries);
	kept_jit_free(&keeper->jit);
	file_index_close(&keeper->index);
	pthread_cond_destroy(&keeper->changed);
	pthread_mutex_destroy(&keeper->lock);
	free(keeper);
}
