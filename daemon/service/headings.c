#include "service/headings.h"

#include <ctype.h>
#include <limits.h>

/* A slip of the finger changes at most two letters. Names shorter than LONG_NAME_MIN often differ that little on
 * purpose, as "api" and "app" do. */
enum { SLIP_DISTANCE_MAX = 2, LONG_NAME_MIN = 5 };

/* Returns NULL if the section lacks the key, or a later file has taken it back. */
static const char *value_of(const struct config_section *section, const char *key)
{
	vector_for_each(entry, &section->entries)
		if (!strcmp(entry->key, key) && *entry->value)
			return entry->value;
	return NULL;
}

static const char *target_of(const struct config_section *section)
{
	return value_of(section, "unit") ?: value_of(section, "cgroup") ?: value_of(section, "system");
}

static bool have_same_letters(const char *first, const char *second)
{
	int surplus[UCHAR_MAX + 1] = {0};

	for (; *first; first++)
		surplus[(unsigned char)*first]++;
	for (; *second; second++)
		surplus[(unsigned char)*second]--;
	for (size_t letter = 0; letter < ARRAY_LENGTH(surplus); letter++)
		if (surplus[letter])
			return false;
	return true;
}

/* Returns the number of letters that differ, or 0 if the names are not alike. */
static size_t distance_if_alike(const char *typed, const char *meant)
{
	struct spelling spelling = {.typed = typed};

	spelling_consider(&spelling, meant);
	if (!spelling.best)
		return 0;
	bool is_mostly_same = 2 * spelling.best_distance < MAX(strlen(typed), strlen(meant));

	return is_mostly_same || have_same_letters(typed, meant) ? spelling.best_distance : 0;
}

/* Returns the name without what numbers a series, as in "web2", "pg15-main" and "shard-b". */
static char *series_of(const char *name)
{
	char *series = string_copy(name);
	size_t length = 0;

	for (const char *next = name; *next; next++)
		if (!isdigit((unsigned char)*next))
			series[length++] = *next;
	if (length > 2 && strchr("-_.", series[length - 2]))
		length--;
	while (length && strchr("-_.", series[length - 1]))
		length--;
	series[length] = '\0';
	return series;
}

static bool are_of_one_series(const char *first, const char *second)
{
	AUTO_FREE char *first_series = series_of(first), *second_series = series_of(second);

	return !strcmp(first_series, second_series);
}

static bool has_all_keys_of(const struct config_section *section, const struct config_section *other)
{
	vector_for_each(entry, &other->entries)
		if (strcmp(entry->key, "enabled") != 0 && !value_of(section, entry->key))
			return false;
	return true;
}

static bool differs(const char *value, const char *other)
{
	return value && (!other || strcmp(value, other) != 0);
}

/* Says whether the section reads as a session of its own, rather than as a change to the other. */
static bool stands_alone(const struct config_section *section, const struct config_section *other, size_t distance)
{
	const char *target = target_of(section), *events = value_of(section, "events");
	bool has_own_target = differs(target, target_of(other));

	if (are_of_one_series(section->name, other->name))
		return target || has_all_keys_of(section, other) || (events && !target_of(other));
	if (distance > SLIP_DISTANCE_MAX)
		return target || events;
	/* Changes to a session usually come in another file. */
	if (section->place.file == other->place.file)
		return has_own_target ||
		       (differs(events, value_of(other, "events")) && has_all_keys_of(section, other));
	return has_own_target && (events || has_all_keys_of(section, other) || strlen(section->name) < LONG_NAME_MIN);
}

/* The slip may be in either of two headings, since files are read in order of name. The suspect is the section that
 * says less, or else the later one. */
static bool is_suspect(const struct config_section *section, const struct config_section *other)
{
	if (!target_of(section) != !target_of(other))
		return !target_of(section);
	if (section->entries.count != other->entries.count)
		return section->entries.count < other->entries.count;
	return section > other;
}

static const struct config_section *find_meant(const struct config_files *files, const struct config_section *section)
{
	const struct config_section *meant = NULL;
	size_t least = SIZE_MAX;

	vector_for_each(other, &files->sections) {
		if (strcmp(other->kind, "session") != 0 || !is_suspect(section, other))
			continue;
		size_t distance = distance_if_alike(section->name, other->name);

		if (distance && distance < least && !stands_alone(section, other, distance)) {
			meant = other;
			least = distance;
		}
	}
	return meant;
}

void headings_find_misspelt(const struct config_files *files, string_vector *warnings)
{
	vector_for_each(section, &files->sections) {
		const struct config_section *meant =
			!strcmp(section->kind, "session") ? find_meant(files, section) : NULL;

		if (meant)
			vector_push(warnings, string_format("%s:%d: [session %s] defines a session of its own; did you "
							    "mean [session %s], of %s:%d?",
							    section->place.file, section->place.line, section->name,
							    meant->name, meant->place.file, meant->place.line));
	}
}
