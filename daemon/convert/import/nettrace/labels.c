#include "convert/import/nettrace/labels.h"

#include "base/varint.h"
#include "convert/decode/windows_values.h"
#include "convert/import/nettrace/blocks.h"
#include "convert/model/values.h"

#include <inttypes.h>

enum {
	LABEL_ACTIVITY = 1,
	LABEL_RELATED_ACTIVITY,
	LABEL_TRACE,
	LABEL_SPAN,
	LABEL_TEXT,
	LABEL_NUMBER,
	LABEL_OPCODE,
	LABEL_KEYWORDS,
	LABEL_LEVEL,
	LABEL_VERSION,
	LABEL_IS_LAST = 0x80,
};

struct label {
	uint8_t kind;
	bool is_last;
	struct bytes key, bytes;
	uint64_t number;
};

static struct label read_label(struct cursor *in)
{
	uint8_t byte = cursor_u8(in);
	struct label label = {byte & ~LABEL_IS_LAST, byte & LABEL_IS_LAST};

	if (label.kind == LABEL_TEXT || label.kind == LABEL_NUMBER)
		label.key = nettrace_take_string(in);
	if (!label.kind || label.kind > LABEL_VERSION)
		cursor_take(in, SIZE_MAX);
	else if (label.kind <= LABEL_TRACE)
		label.bytes = cursor_take(in, GUID_SIZE);
	else if (label.kind == LABEL_TEXT)
		label.bytes = nettrace_take_string(in);
	else if (label.kind == LABEL_NUMBER)
		label.number = cursor_varint(in);
	else
		label.number =
			label.kind == LABEL_SPAN || label.kind == LABEL_KEYWORDS ? cursor_u64(in) : cursor_u8(in);
	return label;
}

static bool is_shown(struct label label)
{
	return label.kind >= LABEL_TRACE && label.kind <= LABEL_NUMBER;
}

struct nettrace_labels nettrace_labels_read(struct cursor *in)
{
	struct nettrace_labels labels = {.list = {in->next}};
	bool has_more = false;

	for (struct label label = {0}; !label.is_last && !in->overrun;) {
		label = read_label(in);
		has_more |= is_shown(label);
		if (label.kind == LABEL_ACTIVITY)
			labels.activity = label.bytes.data;
		if (label.kind == LABEL_RELATED_ACTIVITY)
			labels.related_activity = label.bytes.data;
		if (label.kind == LABEL_VERSION)
			labels.version_plus_one = label.number + 1;
	}
	labels.list.size = has_more ? in->next - labels.list.data : 0;
	return labels;
}

static void append_label(byte_vector *out, struct label label)
{
	AUTO_FREE char *key = text_clean(label.key, TEXT_PLAIN);
	AUTO_FREE char *hex = label.kind == LABEL_TRACE ? hex_encode(label.bytes) : NULL;
	const char *name = label.kind == LABEL_SPAN ? "span_id" : key;

	json_append_key(out, hex ? "trace_id" : name);
	if (label.kind == LABEL_SPAN)
		text_append_format(out, "\"%016" PRIx64 "\"", label.number);
	else if (label.kind == LABEL_NUMBER)
		value_append(out, (struct value){VALUE_SIGNED, zigzag_decode(label.number)}, TEXT_JSON);
	else
		text_append(out, hex ? bytes_of_string(hex) : label.bytes, TEXT_JSON);
}

void nettrace_labels_append_json(byte_vector *out, struct bytes list)
{
	vector_push(out, '{');
	for (struct cursor in = cursor_over(list); in.left;) {
		struct label label = read_label(&in);

		if (is_shown(label))
			append_label(out, label);
	}
	vector_push(out, '}');
}
