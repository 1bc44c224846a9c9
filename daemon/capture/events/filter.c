#include "capture/events/filter.h"

#include <fnmatch.h>
#include <sys/param.h>

#define PAYLOAD_OFFSET(field_offset) (sizeof(struct event_record) + (field_offset)-TRACEPOINT_COMMON_SIZE)
#define INPUT_OFFSET(member) (FILTER_INPUT_OFFSET + offsetof(struct filter_input, member))

static void set_bit(__u64 *words, size_t bit)
{
	words[bit / 64] |= 1ULL << bit % 64;
}

/* Of the part of a glob that matches one character. */
static size_t element_length(const char *glob)
{
	if (*glob != '[')
		return *glob == '\\' && glob[1] ? 2 : 1;
	const char *next = glob + 1 + (glob[1] == '!' || glob[1] == '^');

	for (next += *next == ']'; *next && *next != ']'; next++) {
		if (string_starts_with(next, "[:") && strstr(next, ":]"))
			next = strstr(next, ":]") + 1;
		else
			next += *next == '\\' && next[1];
	}
	return *next ? next + 1 - glob : 1;
}

/* fnmatch() says which bytes each element accepts, so a glob means here what it means in --where. */
static struct error *compile_text(const struct comparison *source, struct filter_comparison *out)
{
	size_t count = 0;

	for (const char *next = source->text; *next;) {
		size_t length = source->is_glob ? element_length(next) : 1;
		AUTO_FREE char *element = memory_copy(next, length);

		next += length;
		if (source->is_glob && !strcmp(element, "*")) {
			set_bit(out->stars, count);
			continue;
		}
		if (++count > FILTER_TEXT_MAX)
			return error_usage("the text at column %zu has more than %d characters; shorten it with ~ and "
					   "*, or use --where",
					   source->column, FILTER_TEXT_MAX);
		for (int byte = 1; byte <= UINT8_MAX; byte++)
			if (source->is_glob ? !fnmatch(element, (char[]){(char)byte, '\0'}, 0)
					    : (uint8_t)*element == byte)
				set_bit(out->accepts[byte], count);
	}
	set_bit(out->whole, count);
	return NULL;
}

static struct filter_operand bind_field(const struct capture_event *event, const struct tracepoint_field *field)
{
	uint32_t index = field - event->format.fields.items;
	struct filter_operand operand = {.offset = PAYLOAD_OFFSET(field->offset), .size = field->width};

	if (event->source == SOURCE_PROBE || event->source == SOURCE_DISK) {
		operand.null_offset = sizeof(struct event_record);
		operand.null_mask = 1 << index;
	}
	vector_for_each(string, &event->string_fields) {
		if (*string == index) {
			operand.source = OPERAND_STRING;
			operand.size = string - event->string_fields.items;
			return operand;
		}
	}
	if (field->storage == FIELD_SCALAR) {
		operand.source = field->type == FIELD_SIGNED ? OPERAND_SIGNED : OPERAND_UNSIGNED;
	} else if (field->type == FIELD_TEXT && field->storage == FIELD_ARRAY) {
		operand.source = OPERAND_TEXT;
		operand.size = field->size ?: TRACEPOINT_PAYLOAD_MAX;
	} else if (field->type == FIELD_TEXT) {
		operand.source = OPERAND_LOCATED_TEXT;
		operand.size = PAYLOAD_OFFSET(field->storage == FIELD_REL_LOC ? field->offset + sizeof(uint32_t) : 0);
	}
	return operand;
}

static struct filter_operand timed_operand(enum operand_source source, size_t offset)
{
	return (struct filter_operand){source, sizeof(uint64_t), offset, INPUT_OFFSET(is_untimed), 1};
}

/* An operation has it behind its fields. */
static struct filter_operand bind_duration(const struct capture_event *event)
{
	size_t fields_end =
		MAX(tracepoint_format_fixed_size(&event->format), TRACEPOINT_COMMON_SIZE + sizeof(uint64_t));

	return (struct filter_operand){OPERAND_UNSIGNED, sizeof(uint64_t), PAYLOAD_OFFSET(fields_end),
				       sizeof(struct event_record), OPERATION_IS_UNTIMED};
}

