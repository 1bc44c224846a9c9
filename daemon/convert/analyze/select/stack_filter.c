#include "convert/analyze/select/stack_filter.h"

#include "base/quantity.h"

/* Further bits beside those of enum stack_match. */
enum { IS_EMPTIED = 32, IS_KNOWN = 128 };
enum { NOTABLE_PERCENT = 1 };

struct stack_pattern {
	regex_t compiled;
	enum stack_match match;
	const char *option, *text;
	bool has_matched;
};

/* Of a location or a stack. */
struct filtered {
	uint32_t rest; /* what is left of it, or 0 */
	uint8_t matches;
};

static struct error *add_patterns(struct stack_filter *filter, const char *option, const string_vector *texts,
				  enum stack_match match)
{
	vector_for_each(text, texts) {
		struct stack_pattern pattern = {.match = match, .option = option, .text = *text};

		TRY_WRAP(pattern_compile(*text, &pattern.compiled), "%s", option);
		vector_push(&filter->patterns, pattern);
	}
	return NULL;
}

struct error *stack_filter_open(struct stack_filter *filter, const struct view *view, const struct trace *trace,
				struct pool *pool)
{
	*filter = (struct stack_filter){.view = view, .trace = trace, .pool = pool};
	vector_push(&filter->stacks, {.matches = IS_KNOWN});
	TRY(add_patterns(filter, "--focus", &view->focus, MATCH_FOCUS));
	TRY(add_patterns(filter, "--ignore", &view->ignore, MATCH_IGNORE));
	return add_patterns(filter, "--hide", &view->hide, MATCH_HIDE);
}

static unsigned match_text(struct stack_filter *filter, uint32_t id)
{
	uint8_t *matches = vector_slot(&filter->texts, id);

	if (*matches)
		return *matches;
	AUTO_FREE char *text = text_clean(pool_bytes(filter->pool, id), TEXT_PLAIN);

	*matches = IS_KNOWN;
	vector_for_each(pattern, &filter->patterns) {
		if (regexec(&pattern->compiled, text, 0, NULL, 0))
			continue;
		pattern->has_matched = true;
		*matches |= pattern->match;
	}
	return *matches;
}

/* Folded stacks have no modules, and mark the kernel's functions by this ending if at all. */
static bool is_of_kernel(const struct pool *pool, uint32_t id)
{
	const struct location *location = frames_location(&pool->frames, id);

	return pool_is_in_kernel(pool, id) ||
	       (location->line_count &&
		string_ends_with((const char *)pool_function_name(pool, location->lines->function).data, "_[k]"));
}

static struct filtered filter_location(struct stack_filter *filter, uint32_t id)
{
	struct pool *pool = filter->pool;
	struct filtered *known = vector_slot(&filter->locations, id);

	if (known->matches)
		return *known;
	const struct location *location = frames_location(&pool->frames, id);
	struct location rest = *location;
	AUTO_VECTOR VECTOR(struct line) lines = {0};
	unsigned of_all = rest.module ? match_text(filter, pool->modules.items[rest.module].key.path) : 0;

	if (filter->view->no_kernel && is_of_kernel(pool, id))
		of_all |= MATCH_KERNEL;
	known->matches = IS_KNOWN | of_all;
	for (size_t index = 0; index < location->line_count; index++) {
		const struct function *function = frames_function(&pool->frames, location->lines[index].function);
		unsigned matches = of_all | match_text(filter, function->name) | match_text(filter, function->file);

		if (!rest.module && bytes_equal(pool_bytes(pool, function->name), "[truncated]"))
			matches |= MATCH_TRUNCATED;
		if (!(matches & (MATCH_HIDE | MATCH_KERNEL)))
			vector_push(&lines, location->lines[index]);
		known->matches |= matches;
	}
	rest.line_count = lines.count;
	known->rest = lines.count ? frames_add_location(&pool->frames, &rest, lines.items) : 0;
	return *known;
}

/* A loop, since a profile that was read may have stacks of any depth. */
static void learn_stack(struct stack_filter *filter, uint32_t stack)
{
	struct frames *frames = &filter->pool->frames;
	id_vector *unknown = &filter->unknown_stacks;

	for (; !vector_slot(&filter->stacks, stack)->matches; stack = frames_stack(frames, stack)->parent)
		vector_push(unknown, stack);
	while (unknown->count) {
		uint32_t id = unknown->items[--unknown->count];
		struct filtered parent = filter->stacks.items[frames_stack(frames, id)->parent];
		struct filtered leaf = filter_location(filter, frames_stack(frames, id)->location);
		uint32_t rest = leaf.rest ? frames_push(frames, parent.rest, leaf.rest) : parent.rest;
		unsigned matches = (parent.matches | leaf.matches) & ~IS_EMPTIED;

		filter->stacks.items[id] = (struct filtered){rest, matches | (rest ? 0 : IS_EMPTIED)};
	}
}

