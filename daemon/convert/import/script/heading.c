#include "convert/import/script/heading.h"

#include "base/clock.h"
#include "convert/import/script/columns.h"
#include "convert/source/recording.h"

#include <fnmatch.h>

enum {
	/* The anchor is among these first words. A thread's name has 15 bytes, but other tools write longer ones. */
	WORDS_MAX = 24,
	/* With the blank before it, as perf pads them. */
	PERIOD_WIDTH = 11,
	FLAGS_WIDTH = 24,
};

struct words {
	struct bytes list[WORDS_MAX];
	size_t count;
};

static const uint8_t *end_of(struct bytes word)
{
	return word.data + word.size;
}

static bool ends_with_colon(struct bytes word)
{
	return word.size > 1 && word.data[word.size - 1] == ':';
}

/* perf record --off-cpu dates its totals from this time on, 2^32 ns before the end of its clock. */
#define OFF_CPU_TOTALS_SECONDS 18446744069ULL

static bool parse_time(struct bytes word, int64_t *out)
{
	struct cursor in = cursor_over((struct bytes){word.data, word.size - 1});
	uint64_t seconds, fraction;

	if (!ends_with_colon(word) || !word_parse_decimal(cursor_until(&in, '.'), &seconds) || in.left > 9 ||
	    !word_parse_decimal(cursor_rest(&in), &fraction))
		return false;
	if (seconds >= RECORDING_TIME_MAX_NS / NS_PER_SECOND) {
		*out = HEADING_MADE_UP_TIME;
		return seconds >= OFF_CPU_TOTALS_SECONDS;
	}
	for (size_t digits = in.left; digits < 9; digits++)
		fraction *= 10;
	*out = (int64_t)(seconds * NS_PER_SECOND + fraction);
	return true;
}

static bool parse_id(struct bytes word, int32_t *out)
{
	uint64_t number;

	if (bytes_equal(word, "-1") || bytes_equal(word, "-01"))
		*out = ID_UNKNOWN;
	else if (word_parse_decimal(word, &number) && number <= INT32_MAX)
		*out = (int32_t)number;
	else
		return false;
	return true;
}

static bool parse_cpu(struct bytes word, int32_t *out)
{
	return word.size > 2 && *word.data == '[' && word.data[word.size - 1] == ']' &&
	       parse_id((struct bytes){word.data + 1, word.size - 2}, out);
}

/* One number is the thread's, as in the default output. */
static bool parse_thread(struct bytes word, struct heading *out)
{
	struct cursor in = cursor_over(word);
	int32_t first;

	if (!parse_id(cursor_until(&in, '/'), &first) || (in.left && !parse_id(cursor_rest(&in), &out->tid)))
		return false;
	*(in.left ? &out->pid : &out->tid) = first;
	return true;
}

static bool has_form(struct bytes word, const char *pattern)
{
	char text[32];

	return word.size < sizeof(text) &&
	       !fnmatch(pattern, (snprintf(text, sizeof(text), "%.*s", (int)word.size, word.data), text), FNM_EXTMATCH);
}

static bool is_id(struct bytes word)
{
	return parse_cpu(word, &(int32_t){0}) || parse_thread(word, &(struct heading){0});
}

/* Reads the words before `count` from the right, since the name that is left may hold anything. */
static void parse_task(const struct words *words, size_t count, struct heading *out)
{
	const struct bytes *list = words->list;

	/* The columns tod and misc. */
	if (count > 1 && !is_id(list[count - 1]) && has_form(list[count - 2], "+([0-9])-*-*") &&
	    has_form(list[count - 1], "??:??:*"))
		count -= 2;
	if (count > 1 && !is_id(list[count - 1]) && is_id(list[count - 2]) &&
	    has_form(list[count - 1], "+([KUHGgMESp])"))
		count--;
	count -= count && parse_cpu(list[count - 1], &out->cpu);
	count -= count && parse_thread(list[count - 1], out);
	if (count)
		out->comm = (struct bytes){list[0].data, end_of(list[count - 1]) - list[0].data};
}

static bool is_other_record(struct bytes word)
{
	return bytes_start_with(word, "PERF_RECORD_");
}

/* A name such as "a 1 b:" is short, and the real ids and time come after it. */
static bool is_in_name(const struct words *words, size_t index)
{
	for (; index + 2 < words->count && end_of(words->list[index]) - words->list[0].data <= COMM_LENGTH_MAX;
	     index++) {
		size_t time = index + 2 + (index + 3 < words->count && is_id(words->list[index + 2]));

		if (is_id(words->list[index + 1]) && parse_time(words->list[time], &(int64_t){0}))
			return true;
	}
	return false;
}

/* The time if there is one, else the event. One that follows an id is surer than one that may be in the name. */
static size_t find_anchor(const struct words *words)
{
	size_t first_time = WORDS_MAX, first_event = WORDS_MAX;

	for (size_t index = 0; index < words->count; index++) {
		struct bytes word = words->list[index];

		if (!ends_with_colon(word) && !is_other_record(word))
			continue;
		bool is_time = parse_time(word, &(int64_t){0});

		if (index && is_id(words->list[index - 1]) && !is_in_name(words, index))
			return is_time || first_time == WORDS_MAX ? index : first_time;
		if (is_in_name(words, index))
			continue;
		if (is_time && first_time == WORDS_MAX)
			first_time = index;
		if (!is_time && first_event == WORDS_MAX)
			first_event = index;
	}
	return first_time < WORDS_MAX ? first_time : first_event;
}

