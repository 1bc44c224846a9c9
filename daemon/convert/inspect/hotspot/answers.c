#include "convert/inspect/hotspot/answers.h"

#include "base/hotspot.h"
#include "base/intern.h"
#include "base/runtime.h"
#include "base/text.h"
#include "convert/inspect/hotspot/methods.h"
#include "convert/inspect/hotspot/scopes.h"
#include "convert/inspect/hotspot/x86_code.h"

#include <inttypes.h>

static void append_heading(byte_vector *note, enum hotspot_kind kind, uint64_t frame_size, unsigned flags,
			   uint64_t detail)
{
	text_append_format(note, "%x %" PRIx64 " %x %" PRIx64 "\n", kind, frame_size, flags, detail);
}

static void append_label(byte_vector *note, const char *name)
{
	text_append_raw(note, "0\t[");
	text_append(note, bytes_of_string(name), TEXT_TERMINAL);
	text_append_raw(note, "]\t\n");
}

static unsigned call_flag(struct jvm *jvm, uint64_t address)
{
	return x86_follows_call(jvm, address) ? HOTSPOT_FOLLOWS_CALL : 0;
}

static bool describe_bytecode(struct jvm *jvm, struct jvm_question question, byte_vector *note)
{
	uint32_t index;

	append_heading(note, HOTSPOT_BYTECODE, 0, 0, question.method);
	return jvm_method_index_of(jvm, question.method, question.address, &index) &&
	       jvm_method_append(jvm, question.method, index, note);
}

static bool describe_compiled(struct jvm *jvm, const struct jvm_blob *blob, uint64_t address, byte_vector *note)
{
	const struct jvm_layout *layout = jvm->layout;

	if (address == jvm_blob_address(jvm, blob->start, layout->compiled_deoptimizer) ||
	    address == jvm_blob_address(jvm, blob->start, layout->compiled_handle_deoptimizer)) {
		append_heading(note, HOTSPOT_DEOPTIMIZED, blob->frame_size,
			       HOTSPOT_SAVES_FRAME_POINTER | HOTSPOT_FOLLOWS_CALL,
			       jvm_u32(&jvm->memory, blob->start + layout->compiled_original_return));
		return jvm_scopes_append_outermost(jvm, blob, note);
	}
	struct x86_frame frame = x86_method_frame(jvm, blob, address);

	append_heading(note, HOTSPOT_COMPILED, frame.size,
		       (frame.saves_frame_pointer ? HOTSPOT_SAVES_FRAME_POINTER : 0) | call_flag(jvm, address), 0);
	/* The next recorded place says nothing of a prologue or an epilogue, and may be in an inlined method. */
	if (address < blob->frame_complete || frame.size < blob->frame_size)
		return jvm_scopes_append_outermost(jvm, blob, note);
	return jvm_scopes_append(jvm, blob, address, note);
}

static void describe_stub(struct jvm *jvm, const struct jvm_blob *blob, uint64_t address, byte_vector *note)
{
	if (jvm_is_in_interpreter(jvm, address)) {
		append_heading(note, HOTSPOT_INTERPRETER, 0, HOTSPOT_FOLLOWS_CALL, 0);
		append_label(note, "interpreter");
	} else if (address == jvm_word(&jvm->memory, jvm->layout->entry_return)) {
		append_heading(note, HOTSPOT_ENTRY, 0, HOTSPOT_FOLLOWS_CALL, 0);
		append_label(note, "call_stub");
	} else if (string_starts_with(blob->name, "I2C/C2I")) {
		append_heading(note, HOTSPOT_ADAPTER, 0,
			       x86_adapter_has_caller_stack(jvm, blob, address) ? HOTSPOT_HAS_CALLER_STACK : 0, 0);
		append_label(note, blob->name);
	} else if (STRING_IS_ONE_OF(blob->name, "vtable chunks", "InlineCacheBuffer") ||
		   string_starts_with(blob->name, "flush_icache")) {
		append_heading(note, HOTSPOT_FRAMELESS, sizeof(uint64_t), 0, 0);
		append_label(note, blob->name);
	} else {
		append_heading(note, HOTSPOT_STUB, address >= blob->frame_complete ? blob->frame_size : 0,
			       HOTSPOT_SAVES_FRAME_POINTER | call_flag(jvm, address), 0);
		append_label(note, blob->name);
	}
}

uint32_t jvm_answer(struct jvm *jvm, struct jvm_question question, byte_vector *note)
{
	struct jvm_blob blob;
	uint32_t stamp = 0;
	bool is_known = true;

	note->count = 0;
	jvm->memory.has_failed = false;
	if (question.method) {
		is_known = describe_bytecode(jvm, question, note);
	} else if (!jvm_is_in_code_cache(jvm, question.address)) {
		append_heading(note, HOTSPOT_FOREIGN, 0, 0, 0);
	} else if (!jvm_blob_find(jvm, question.address, &blob)) {
		is_known = false;
	} else if (!blob.is_method) {
		describe_stub(jvm, &blob, question.address, note);
	} else {
		/* No two compilations have the same id, so most checks of an earlier answer end here. */
		stamp = jvm_u32(&jvm->memory, blob.start + jvm->layout->compiled_id) << 1;
		is_known = (stamp && stamp == question.stamp) || describe_compiled(jvm, &blob, question.address, note);
	}
	if (!is_known || jvm->memory.has_failed || note->count > RUNTIME_NOTE_SIZE_MAX)
		note->count = stamp = 0;
	return stamp ?: intern_hash_bytes(text_terminate(note), note->count) | 1;
}