static struct filter_operand bind_name(const struct capture_event *event, const struct comparison *comparison)
{
	bool is_paired_enter = event->source == SOURCE_SYSCALL_ENTER && event->is_paired;

	switch (name_builtin(comparison->name)) {
	case BUILTIN_PID:
		return (struct filter_operand){OPERAND_ID, sizeof(int32_t), offsetof(struct event_record, pid)};
	case BUILTIN_TID:
		return (struct filter_operand){OPERAND_ID, sizeof(int32_t), offsetof(struct event_record, tid)};
	case BUILTIN_CPU:
		return (struct filter_operand){OPERAND_UNSIGNED, sizeof(uint16_t), offsetof(struct event_record, cpu)};
	case BUILTIN_COMM:
		return (struct filter_operand){OPERAND_TEXT, RECORD_COMM_SIZE, INPUT_OFFSET(comm)};
	case BUILTIN_EVENT:
		return (struct filter_operand){comparison_holds_for_event(comparison, event->name) ? OPERAND_TRUE
												   : OPERAND_FALSE};
	case BUILTIN_DURATION:
		if (capture_event_is_operation(event))
			return bind_duration(event);
		return is_paired_enter || event->source == SOURCE_OFF_CPU
			       ? timed_operand(OPERAND_UNSIGNED, INPUT_OFFSET(duration_ns))
			       : (struct filter_operand){OPERAND_FALSE};
	default:
		break;
	}
	if (is_paired_enter && name_is_field(comparison->name, "ret"))
		return timed_operand(OPERAND_SIGNED, INPUT_OFFSET(result));
	if (!event->format_text && name_is_field(comparison->name, "period"))
		return (struct filter_operand){OPERAND_UNSIGNED, sizeof(uint64_t), sizeof(struct event_record)};
	vector_for_each(field, &event->format.fields)
		if (name_is_field(comparison->name, field->name))
			return bind_field(event, field);
	return (struct filter_operand){OPERAND_FALSE};
}

static void list_fields(const capture_event_vector *events, known_fields *out)
{
	vector_for_each(event, events) {
		if (!event->format_text)
			vector_push(out, {event->name, "period", NAME_NUMBER});
		vector_for_each(field, &event->format.fields) {
			enum operand_source source = bind_field(event, field).source;

			if (source)
				vector_push(out, {event->name, field->name,
						  source >= OPERAND_TEXT ? NAME_TEXT : NAME_NUMBER});
			else
				vector_push(out, {event->name, field->name, NAME_OTHER});
		}
	}
}

/* The kernel's part of a file's name is not yet text. */
static struct error *refuse_file_names(const struct expression *expression, const capture_event_vector *events)
{
	vector_for_each(comparison, &expression->comparisons) {
		if (!name_is_field(comparison->name, "file") && !name_is_field(comparison->name, "other_file"))
			continue;
		vector_for_each(event, events)
			if (event->file_fields.count)
				return error_usage("'%s' gets its text only when the session is read; select by it "
						   "then, with --where",
						   comparison->name);
	}
	return NULL;
}

struct error *filter_compile(struct filter *filter, const char *text, const capture_event_vector *events)
{
	AUTO_VECTOR known_fields fields = {0};

	list_fields(events, &fields);
	struct error *error = expression_parse_for(text, &fields, &filter->expression);
	struct error *refusal = refuse_file_names(&filter->expression, events);

	if (refusal)
		error_free(error);
	TRY(refusal ?: error);
	if (filter->expression.comparisons.count > FILTER_COMPARISONS_MAX)
		return error_usage("it has more than %d comparisons; leave some to --where", FILTER_COMPARISONS_MAX);
	vector_for_each(source, &filter->expression.comparisons) {
		struct filter_comparison *comparison = vector_slot(&filter->comparisons, filter->comparisons.count);

		*comparison = (struct filter_comparison){source->number, source->has_mask ? source->mask : UINT64_MAX,
							 comparison_whole_relation(source), source->is_negative,
							 source->has_mask};
		if (comparison_suits_text(source))
			TRY(compile_text(source, comparison));
		filter->reads_comm |= name_builtin(source->name) == BUILTIN_COMM;
	}
	vector_for_each(event, events) {
		vector_for_each(source, &filter->expression.comparisons) {
			struct filter_operand operand = bind_name(event, source);

			if (operand.source > OPERAND_TRUE &&
			    !(operand.source >= OPERAND_TEXT ? comparison_suits_text(source)
							     : comparison_suits_number(source)))
				operand = (struct filter_operand){OPERAND_FALSE};
			filter->reads_strings |= operand.source == OPERAND_STRING;
			vector_push(&filter->operands, operand);
		}
	}
	return NULL;
}

