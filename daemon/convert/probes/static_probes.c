/* USDT probes, from the notes that <sys/sdt.h> leaves. An argument is "SIZE@OPERAND", in the assembler's syntax. */
#include "convert/probes/probes.h"

enum { NOTE_STAPSDT = 3, LISTED_PROBES_MAX = 12 };

struct note {
	uint64_t address, base, semaphore;
	const char *provider, *name, *arguments;
};

struct search {
	const struct file_finder *finder;
	struct binary *binary;
	uint64_t address;
};

/* Sets the key to the register's number, if the text starts with one. */
static bool take_register(const struct search *search, const char **text, json_t *argument, const char *key)
{
	const struct processor *processor = search->finder->processor;
	const char *start = *text + strspn(*text, "%, ");
	int length = (int)strspn(start, "abcdefghijklmnopqrstuvwxyz0123456789");
	AUTO_FREE char *name = string_format("|%.*s|", length, start);

	for (int number = 0; length && number < processor->register_count; number++) {
		if (strstr(processor->register_names[number], name)) {
			json_set_integer(argument, key, number);
			*text = start + length;
			return true;
		}
	}
	return false;
}

/* A sum of numbers and at most one variable, whose address is taken relative to the probe's. */
static bool take_offset(const struct search *search, const char **text, uint64_t *out)
{
	for (*out = 0; **text && !strchr("(]", **text);) {
		size_t length = strcspn(*text += strspn(*text, "+,#$ "), "+-(]");
		const struct symbol *found = NULL;
		char *end;

		*out += strtoull(*text, &end, 0);
		if (end == *text) {
			vector_for_each(symbol, &binary_symbols(search->binary)->variables.entries)
				if (strlen(symbol->name) == length && !memcmp(symbol->name, *text, length))
					found = symbol;
			if (!found)
				return false;
			*out += found->start - search->address;
		}
		*text = found ? *text + length : end;
	}
	return true;
}

static bool parse_operand(const struct search *search, const char *text, json_t *argument)
{
	bool is_bracketed = *text == '[';
	uint64_t offset;

	text += is_bracketed;
	if (take_register(search, &text, argument, "base") && !is_bracketed)
		return !*text;
	if (!take_offset(search, &text, &offset))
		return false;
	json_set_integer(argument, "offset", (int64_t)offset);
	json_object_set_new(argument, "is_memory", json_boolean(*text));
	if (*text != '(')
		return true;
	text++;
	if (!take_register(search, &text, argument, "base"))
		return false;
	if (take_register(search, &text, argument, "index"))
		json_set_integer(argument, "scale", *text == ',' ? strtol(text + 1, NULL, 10) : 1);
	return true;
}

/* One that cannot be placed has size 0, and is null in every record. */
static json_t *parse_argument(const struct search *search, const char *text)
{
	char *rest;
	long size = strtol(text, &rest, 10);
	json_t *argument = json_pack("{s:i, s:b}", "size", (int)labs(size % 16), "is_signed", size < 0);

	if (*rest != '@' || labs(size) > 8 || !parse_operand(search, rest + 1, argument)) {
		diagnostics_warn(search->finder->diagnostics,
				 "the probe's argument '%s' cannot be captured, and is null", text);
		json_set_integer(argument, "size", 0);
	}
	return argument;
}

static void add_site(const struct search *search, const char *text, json_t *site, json_t *fields)
{
	json_t *arguments = json_array();

	while (*(text += strspn(text, " ")) && json_array_size(arguments) < PROBE_FIELDS_MAX) {
		size_t length = strcspn(text, " [");

		length += text[length] == '[' ? strcspn(text + length, "]") + !!strchr(text + length, ']') : 0;
		AUTO_FREE char *one = memory_copy(text, length),
			       *name = string_format("arg%zu", json_array_size(arguments));

		json_array_append_new(arguments, parse_argument(search, one));
		if (json_array_size(fields) < json_array_size(arguments))
			json_array_append_new(fields, json_pack("{s:s, s:s}", "name", name, "type",
								*one == '-' ? "signed" : "unsigned"));
		text += length;
	}
	json_object_set_new(site, "arguments", arguments);
}

static bool next_note(Elf_Data *data, size_t *next, struct note *out)
{
	size_t name_offset, content_offset;
	GElf_Nhdr header;

	while (data && (*next = gelf_getnote(data, *next, &header, &name_offset, &content_offset))) {
		struct cursor in =
			cursor_over((struct bytes){(const uint8_t *)data->d_buf + content_offset, header.n_descsz});

		if (header.n_type != NOTE_STAPSDT || !in.left || in.next[in.left - 1])
			continue;
		out->address = cursor_u64(&in);
		out->base = cursor_u64(&in);
		out->semaphore = cursor_u64(&in);
		out->provider = (const char *)cursor_until(&in, '\0').data;
		out->name = (const char *)cursor_until(&in, '\0').data;
		out->arguments = (const char *)in.next;
		if (in.left)
			return true;
	}
	return false;
}

struct error *probes_find_static(const struct file_finder *finder, struct binary *binary, const char *provider,
				 const char *name, json_t *out)
{
	Elf *elf = binary_elf(binary);
	Elf_Data *notes = elf_getdata(elf_file_section(elf, ".note.stapsdt"), NULL);
	CLEANUP(intern_table_free) struct intern_table others = {0};
	AUTO_VECTOR byte_vector listed = {0};
	GElf_Shdr base;
	struct note note;

	for (size_t next = 0; next_note(notes, &next, &note);) {
		/* Prelinking moves the code, and this section with it, but not the notes. */
		uint64_t shift = gelf_getshdr(elf_file_section(elf, ".stapsdt.base"), &base) && note.base
					 ? base.sh_addr - note.base
					 : 0,
			 offset, semaphore = 0;
		AUTO_FREE char *probe = string_format("%s:%s", note.provider, note.name);

		if (intern_insert(&others, note.provider, note.arguments - note.provider))
			text_append_listed(&listed, probe, intern_count(&others) - 1, LISTED_PROBES_MAX);
		if (strcmp(note.provider, provider) != 0 || strcmp(note.name, name) != 0 ||
		    !elf_file_offset_of(elf, note.address + shift, &offset))
			continue;
		if (note.semaphore && !elf_file_offset_of(elf, note.semaphore + shift, &semaphore))
			return error_new("the semaphore of '%s:%s' is not in its file, so the kernel cannot set it",
					 provider, name);
		json_t *site =
			json_pack("{s:I, s:I}", "offset", (json_int_t)offset, "semaphore", (json_int_t)semaphore);

		add_site(&(struct search){finder, binary, note.address + shift}, note.arguments, site,
			 json_object_get(out, "fields"));
		json_array_append_new(json_object_get(out, "sites"), site);
	}
	if (json_array_size(json_object_get(out, "sites")))
		return NULL;
	return error_of_kind(ERROR_NO_SUCH_EVENT, "it has no USDT probe '%s:%s'; it has %s", provider, name,
			     listed.count ? text_terminate(&listed) : "none");
}

void probes_list_static(struct binary *binary, string_vector *out)
{
	Elf_Data *notes = elf_getdata(elf_file_section(binary_elf(binary), ".note.stapsdt"), NULL);
	struct note note;

	for (size_t next = 0; next_note(notes, &next, &note);)
		vector_push(out, string_format("%s:%s", note.provider, note.name));
}
