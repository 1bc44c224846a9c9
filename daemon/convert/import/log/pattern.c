#include "convert/import/log/pattern.h"

#include "convert/model/event.h"
#include "convert/model/lines.h"

#include <ctype.h>

enum { TAG_SIZE_MAX = 128, ID_DIGITS_MAX = 9, NS_DIGITS = 9, US_DIGITS = 6, SYSLOG_LEVEL_COUNT = 8 };

struct match {
	struct cursor in;
	struct log_header header;
};

/* Priorities have the names of Android's, where it has one with that meaning. The first are syslog's, by number. */
static const struct {
	const char *word, *priority;
	uint8_t letter;
} levels[] = {
	{"emerg", "emerg"},	      {"alert", "alert"},	  {"crit", "crit"},
	{"err", "error", 'E'},	      {"warn", "warn", 'W'},	  {"notice", "notice"},
	{"info", "info", 'I'},	      {"debug", "debug", 'D'},	  {"TRACE", "verbose"},
	{"VERBOSE", "verbose", 'V'},  {"DEBUG", "debug"},	  {"INFO", "info"},
	{"DEPRECATED", "deprecated"}, {"WARN", "warn"},		  {"WARNING", "warn"},
	{"ERROR", "error"},	      {"CRITICAL", "fatal", 'F'}, {"FATAL", "fatal", 'A'},
};

static const char *const facilities[] = {"kern",   "user",   "mail",   "daemon", "auth",     "syslog",
					 "lpr",	   "news",   "uucp",   "cron",	 "authpriv", "ftp",
					 "res0",   "res1",   "res2",   "res3",	 "local0",   "local1",
					 "local2", "local3", "local4", "local5", "local6",   "local7"};

static bool take_byte(struct cursor *in, char byte)
{
	if (!in->left || *in->next != (uint8_t)byte)
		return false;
	cursor_take(in, 1);
	return true;
}

static bool take_number(struct cursor *in, size_t digits_min, size_t digits_max, int64_t *out)
{
	size_t count = 0;

	for (*out = 0; count < digits_max && in->left && isdigit(*in->next); count++)
		*out = *out * 10 + cursor_u8(in) - '0';
	return count >= digits_min;
}

static bool take_id(struct cursor *in, int32_t *out)
{
	int64_t number;
	bool is_there = take_number(in, 1, ID_DIGITS_MAX, &number);

	*out = (int32_t)number;
	return is_there;
}

static bool take_fraction(struct cursor *in, size_t digits_min, size_t digits_max, int64_t *out_ns)
{
	size_t left = in->left;
	bool is_there = take_number(in, digits_min, digits_max, out_ns);

	for (size_t digits = left - in->left; digits < NS_DIGITS; digits++)
		*out_ns *= 10;
	return is_there;
}

static bool take_zone(struct cursor *in, int64_t *out_minutes)
{
	int64_t hours, minutes;

	if (take_byte(in, 'Z'))
		return true;
	bool is_west = take_byte(in, '-');

	if ((!is_west && !take_byte(in, '+')) || !take_number(in, 2, 2, &hours))
		return false;
	take_byte(in, ':');
	if (!take_number(in, 2, 2, &minutes))
		return false;
	*out_minutes = (is_west ? -1 : 1) * (hours * 60 + minutes);
	return true;
}

static struct bytes take_word(struct cursor *in)
{
	size_t size = 0;

	while (size < in->left && (isalnum(in->next[size]) || (in->next[size] && strchr("._-", in->next[size]))))
		size++;
	return cursor_take(in, size);
}

/* Gives the word's place in the list, counted from 1, or 0. */
static size_t find_word(struct bytes word, const char *const *list, size_t count)
{
	for (size_t index = 0; index < count; index++)
		if (bytes_equal(word, list[index]))
			return index + 1;
	return 0;
}

static bool take_month(struct cursor *in, int64_t *out)
{
	static const char *const months[] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
					     "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};

	*out = (int64_t)find_word(take_word(in), months, ARRAY_LENGTH(months));
	return *out != 0;
}

static bool take_level(struct cursor *in, bool is_letter, struct log_header *header)
{
	struct bytes word = take_word(in);

	for (size_t index = 0; index < ARRAY_LENGTH(levels); index++) {
		if (is_letter ? word.size == 1 && *word.data == levels[index].letter
			      : bytes_equal(word, levels[index].word)) {
			header->priority = levels[index].priority;
			return true;
		}
	}
	return false;
}

static bool take_syslog_priority(struct cursor *in, struct log_header *header)
{
	int64_t number;

	if (!take_number(in, 1, 4, &number))
		return false;
	size_t facility = number / SYSLOG_LEVEL_COUNT;

	header->priority = levels[number % SYSLOG_LEVEL_COUNT].priority;
	if (facility < ARRAY_LENGTH(facilities))
		header->tag = bytes_of_string(facilities[facility]);
	return true;
}

