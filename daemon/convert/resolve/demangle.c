#include "convert/resolve/demangle.h"

#include "base/text.h"
#include "convert/resolve/libiberty.h"
#include "convert/resolve/windows/windows_names.h"

#include <unistr.h>

/* Appends the character of an escape such as "$LT$" or "$uf6$", and gives the escape's length; or 0 for other text. */
static size_t append_rust_escape(byte_vector *out, const char *text)
{
	static const char *const escapes[][2] = {{"..", "::"},	{"$SP$", "@"}, {"$BP$", "*"},
						 {"$RF$", "&"}, {"$LT$", "<"}, {"$GT$", ">"},
						 {"$LP$", "("}, {"$RP$", ")"}, {"$C$", ","}};
	uint8_t encoded[4];

	for (size_t index = 0; index < ARRAY_LENGTH(escapes); index++) {
		if (string_starts_with(text, escapes[index][0])) {
			text_append_raw(out, escapes[index][1]);
			return strlen(escapes[index][0]);
		}
	}
	size_t digits = string_starts_with(text, "$u") ? strspn(text + 2, "0123456789abcdef") : 0;

	if (!digits || digits > 6 || text[2 + digits] != '$')
		return 0;
	ucs4_t character = strtoul(text + 2, NULL, 16);
	bool is_control = character < ' ' || (character >= 0x7f && character <= 0x9f);
	int size = is_control ? 0 : u8_uctomb(encoded, character, sizeof(encoded));

	if (size <= 0)
		return 0;
	byte_vector_append(out, encoded, size);
	return digits + strlen("$u$");
}

/* In Rust's legacy scheme, libiberty stops decoding a name at its first character outside ASCII. */
static char *demangle_rust(const char *linkage_name)
{
	AUTO_FREE char *name = rust_demangle(linkage_name, 0);
	byte_vector decoded = {0};

	if (!name || !strstr(name, "$u"))
		return TAKE(name);
	for (const char *next = name; *next;) {
		size_t length = append_rust_escape(&decoded, next);

		if (!length)
			vector_push(&decoded, *next);
		next += length ?: 1;
	}
	return text_terminate(&decoded);
}

char *demangle(const char *linkage_name)
{
	if (*linkage_name == '?')
		return windows_name_demangle(linkage_name);
	if (*linkage_name != '_')
		return NULL;
	return demangle_rust(linkage_name) ?: cplus_demangle(linkage_name, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
}