bool filter_awaits_result(const struct filter *filter, size_t event)
{
	for (size_t index = 0; index < filter->comparisons.count; index++)
		if (filter->operands.items[event * filter->comparisons.count + index].null_offset ==
		    INPUT_OFFSET(is_untimed))
			return true;
	return false;
}

void filter_fill_verdicts(const struct filter *filter, uint8_t *out)
{
	bool outcomes[FILTER_COMPARISONS_MAX];

	for (uint32_t combination = 0; combination < 1U << filter->comparisons.count; combination++) {
		for (size_t index = 0; index < FILTER_COMPARISONS_MAX; index++)
			outcomes[index] = combination >> index & 1;
		out[combination / 8] |= expression_evaluate(&filter->expression, outcomes) << combination % 8;
	}
}

static bool holds_for_string(const struct comparison *comparison, const struct event_record *record, size_t index)
{
	struct cursor in =
		cursor_over((struct bytes){(const uint8_t *)(record + 1) + record->payload_size, record->strings_size});

	for (;; index--) {
		uint16_t length = cursor_u16(&in);
		struct bytes text = cursor_take(&in, length < RECORD_STRING_UNREAD ? length : 0);

		if (!index)
			return length < RECORD_STRING_UNREAD && comparison_holds_for_text(comparison, text);
	}
}

static bool compare(const struct comparison *comparison, const struct filter_operand *operand,
		    const struct event_record *whole, const char *comm)
{
	struct bytes record = {(const uint8_t *)whole, sizeof(*whole) + whole->payload_size};
	struct cursor in = cursor_at(record, operand->offset), nulls = cursor_at(record, operand->null_offset);

	if (operand->source <= OPERAND_TRUE)
		return operand->source == OPERAND_TRUE;
	if (cursor_u16(&nulls) & operand->null_mask)
		return false;
	if (operand->source == OPERAND_STRING)
		return holds_for_string(comparison, whole, operand->size);
	if (name_builtin(comparison->name) == BUILTIN_COMM)
		return comparison_holds_for_text(comparison, bytes_of_string(comm));
	if (operand->source >= OPERAND_TEXT) {
		uint32_t location = operand->source == OPERAND_TEXT ? 0 : cursor_u32(&in);
		size_t size = operand->source == OPERAND_TEXT ? operand->size : location >> 16;

		if (operand->source == OPERAND_LOCATED_TEXT)
			in = cursor_at(record, operand->size + (location & UINT16_MAX));
		return comparison_holds_for_text(comparison, bytes_until_nul(cursor_take(&in, MIN(size, in.left))));
	}
	uint64_t sign = operand->source == OPERAND_UNSIGNED ? 0 : 1ULL << (operand->size * 8 - 1);
	uint64_t number = (cursor_integer(&in, operand->size) ^ sign) - sign;

	return (operand->source != OPERAND_ID || (int64_t)number >= 0) &&
	       comparison_holds_for_number(comparison, number, operand->source == OPERAND_SIGNED);
}

bool filter_takes_record(const struct filter *filter, const struct event_record *record, const char *comm)
{
	bool outcomes[FILTER_COMPARISONS_MAX];

	for (size_t index = 0; index < filter->comparisons.count; index++)
		outcomes[index] = compare(&filter->expression.comparisons.items[index],
					  &filter->operands.items[record->event * filter->comparisons.count + index],
					  record, comm);
	return !filter->comparisons.count || expression_evaluate(&filter->expression, outcomes);
}

void filter_free(struct filter *filter)
{
	expression_free(&filter->expression);
	vector_free(&filter->comparisons);
	vector_free(&filter->operands);
}