unsigned stack_filter_match(struct stack_filter *filter, uint32_t stack)
{
	if (stack >= filter->stacks.count || !filter->stacks.items[stack].matches)
		learn_stack(filter, stack);
	return filter->stacks.items[stack].matches;
}

bool stack_filter_takes(struct stack_filter *filter, unsigned matches, uint64_t count)
{
	if (matches & MATCH_IGNORE)
		return false;
	if (filter->view->focus.count && !(matches & MATCH_FOCUS)) {
		filter->truncated_count += matches & MATCH_TRUNCATED ? count : 0;
		return false;
	}
	/* pprof drops a sample without frames. One with a task still has the frames of its process and thread. */
	if (matches & IS_EMPTIED && matches & MATCH_HIDE && filter->trace->has_no_tasks) {
		filter->emptied_count += count;
		return false;
	}
	filter->taken_count += count;
	return true;
}

uint32_t stack_filter_rewrite(struct stack_filter *filter, uint32_t stack)
{
	if (!view_removes_frames(filter->view))
		return stack;
	unsigned matches = stack_filter_match(filter, stack);

	if (!(matches & IS_EMPTIED))
		return filter->stacks.items[stack].rest;
	return frames_push(&filter->pool->frames, 0,
			   pool_add_label(filter->pool, matches & MATCH_HIDE ? "[hidden]" : "[kernel]"));
}

void stack_filter_warn(const struct stack_filter *filter, struct diagnostics *diagnostics)
{
	unsigned matches = 0;

	vector_for_each(location, &filter->locations)
		matches |= location->matches;
	vector_for_each(pattern, &filter->patterns)
		if (!pattern->has_matched && matches)
			diagnostics_warn(diagnostics, "%s: '%s' matches no function, source file or module",
					 pattern->option, pattern->text);
	if (filter->view->no_kernel && filter->trace->was_folded && !(matches & MATCH_KERNEL))
		diagnostics_warn(diagnostics, "--no-kernel removed nothing: folded stacks tell the kernel's functions "
					      "only by the ending _[k]; name them in --hide");
	if (filter->truncated_count > filter->taken_count / 100 * NOTABLE_PERCENT)
		diagnostics_warn(diagnostics,
				 "--focus left out %s record%s with a truncated stack, whose missing frames may match",
				 count_text(filter->truncated_count).text, plural(filter->truncated_count));
	if (filter->emptied_count)
		diagnostics_warn(diagnostics, "left out %s record%s of which --hide removed every frame",
				 count_text(filter->emptied_count).text, plural(filter->emptied_count));
}

struct filter_stage {
	struct stage stage;
	struct stack_filter *filter;
	bool selects, has_dropped;
};

static struct error *add(void *self, struct event *event)
{
	struct filter_stage *stage = self;
	struct stack_filter *filter = stage->filter;

	if (stage->selects && !stack_filter_takes(filter, stack_filter_match(filter, event->stack), event->count)) {
		stage->has_dropped = true;
		return NULL;
	}
	event->stack = stack_filter_rewrite(filter, event->stack);
	if (event->wait)
		event->wait->waker_stack = stack_filter_rewrite(filter, event->wait->waker_stack);
	/* perf.data is written from the addresses, and needs one for each sample. */
	if (filter->view->no_kernel)
		event->kernel_addresses.size =
			event->user_addresses.size ? 0 : MIN(event->kernel_addresses.size, sizeof(uint64_t));
	return stage_pass(self, event);
}

static struct error *finish(void *self)
{
	const struct filter_stage *stage = self;

	return stage->has_dropped && !stage->filter->taken_count
		       ? error_new("nothing is selected: --focus and --ignore have left none of the chains")
		       : NULL;
}

void stack_filter_append(struct stage **chain, struct stack_filter *filter, bool selects)
{
	static const struct stage_methods methods = {.add = add, .finish = finish};
	struct filter_stage *stage = stages_append(chain, &methods, sizeof(*stage));

	stage->filter = filter;
	stage->selects = selects;
}

void stack_filter_free(struct stack_filter *filter)
{
	vector_for_each(pattern, &filter->patterns)
		regfree(&pattern->compiled);
	vector_free(&filter->patterns);
	vector_free(&filter->texts);
	vector_free(&filter->locations);
	vector_free(&filter->stacks);
	vector_free(&filter->unknown_stacks);
}
