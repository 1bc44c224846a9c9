#include "capture/runtimes/hotspot/questions.h"

#include "base/clock.h"

#include <stdbool.h>

enum { SETS = 8192, WAYS = 4, OPEN_MAX = 1 << 15 };

#define RECHECK_INTERVAL_NS NS_PER_SECOND

struct known_address {
	uint64_t key;
	uint64_t since_ns, asked_ns; /* the times of the earliest and the latest question */
	uint32_t stamp;
	uint32_t open_index; /* of its latest question, if that is still open */
};

static uint64_t key_of(uint64_t address, uint64_t method)
{
	return (address ^ method * 0xff51afd7ed558ccdULL) * 0x9e3779b97f4a7c15ULL;
}

/* Gives the key's entry, or else the one that is to make way for it. */
static struct known_address *find(struct questions *questions, uint64_t key)
{
	questions->known = questions->known ?: memory_allocate((size_t)SETS * WAYS, sizeof(*questions->known));
	struct known_address *set = questions->known + (key >> 40) % SETS * WAYS, *oldest = set;

	for (struct known_address *known = set; known < set + WAYS; known++) {
		if (known->key == key)
			return known;
		oldest = known->asked_ns < oldest->asked_ns ? known : oldest;
	}
	return oldest;
}

static struct question *find_open(struct questions *questions, const struct known_address *known)
{
	if (known->open_index >= questions->open.count)
		return NULL;
	struct question *open = &questions->open.items[known->open_index];

	return key_of(open->address, open->method) == known->key ? open : NULL;
}

void questions_note_use(struct questions *questions, uint64_t address, uint64_t method, uint64_t time_ns)
{
	uint64_t key = key_of(address, method);
	struct known_address *known = find(questions, key);
	bool is_new = known->key != key;

	if (!is_new && time_ns >= known->since_ns && time_ns < known->asked_ns + RECHECK_INTERVAL_NS)
		return;
	struct question *open = is_new ? NULL : find_open(questions, known);

	if (!open && questions->open.count == OPEN_MAX)
		return;
	/* Each CPU has its own ring, so a record may come after a later one. Its note must then be written anew. */
	if (is_new || time_ns < known->since_ns)
		*known = (struct known_address){
			.key = key, .since_ns = time_ns, .asked_ns = is_new ? 0 : known->asked_ns};
	known->asked_ns = MAX(known->asked_ns, time_ns);
	if (!open) {
		open = vector_extend(&questions->open, 1);
		*open = (struct question){.address = address, .method = method, .time_ns = time_ns};
	}
	known->open_index = open - questions->open.items;
	open->time_ns = MIN(open->time_ns, time_ns);
	open->stamp = known->stamp;
}

question_vector questions_take(struct questions *questions)
{
	question_vector taken = questions->open;

	questions->open = (question_vector){0};
	return taken;
}

void questions_note_answer(struct questions *questions, const struct question *question, uint32_t stamp)
{
	uint64_t key = key_of(question->address, question->method);
	struct known_address *known = find(questions, key);

	if (known->key == key)
		known->stamp = stamp;
}

void questions_forget_answers(struct questions *questions)
{
	free(TAKE(questions->known));
}

void questions_free(struct questions *questions)
{
	free(questions->known);
	vector_free(&questions->open);
}
