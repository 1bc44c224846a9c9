/* The configuration as it is written: sections of keys and values, from a file and the folder beside it. */
#pragma once

#include "base/error.h"
#include "base/spelling.h"
#include "base/vector.h"

#include <stdbool.h>

struct config_place {
	const char *file;
	int line;
};

struct config_entry {
	char *key; /* in lower case, with dashes */
	char *value;
	struct config_place place;
};

struct config_section {
	char *kind, *name; /* the words of its heading, in lower case; the name may be empty */
	struct config_place place;
	VECTOR(struct config_entry) entries;
};

struct config_dialect {
	const char *folder;   /* of further files */
	const char *headings; /* in words, for messages */
};

/* Sections with the same heading are one, and a later file's key replaces an earlier one's. */
struct config_files {
	struct config_dialect dialect; /* for the owner to set */
	string_vector paths;
	VECTOR(struct config_section) sections;
};

/* Even after an error there are files to free. */
struct error *config_files_read(struct config_files *files, const char *path, bool may_be_missing);
/* Puts file and line in front of the message. */
struct error *config_place_error(struct config_place place, struct error *error);
/* Puts the key there too. NULL stays NULL. */
struct error *config_entry_error(const struct config_entry *entry, struct error *error);
/* The advice is for a key that is not near any other. */
struct error *config_refuse_key(const struct spelling *spelling, const char *advice);
void config_files_free(struct config_files *files);
struct error *config_parse_switch(char *text, bool *out);
