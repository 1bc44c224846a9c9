#include "convert/resolve/windows/pdb.h"

#include "base/intern.h"
#include "base/text.h"
#include "convert/model/windows_build_id.h"
#include "convert/resolve/elf/symbols.h"
#include "convert/resolve/windows/msf.h"
#include "convert/resolve/windows/windows_names.h"

enum { STREAM_IDENTITY = 1, STREAM_DEBUG = 3 };
/* Places in the list of optional streams. */
enum { OPTIONAL_MOVES = 3, OPTIONAL_SECTIONS = 5, OPTIONAL_ORIGINAL_SECTIONS = 10, OPTIONAL_COUNT };
enum { MACHINE_X86 = 0x14c, SECTION_IS_EXECUTABLE = 0x20000000 };

enum symbol_kind {
	SYMBOL_THUNK = 0x1102,
	SYMBOL_PUBLIC = 0x110e,
	SYMBOL_LOCAL_PROCEDURE = 0x110f,
	SYMBOL_GLOBAL_PROCEDURE = 0x1110,
	SYMBOL_SEPARATED_CODE = 0x1132,
	SYMBOL_LOCAL_PROCEDURE_ID = 0x1146,
	SYMBOL_GLOBAL_PROCEDURE_ID = 0x1147,
};

struct debug_header {
	uint32_t signature, version, age;
	uint16_t globals_stream, build, publics_stream, library_version, symbols_stream, library_build;
	uint32_t modules_size, contributions_size, section_map_size, files_size, type_servers_size;
	uint32_t type_server, optional_size, edit_size;
	uint16_t flags, machine;
	uint32_t padding;
};

struct module_header {
	uint8_t contribution[32];
	uint16_t flags, stream;
	uint32_t symbols_size;
	uint8_t rest[24];
};

struct section {
	char name[8];
	uint32_t size, offset;
	uint32_t in_file[5];
	uint32_t flags;
};

/* Windows' own binaries were long rearranged after linking, and their symbols tell where the code was before. */
struct move {
	uint32_t offset, original_offset;
};

struct pdb {
	VECTOR(struct section) sections;
	VECTOR(struct move) moves;
	struct intern_table names;
	struct symbol_list functions;
	bool is_x86;
};

/* A size of 0 reaches to the next symbol. */
static void add_function(struct pdb *pdb, uint16_t section_number, uint32_t offset, uint32_t size, struct bytes name)
{
	if (!section_number || section_number > pdb->sections.count || !name.size)
		return;
	const struct section *section = &pdb->sections.items[section_number - 1];
	uint64_t start = (uint64_t)section->offset + offset;

	if (section->flags & SECTION_IS_EXECUTABLE && offset < section->size)
		vector_push(&pdb->functions.entries,
			    {start, size ? start + size : (uint64_t)section->offset + section->size,
			     intern_key(&pdb->names, intern(&pdb->names, name.data, name.size)), .is_sized = size > 0});
}

/* Gives the name of the procedure that the next records belong to. */
static struct bytes read_symbol(struct pdb *pdb, struct cursor in, struct bytes procedure)
{
	uint32_t words[8];
	uint16_t section, size;
	struct bytes name;

	switch (cursor_u16(&in)) {
	case SYMBOL_PUBLIC:
		cursor_read(&in, words, 2 * sizeof(*words));
		section = cursor_u16(&in);
		name = cursor_until(&in, '\0');
		add_function(pdb, section, words[1], 0, pdb->is_x86 ? windows_name_without_convention(name) : name);
		break;
	case SYMBOL_LOCAL_PROCEDURE:
	case SYMBOL_GLOBAL_PROCEDURE:
	case SYMBOL_LOCAL_PROCEDURE_ID:
	case SYMBOL_GLOBAL_PROCEDURE_ID:
		cursor_read(&in, words, 8 * sizeof(*words));
		section = cursor_u16(&in);
		cursor_u8(&in);
		name = cursor_until(&in, '\0');
		add_function(pdb, section, words[7], words[3], name);
		return name;
	case SYMBOL_SEPARATED_CODE:
		cursor_read(&in, words, 6 * sizeof(*words));
		add_function(pdb, cursor_u16(&in), words[4], words[2], procedure);
		break;
	case SYMBOL_THUNK:
		cursor_read(&in, words, 4 * sizeof(*words));
		section = cursor_u16(&in);
		size = cursor_u16(&in);
		cursor_u8(&in);
		add_function(pdb, section, words[3], size, cursor_until(&in, '\0'));
		break;
	default:
		break;
	}
	return procedure;
}

static bool read_symbols(struct pdb *pdb, struct cursor in)
{
	for (struct bytes procedure = {0}; in.left;)
		procedure = read_symbol(pdb, cursor_split(&in, cursor_u16(&in)), procedure);
	return !in.overrun;
}