/* As in sched:sched_switch, and not in cycles:ppp or cpu/event=1/u. */
static bool is_tracepoint(struct bytes event)
{
	struct cursor in = cursor_over(event);
	struct bytes system = cursor_until(&in, ':'), name = cursor_until(&in, ':');

	return name.size && !memchr(system.data, '/', system.size) && !has_form(name, "+([ukhIGHpPSDWebR])") &&
	       !memchr(name.data, '=', name.size);
}

/* A branch is printed as its place, an arrow and its target. */
static struct bytes without_target(struct bytes text)
{
	const uint8_t *arrow = text.size ? memmem(text.data, text.size, " => ", strlen(" => ")) : NULL;

	return arrow ? (struct bytes){text.data, arrow - text.data} : text;
}

/* The place's address is told from the words around it by its padding, which is one blank more than that of the columns
 * that may come before it. The first of those follows the blank that ends the event's name, or a column of no flags. */
static bool is_padded_as_place(size_t width, bool is_first)
{
	if (is_first)
		return width > ADDRESS_WIDTH + 1 && width != FLAGS_WIDTH + ADDRESS_WIDTH + 1;
	return width > ADDRESS_WIDTH;
}

/* Gives the text's end if it has no place. In text that was typed or edited, a module is enough to mark one. */
static const uint8_t *find_place(struct bytes text, bool may_be_unpadded)
{
	const uint8_t *end = end_of(text), *place = end, *module = text_find_module(text) ?: end;
	struct cursor in = cursor_over(text);

	for (const uint8_t *before = text.data; in.next < module; before = in.next) {
		struct bytes word = cursor_word(&in);
		bool is_first = before == text.data;

		if (!word_is_hex(word) || bytes_start_with(cursor_rest(&in), " |OP "))
			continue;
		if (is_padded_as_place(in.next - before, is_first) || (is_first && may_be_unpadded && end[-1] == ')'))
			place = word.data;
	}
	return place;
}

static void split_rest(struct bytes rest, struct heading *out)
{
	out->is_tracepoint = is_tracepoint(out->event);
	if (!out->is_tracepoint && !out->is_other_record)
		rest = without_target(rest);
	const uint8_t *place = find_place(rest, !out->is_tracepoint);
	struct bytes text = {rest.data, place - rest.data};

	out->text = bytes_trim(out->is_tracepoint || !out->event.size ? columns_strip_leading(text) : text);
	out->frame = (struct bytes){place, end_of(rest) - place};
}

static void parse_after_time(struct cursor *in, struct heading *out)
{
	struct cursor after_first = *in, after_second;
	struct bytes first = cursor_word(&after_first);

	after_second = after_first;
	out->has_period = word_parse_decimal(first, &out->period) &&
			  (ends_with_colon(cursor_word(&after_second)) || after_first.next - in->next < ADDRESS_WIDTH);
	if (out->has_period)
		*in = after_first;
}

static void parse_event(struct cursor *in, struct heading *out)
{
	struct cursor ahead = *in;
	struct bytes word = cursor_word(&ahead);

	out->is_other_record = is_other_record(word);
	/* perf names a raw event "raw 0x1a8". */
	if (bytes_equal(word, "raw"))
		word.size = end_of(cursor_word(&ahead)) - word.data;
	if (!ends_with_colon(word) && !out->is_other_record)
		return;
	out->event = (struct bytes){word.data, word.size - ends_with_colon(word)};
	*in = ahead;
}

/* Without a time, a number before the event is the period if it is padded as one, or cannot be the thread's. */
static bool is_period(const struct words *words, size_t index, struct bytes line, uint64_t *out)
{
	struct bytes before = index ? words->list[index - 1] : (struct bytes){line.data, 0};

	return word_parse_decimal(words->list[index], out) &&
	       (end_of(words->list[index]) - end_of(before) >= PERIOD_WIDTH - !index ||
		parse_cpu(before, &(int32_t){0}) || (memchr(before.data, '/', before.size) && is_id(before)));
}

static void split_words(struct bytes text, struct words *out)
{
	struct cursor in = cursor_over(text);

	for (out->count = 0; in.left && out->count < WORDS_MAX;)
		out->list[out->count++] = cursor_word(&in);
}

/* Without a time or an event, takes the place off the line, if something comes before it and it has a name. Gives what
 * is left, without other columns. */
static struct bytes split_place(struct bytes line, struct heading *out)
{
	struct cursor in = cursor_over(line);

	cursor_word(&in);
	const uint8_t *start = find_place(cursor_rest(&in), false);
	struct bytes place = {start, end_of(line) - start};

	if (place.size && memchr(place.data, ' ', place.size) && columns_strip_leading(place).size == place.size) {
		out->frame = place;
		line.size -= place.size;
	}
	return bytes_trim(columns_strip_leading(line));
}

bool heading_parse(struct bytes line, struct heading *out)
{
	struct bytes trimmed = bytes_trim(line);
	struct words words;

	*out = (struct heading){.pid = ID_UNKNOWN, .tid = ID_UNKNOWN, .cpu = ID_UNKNOWN};
	split_words(trimmed, &words);
	size_t anchor = find_anchor(&words);

	if (anchor >= words.count && line.size)
		split_words(split_place(line, out), &words);
	size_t count = anchor < words.count ? anchor : words.count;

	out->has_time = anchor < words.count && parse_time(words.list[anchor], &out->time_ns);
	out->has_period = !out->has_time && count && is_period(&words, count - 1, line, &out->period);
	parse_task(&words, count - out->has_period, out);
	if (anchor >= words.count)
		return out->frame.size > 0;
	struct cursor in = cursor_at(trimmed, (out->has_time ? end_of(words.list[anchor]) : words.list[anchor].data) -
						      trimmed.data);

	if (out->has_time)
		parse_after_time(&in, out);
	parse_event(&in, out);
	split_rest(cursor_rest(&in), out);
	return true;
}
