/* The fields of a wait that tell what ended it. They are the same for every source. */
#include "base/text.h"
#include "convert/model/schema.h"

void schema_add_wakers(struct schema *schema)
{
	static const struct field fields[] = {
		{.name = "wake", .kind = VALUE_TEXT, .of_wait = WAIT_FIELD_WAKE},
		{.name = "waker_pid", .kind = VALUE_UNSIGNED, .of_wait = WAIT_FIELD_PID},
		{.name = "waker_tid", .kind = VALUE_UNSIGNED, .of_wait = WAIT_FIELD_TID},
		{.name = "waker", .kind = VALUE_TEXT, .of_wait = WAIT_FIELD_NAME},
		{.name = "runnable_ns", .kind = VALUE_UNSIGNED, .of_wait = WAIT_FIELD_RUNNABLE},
	};

	for (size_t index = 0; !schema->has_wakers && index < ARRAY_LENGTH(fields); index++) {
		struct field field = fields[index];

		field.name = string_copy(field.name);
		vector_push(&schema->fields, field);
	}
	schema->has_wakers = true;
}

struct value wait_facts_read(const struct wait_facts *wait, enum wait_field field)
{
	if (!wait)
		return (struct value){VALUE_NULL};
	switch (field) {
	case WAIT_FIELD_WAKE:
		return (struct value){wait->wake ? VALUE_TEXT : VALUE_NULL,
				      .bytes = bytes_of_string(wake_kind_name(wait->wake) ?: "")};
	case WAIT_FIELD_PID:
		return value_of_id(wait->waker_pid);
	case WAIT_FIELD_TID:
		return value_of_id(wait->waker_tid);
	case WAIT_FIELD_NAME:
		return (struct value){wait->waker_name.size ? VALUE_TEXT : VALUE_NULL, .bytes = wait->waker_name};
	default:
		return value_if(wait->wake || wait->runnable_ns, VALUE_UNSIGNED, wait->runnable_ns);
	}
}