static bool read_modules(struct pdb *pdb, struct msf *msf, struct cursor in)
{
	AUTO_VECTOR byte_vector storage = {0};
	struct module_header module;

	for (size_t size = in.left; in.left && cursor_read(&in, &module, sizeof(module));) {
		struct cursor stream = cursor_over(msf_take_stream(msf, module.stream, &storage));

		cursor_until(&in, '\0');
		cursor_until(&in, '\0');
		cursor_take(&in, (in.left - size) % sizeof(uint32_t));
		/* A file that was stripped to its public symbols may keep the sizes. */
		if (stream.left && module.symbols_size &&
		    !read_symbols(pdb, cursor_at(cursor_take(&stream, module.symbols_size), sizeof(uint32_t))))
			return false;
	}
	return !in.overrun;
}

static void read_sections(struct pdb *pdb, struct msf *msf, struct cursor optional)
{
	AUTO_VECTOR byte_vector storage = {0};
	uint32_t streams[OPTIONAL_COUNT];
	struct section section;
	struct move move;

	for (size_t index = 0; index < OPTIONAL_COUNT; index++)
		streams[index] = optional.left ? cursor_u16(&optional) : UINT32_MAX;
	struct cursor in = cursor_over(msf_take_stream(msf, streams[OPTIONAL_MOVES], &storage));

	while (cursor_read(&in, &move, sizeof(move)))
		vector_push(&pdb->moves, move);
	in = cursor_over(msf_take_stream(
		msf, streams[pdb->moves.count ? OPTIONAL_ORIGINAL_SECTIONS : OPTIONAL_SECTIONS], &storage));
	while (cursor_read(&in, &section, sizeof(section)))
		vector_push(&pdb->sections, section);
}

/* The age beside the GUID goes up whenever a tool rewrites the file. The image has that of the debug stream. */
static struct error *check_build_id(struct msf *msf, uint32_t age, const char *wanted)
{
	AUTO_VECTOR byte_vector storage = {0};
	struct cursor in = cursor_over(msf_take_stream(msf, STREAM_IDENTITY, &storage));
	uint32_t start[3];

	cursor_read(&in, start, sizeof(start));
	AUTO_FREE char *id = windows_build_id_read(&in, age ?: start[2]);

	return strcmp(id, wanted) != 0 ? error_new("it is of the build %s, and not of %s", id, wanted) : NULL;
}

static struct error *read_streams(struct pdb *pdb, struct bytes content, const char *build_id)
{
	AUTO_VECTOR byte_vector debug = {0}, publics = {0};
	CLEANUP(msf_free) struct msf msf;
	struct debug_header header;

	TRY(msf_open(&msf, content));
	struct cursor in = cursor_over(msf_take_stream(&msf, STREAM_DEBUG, &debug));

	cursor_read(&in, &header, sizeof(header));
	struct cursor modules = cursor_split(&in, header.modules_size);

	cursor_take(&in, (size_t)header.contributions_size + header.section_map_size + header.files_size +
				 header.type_servers_size + header.edit_size);
	read_sections(pdb, &msf, cursor_split(&in, header.optional_size));
	if (in.overrun || header.signature != UINT32_MAX)
		return error_new("its debug stream is missing or damaged");
	if (build_id)
		TRY(check_build_id(&msf, header.age, build_id));
	if (!pdb->sections.count)
		return error_new("it does not say where the image's sections lie");
	pdb->is_x86 = header.machine == MACHINE_X86;
	if (!read_modules(pdb, &msf, modules) ||
	    !read_symbols(pdb, cursor_over(msf_take_stream(&msf, header.symbols_stream, &publics))))
		return error_new("its symbols are damaged");
	return NULL;
}

struct error *pdb_read(struct bytes content, const char *build_id, struct pdb **out)
{
	struct error *error = read_streams(*out = NEW(struct pdb), content, build_id);

	if (error)
		pdb_free(TAKE(*out));
	return error;
}

const char *pdb_function(struct pdb *pdb, uint64_t offset)
{
	if (pdb->moves.count) {
		size_t count = vector_count_up_to(&pdb->moves, offset, offset);
		const struct move *move = count ? &pdb->moves.items[count - 1] : NULL;

		if (!move || !move->original_offset)
			return NULL;
		offset = offset - move->offset + move->original_offset;
	}
	const struct symbol *symbol = symbols_find(&pdb->functions, offset);

	return symbol ? symbol->name : NULL;
}

void pdb_free(struct pdb *pdb)
{
	if (!pdb)
		return;
	vector_free(&pdb->sections);
	vector_free(&pdb->moves);
	vector_free(&pdb->functions.entries);
	intern_table_free(&pdb->names);
	free(pdb);
}
