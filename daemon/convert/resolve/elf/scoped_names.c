#include "convert/resolve/elf/scoped_names.h"

#include "base/text.h"
#include "convert/resolve/elf/type_spelling.h"

#include <dwarf.h>

/* Damaged DWARF may refer in a circle. */
enum { REFERENCES_MAX = 16, SCOPES_MAX = 64 };

/* Only the first declaration lies inside its scope. Definitions and inlined copies refer to it. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die next;

	for (int count = 0; count < REFERENCES_MAX; count++) {
		if (!dwarf_attr(&die, DW_AT_abstract_origin, &attribute) &&
		    !dwarf_attr(&die, DW_AT_specification, &attribute))
			break;
		if (!dwarf_formref_die(&attribute, &next))
			break;
		die = next;
	}
	return die;
}

/* A unit that dwz has made has no language. */
static bool may_have_scopes(Dwarf_Die *die)
{
	Dwarf_Die unit;
	int language = dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL));

	return language < 0 || language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == DW_LANG_ObjC_plus_plus || language == DW_LANG_Rust;
}

static bool is_scope(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram;
}

/* An entry does not know its parent, so this descends from the unit, each time into the last child that starts at or
 * before the entry. */
static bool find_scope(Dwarf_Die *die, Dwarf_Die *out)
{
	Dwarf_Off wanted = dwarf_dieoffset(die);
	Dwarf_Die parent, child, next;
	bool is_found = false;

	if (!dwarf_diecu(die, &parent, NULL, NULL))
		return false;
	while (!dwarf_child(&parent, &child)) {
		while (!dwarf_siblingof(&child, &next) && dwarf_dieoffset(&next) <= wanted)
			child = next;
		if (dwarf_dieoffset(&child) >= wanted)
			return is_found;
		if (is_scope(dwarf_tag(&child))) {
			*out = child;
			is_found = true;
		}
		parent = child;
	}
	return false;
}

static const char *name_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type;

	/* With -fdebug-types-section, a class is described in a unit of its own. */
	if (dwarf_formref_die(dwarf_attr(die, DW_AT_signature, &attribute), &type))
		return dwarf_diename(&type);
	return dwarf_diename(die);
}

/* A lambda is a class without a name that can be called. Its place tells it from the others in its function. */
static void append_unnamed_type(byte_vector *out, Dwarf_Die *type)
{
	int line = 0, column = 0;
	bool is_lambda = false;
	Dwarf_Die member;

	for (int ended = dwarf_child(type, &member); !ended && !is_lambda; ended = dwarf_siblingof(&member, &member))
		is_lambda = string_starts_with(dwarf_diename(&member) ?: "", "operator()");
	text_append_raw(out, is_lambda ? "{lambda" : "{unnamed type");
	if (!dwarf_decl_line(type, &line) && line)
		text_append_format(out, " at %d", line);
	if (line && !dwarf_decl_column(type, &column) && column)
		text_append_format(out, ":%d", column);
	text_append_raw(out, "}");
}

static const char *find_name(struct scoped_names *names, Dwarf_Die die, int depth)
{
	Dwarf_Die declaration = declaration_of(die), scope;
	uint32_t id = intern(&names->names.keys, &declaration.addr, sizeof(declaration.addr));
	const char *name = name_of(&declaration);
	byte_vector text = {0};

	if (*vector_slot(&names->names, id))
		return names->names.items[id];
	if (depth < SCOPES_MAX && find_scope(&declaration, &scope))
		text_append_format(&text, "%s::", find_name(names, scope, depth + 1));
	if (name)
		type_spelling_append(&text, name);
	else if (dwarf_tag(&declaration) == DW_TAG_namespace)
		text_append_raw(&text, "(anonymous namespace)");
	else
		append_unnamed_type(&text, &declaration);
	free(names->names.items[id]);
	names->names.items[id] = text_terminate(&text);
	return names->names.items[id];
}

const char *scoped_names_find(struct scoped_names *names, Dwarf_Die *function)
{
	Dwarf_Die declaration = declaration_of(*function);

	if (!dwarf_diename(&declaration) || !may_have_scopes(&declaration))
		return dwarf_diename(function);
	return find_name(names, declaration, 0);
}

void scoped_names_free(struct scoped_names *names)
{
	vector_for_each(name, &names->names)
		free(*name);
	map_free(&names->names);
}
