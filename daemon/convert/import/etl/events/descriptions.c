#include "convert/import/etl/events/descriptions.h"

#include "convert/source/recording.h"

enum { ALL_FIELDS_MAX = 256 * RECORDING_FIELDS_MAX };

const char *etl_descriptions_keep_name(struct etl_descriptions *all, struct bytes name)
{
	char *copy = memory_copy(name.data, MIN(name.size, DESCRIPTION_NAME_SIZE_MAX));

	vector_push(&all->memory, copy);
	return copy;
}

struct layout_field *etl_descriptions_new_table(struct etl_descriptions *all, size_t count)
{
	if (all->field_count - all->event_start + count > RECORDING_FIELDS_MAX ||
	    all->field_count + count > ALL_FIELDS_MAX)
		return NULL;
	struct layout_field *table = memory_allocate(count + 1, sizeof(*table));

	all->field_count += count;
	vector_push(&all->memory, table);
	return table;
}

enum layout_type etl_type_of_encoding(uint16_t encoding)
{
	static const enum layout_type types[] = {LAYOUT_END,	 LAYOUT_TEXT16,	    LAYOUT_TEXT8,	 LAYOUT_I8,
						 LAYOUT_U8,	 LAYOUT_I16,	    LAYOUT_U16,		 LAYOUT_I32,
						 LAYOUT_U32,	 LAYOUT_I64,	    LAYOUT_U64,		 LAYOUT_FLOAT,
						 LAYOUT_DOUBLE,	 LAYOUT_BOOLEAN32,  LAYOUT_SIZED_BYTES,	 LAYOUT_GUID,
						 LAYOUT_POINTER, LAYOUT_FILE_TIME,  LAYOUT_SYSTEM_TIME,	 LAYOUT_SID,
						 LAYOUT_HEX32,	 LAYOUT_HEX64,	    LAYOUT_SIZED_TEXT16, LAYOUT_CHAR8,
						 LAYOUT_END,	 LAYOUT_SIZED_BYTES};

	return encoding < ARRAY_LENGTH(types) ? types[encoding] : LAYOUT_END;
}

bool etl_descriptions_make_array(struct etl_descriptions *all, struct layout_field *field, enum layout_type type,
				 uint16_t count)
{
	struct layout_field *element = etl_descriptions_new_table(all, 1);

	if (!element)
		return false;
	*element = *field;
	element->name = NULL;
	*field = (struct layout_field){field->name, type, .count = count, .members = element};
	return true;
}

void etl_descriptions_free(struct etl_descriptions *all)
{
	vector_for_each(memory, &all->memory)
		free(*memory);
	vector_free(&all->memory);
}
