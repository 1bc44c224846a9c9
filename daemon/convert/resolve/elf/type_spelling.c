#include "convert/resolve/elf/type_spelling.h"

#include <ctype.h>

/* Qualifiers that have been taken from before a type, and go behind it. */
struct qualifiers {
	const char *text;
	int depth; /* of the brackets around the type */
};

static bool is_in_word(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

/* Gives the length of the type that the text starts with, or 0 if it is none that GCC spells differently. */
static size_t append_integer_type(byte_vector *out, const char *text)
{
	static const char *const spellings[][2] = {
		{"long long unsigned int", "unsigned long long"}, {"long long int", "long long"},
		{"long unsigned int", "unsigned long"},		  {"long int", "long"},
		{"short unsigned int", "unsigned short"},	  {"short int", "short"},
	};

	for (size_t index = 0; index < ARRAY_LENGTH(spellings); index++) {
		if (string_starts_with(text, spellings[index][0])) {
			text_append_raw(out, spellings[index][1]);
			return strlen(spellings[index][0]);
		}
	}
	return 0;
}

/* Each ends with a space. */
static const char *leading_qualifiers(const char *name, const char *next)
{
	static const char *const choices[] = {"const volatile ", "const ", "volatile "};
	bool starts_type = (next > name && strchr("<(", next[-1])) || (next > name + 1 && next[-2] == ',');

	for (size_t index = 0; starts_type && index < ARRAY_LENGTH(choices); index++)
		if (string_starts_with(next, choices[index]))
			return choices[index];
	return NULL;
}

static bool ends_type(const char *text)
{
	return strchr("*&,>)", *text) || (*text == ' ' && text[1] && strchr(">([", text[1]));
}

void type_spelling_append(byte_vector *out, const char *name)
{
	AUTO_VECTOR VECTOR(struct qualifiers) pending = {0};
	int depth = 0;

	if (strstr(name, "<lambda")) {
		text_append_raw(out, name);
		return;
	}
	for (const char *next = name; *next;) {
		const char *qualifiers = leading_qualifiers(name, next);

		if (qualifiers) {
			vector_push(&pending, {.text = qualifiers, .depth = depth});
			next += strlen(qualifiers);
			continue;
		}
		if (pending.count && pending.items[pending.count - 1].depth == depth && ends_type(next)) {
			qualifiers = pending.items[--pending.count].text;
			text_append_format(out, " %.*s", (int)strlen(qualifiers) - 1, qualifiers);
			/* The space only kept two closing brackets apart. */
			next += string_starts_with(next, " >");
		}
		size_t length = next > name && !is_in_word(next[-1]) ? append_integer_type(out, next) : 0;

		if (!length) {
			depth += (*next == '<' || *next == '(') - (*next == '>' || *next == ')');
			vector_push(out, *next);
		}
		next += length ?: 1;
	}
}