static bool take_part(char letter, struct cursor *in, struct log_header *header)
{
	static const char *const waagent_processes[] = {"Daemon", "ExtHandler", "LogCollector"};
	struct written_time *time = &header->time;

	switch (letter) {
	case 'Y':
		return time->has_year = take_number(in, 4, 4, &time->year);
	case 'm':
		return take_number(in, 2, 2, &time->month);
	case 'b':
		return take_month(in, &time->month);
	case 'd':
		return time->has_day = take_number(in, 1, 2, &time->day);
	case 'H':
		return take_number(in, 2, 2, &time->hour);
	case 'M':
		return take_number(in, 2, 2, &time->minute);
	case 'S':
		return take_number(in, 2, 2, &time->second);
	case 's':
		return time->is_in_seconds = take_number(in, 1, 10, &time->second);
	case 'f':
		return take_fraction(in, 1, NS_DIGITS, &time->fraction_ns);
	case 'u':
		return take_fraction(in, US_DIGITS, US_DIGITS, &time->fraction_ns);
	case 'z':
		return take_zone(in, &time->zone_minutes);
	case 'L':
	case 'l':
		return take_level(in, letter == 'l', header);
	case 'N':
		return take_syslog_priority(in, header);
	case 'P':
		return take_id(in, &header->pid);
	case 'T':
		return take_id(in, &header->tid);
	case 'C':
		return take_id(in, &header->cpu);
	case 'n':
		header->thread = take_word(in);
		return header->thread.size;
	case 'F':
		header->tag = take_word(in);
		return find_word(header->tag, facilities, ARRAY_LENGTH(facilities));
	case 'R':
		header->tag = take_word(in);
		return find_word(header->tag, waagent_processes, ARRAY_LENGTH(waagent_processes));
	default:
		return take_word(in).size;
	}
}

/* Moves to the bar or the brace that ends the choice in which the pattern points. */
static const char *end_of_choice(const char *pattern)
{
	for (int depth = 0; depth || (*pattern != '|' && *pattern != '}'); pattern++)
		depth += (*pattern == '{') - (*pattern == '}');
	return pattern;
}

static bool match_sequence(const char *pattern, struct match *match);

/* Moves the pattern from the opening brace to the closing one. */
static bool match_choices(const char **pattern, struct match *match)
{
	const struct match before = *match;
	bool fits = false;

	for (; **pattern != '}'; *pattern = end_of_choice(*pattern + 1)) {
		if (!fits) {
			*match = before;
			fits = match_sequence(*pattern + 1, match);
		}
	}
	return fits;
}

static bool match_tag(const char *rest, struct match *match)
{
	for (size_t size = 0; size <= MIN(match->in.left, TAG_SIZE_MAX); size++) {
		struct match trial = *match;

		trial.header.tag = cursor_take(&trial.in, size);
		if (match_sequence(rest, &trial)) {
			*match = trial;
			return true;
		}
	}
	return false;
}

/* Up to the end of the pattern, or of the choice. */
static bool match_sequence(const char *pattern, struct match *match)
{
	struct cursor *in = &match->in;

	for (bool fits = true; fits; pattern++) {
		size_t left = in->left;

		switch (*pattern) {
		case '\0':
			return !in->left || take_byte(in, ' ');
		case '|':
		case '}':
			return true;
		case '{':
			fits = match_choices(&pattern, match);
			break;
		case ' ':
		case '_':
			cursor_skip_blanks(in);
			fits = *pattern == '_' || in->left < left;
			break;
		case '%':
			if (*++pattern == 'g')
				return match_tag(pattern + 1, match);
			fits = take_part(*pattern, in, &match->header);
			break;
		default:
			fits = take_byte(in, *pattern);
		}
	}
	return false;
}

/* As `dmesg --color` and `logcat -v color` write them. */
static void skip_colours(struct cursor *in)
{
	while (bytes_start_with(cursor_rest(in), "\033[")) {
		struct cursor code = *in;

		cursor_take(&code, 2);
		while (code.left && (isdigit(*code.next) || *code.next == ';'))
			cursor_take(&code, 1);
		if (!take_byte(&code, 'm'))
			return;
		*in = code;
	}
}

bool log_pattern_match(const char *pattern, struct bytes line, struct log_header *out)
{
	struct match match = {.in = cursor_over(line),
			      .header = {.pid = ID_UNKNOWN, .tid = ID_UNKNOWN, .cpu = ID_UNKNOWN}};

	skip_colours(&match.in);
	if (!match_sequence(pattern, &match))
		return false;
	*out = match.header;
	out->message = cursor_rest(&match.in);
	return true;
}
