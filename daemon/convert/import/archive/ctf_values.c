#include "convert/import/archive/ctf_values.h"

#include "convert/model/values.h"
#include "convert/source/recording.h"

enum { PART_COUNT = 3, NESTING_MAX = 64 };

static bool is_a(const bt_field *field, bt_field_class_type type)
{
	return bt_field_class_type_is(bt_field_get_class_type(field), type);
}

static uint64_t member_count(const bt_field *structure)
{
	return structure ? bt_field_class_structure_get_member_count(bt_field_borrow_class_const(structure)) : 0;
}

static const char *member_name(const bt_field *structure, uint64_t index)
{
	return bt_field_class_structure_member_get_name(
		bt_field_class_structure_borrow_member_by_index_const(bt_field_borrow_class_const(structure), index));
}

static enum value_kind kind_of(const bt_field *field)
{
	if (is_a(field, BT_FIELD_CLASS_TYPE_STRING))
		return VALUE_TEXT;
	if (is_a(field, BT_FIELD_CLASS_TYPE_BOOL))
		return VALUE_BOOLEAN;
	if (is_a(field, BT_FIELD_CLASS_TYPE_BIT_ARRAY))
		return VALUE_HEX;
	if (!is_a(field, BT_FIELD_CLASS_TYPE_INTEGER))
		return VALUE_JSON;
	if (bt_field_class_integer_get_preferred_display_base(bt_field_borrow_class_const(field)) ==
	    BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL)
		return VALUE_HEX;
	return is_a(field, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER) ? VALUE_SIGNED : VALUE_UNSIGNED;
}

/* For a field whose kind is not VALUE_JSON. It borrows its text. */
static struct value read_scalar(const bt_field *field)
{
	struct value value = {kind_of(field)};

	if (value.kind == VALUE_TEXT)
		value.bytes = bytes_of_string(bt_field_string_get_value(field));
	else if (value.kind == VALUE_BOOLEAN)
		value.number = bt_field_bool_get_value(field);
	else if (is_a(field, BT_FIELD_CLASS_TYPE_BIT_ARRAY))
		value.number = bt_field_bit_array_get_value_as_integer(field);
	else if (is_a(field, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
		value.number = bt_field_integer_signed_get_value(field);
	else
		value.number = bt_field_integer_unsigned_get_value(field);
	if (value.kind == VALUE_HEX && is_a(field, BT_FIELD_CLASS_TYPE_INTEGER))
		value.number &= UINT64_MAX >>
				(64 - bt_field_class_integer_get_field_value_range(bt_field_borrow_class_const(field)));
	return value;
}

static void append_json(byte_vector *out, const bt_field *field, int depth)
{
	if (!field || depth > NESTING_MAX) {
		text_append_raw(out, field ? "\"[nested too deeply]\"" : "null");
	} else if (kind_of(field) != VALUE_JSON) {
		value_append(out, read_scalar(field), TEXT_JSON);
	} else if (is_a(field, BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL)) {
		json_append_real(out, bt_field_real_single_precision_get_value(field), true);
	} else if (is_a(field, BT_FIELD_CLASS_TYPE_REAL)) {
		json_append_real(out, bt_field_real_double_precision_get_value(field), false);
	} else if (is_a(field, BT_FIELD_CLASS_TYPE_STRUCTURE)) {
		vector_push(out, '{');
		for (uint64_t index = 0; index < member_count(field); index++) {
			json_append_key(out, member_name(field, index));
			append_json(out, bt_field_structure_borrow_member_field_by_index_const(field, index),
				    depth + 1);
		}
		vector_push(out, '}');
	} else if (is_a(field, BT_FIELD_CLASS_TYPE_ARRAY)) {
		vector_push(out, '[');
		for (uint64_t index = 0; index < bt_field_array_get_length(field); index++) {
			json_append_comma(out);
			append_json(out, bt_field_array_borrow_element_field_by_index_const(field, index), depth + 1);
		}
		vector_push(out, ']');
	} else {
		append_json(out,
			    is_a(field, BT_FIELD_CLASS_TYPE_OPTION)
				    ? bt_field_option_borrow_field_const(field)
				    : bt_field_variant_borrow_selected_option_field_const(field),
			    depth + 1);
	}
}

static void append_labels(byte_vector *out, const bt_field *field)
{
	bt_field_class_enumeration_mapping_label_array labels = NULL;
	uint64_t count = 0;

	if (is_a(field, BT_FIELD_CLASS_TYPE_SIGNED_ENUMERATION))
		bt_field_enumeration_signed_get_mapping_labels(field, &labels, &count);
	else if (is_a(field, BT_FIELD_CLASS_TYPE_UNSIGNED_ENUMERATION))
		bt_field_enumeration_unsigned_get_mapping_labels(field, &labels, &count);
	for (uint64_t index = 0; index < count; index++)
		text_append_format(out, "%s%s", index ? "|" : "", labels[index]);
}

/* The payload comes first, and so keeps its names where a context has the same. */
static const bt_field *part_of(const bt_event *source, int part)
{
	if (!part)
		return bt_event_borrow_payload_field_const(source);
	return part == 1 ? bt_event_borrow_specific_context_field_const(source)
			 : bt_event_borrow_common_context_field_const(source);
}

static bool tells_thread(const char *name, const bt_field *field)
{
	return kind_of(field) == VALUE_TEXT
		       ? !strcmp(name, "procname")
		       : kind_of(field) != VALUE_JSON && STRING_IS_ONE_OF(name, "pid", "vpid", "tid", "vtid");
}

void ctf_values_describe(const bt_event *source, struct schema *schema)
{
	for (int part = 0; part < PART_COUNT; part++) {
		const bt_field *structure = part_of(source, part);

		for (uint64_t index = 0; index < member_count(structure); index++) {
			const bt_field *field = bt_field_structure_borrow_member_field_by_index_const(structure, index);

			if (!part || !tells_thread(member_name(structure, index), field))
				schema_add_field(schema, member_name(structure, index), kind_of(field))->explain =
					is_a(field, BT_FIELD_CLASS_TYPE_ENUMERATION) ? value_list_explain : NULL;
		}
	}
}

/* The kernel's ids come before those in a namespace. */
static void set_thread(struct event *event, const char *name, struct value value)
{
	int32_t *id = string_ends_with(name, "pid") ? &event->pid : &event->tid;

	if (value.kind == VALUE_TEXT)
		event->comm = value.bytes;
	else if (value.number <= INT32_MAX && (*name != 'v' || *id == ID_UNKNOWN))
		*id = (int32_t)value.number;
}

static void add_value(struct value_list *values, const bt_field *field)
{
	struct value value = kind_of(field) == VALUE_JSON ? (struct value){VALUE_JSON} : read_scalar(field);

	if (value.kind == VALUE_JSON)
		append_json(&values->text, field, 0);
	byte_vector_append(&values->text, value.bytes.data, value.bytes.size);
	append_labels(&values->text, field);
	value_list_add(values, value);
}

static int32_t find_cpu(const bt_event *source)
{
	bool has_packets =
		bt_stream_class_supports_packets(bt_stream_borrow_class_const(bt_event_borrow_stream_const(source)));
	const bt_field *context =
		has_packets ? bt_packet_borrow_context_field_const(bt_event_borrow_packet_const(source)) : NULL;
	const bt_field *cpu = context ? bt_field_structure_borrow_member_field_by_name_const(context, "cpu_id") : NULL;

	return cpu && is_a(cpu, BT_FIELD_CLASS_TYPE_INTEGER) && read_scalar(cpu).number <= INT32_MAX
		       ? (int32_t)read_scalar(cpu).number
		       : ID_UNKNOWN;
}

void ctf_values_read(const bt_event *source, struct value_list *values, struct event *event)
{
	event->cpu = find_cpu(source);
	event->pid = event->tid = ID_UNKNOWN;
	value_list_clear(values);
	for (int part = 0; part < PART_COUNT; part++) {
		const bt_field *structure = part_of(source, part);

		for (uint64_t index = 0; index < member_count(structure); index++) {
			const bt_field *field = bt_field_structure_borrow_member_field_by_index_const(structure, index);

			if (part && tells_thread(member_name(structure, index), field))
				set_thread(event, member_name(structure, index), read_scalar(field));
			else
				add_value(values, field);
		}
	}
	event->payload = value_list_payload(values);
}
