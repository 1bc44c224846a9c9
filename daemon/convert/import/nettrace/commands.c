#include "convert/import/nettrace/commands.h"

#include "convert/decode/windows_values.h"

struct nettrace_command *nettrace_commands_add(struct nettrace_commands *commands, int32_t pid)
{
	return map_slot(&commands->known, pid);
}

void nettrace_commands_note(struct nettrace_commands *commands, struct pool *pool, const struct nettrace_kind *kind,
			    const struct nettrace_record *record)
{
	struct nettrace_command *command = nettrace_commands_add(commands, record->task.pid);
	const struct layout *layout = &kind->layout;

	layout_decode(layout, record->payload, &commands->values);
	if (kind->role == KIND_PROCESS_NAME)
		command->name = pool_add_bytes(pool, layout_value(layout, &commands->values, "Name").bytes);
	/* ProcessInfo has the whole of it, where the runtime's own event may lack the host. */
	else if (!command->line || !kind->runtime_event)
		command->line = pool_add_bytes(pool, layout_value(layout, &commands->values, "CommandLine").bytes)
					?: command->line;
}

/* Blanks separate arguments, except between double quotes. */
static void split_arguments(byte_vector *out, struct bytes line)
{
	bool is_quoted = false, is_inside = false;

	for (struct cursor in = cursor_over(line); in.left;) {
		bool is_escape = bytes_start_with(cursor_rest(&in), "\\\"");
		uint8_t byte = cursor_take(&in, 1 + is_escape).data[is_escape];
		bool is_blank = byte == ' ' && !is_quoted, is_quote = byte == '"' && !is_escape;

		byte_vector_append(out, "", !is_blank && !is_inside && out->count);
		byte_vector_append(out, &byte, !is_blank && !is_quote);
		is_inside = !is_blank;
		is_quoted ^= is_quote;
	}
}

void nettrace_commands_announce(const struct nettrace_commands *commands, const struct pool *pool, struct stage *sink)
{
	for (size_t index = 0; index < commands->known.count; index++) {
		int32_t pid = *(const int32_t *)intern_key(&commands->known.keys, index);
		struct nettrace_command command = commands->known.items[index];
		AUTO_VECTOR byte_vector arguments = {0}, program = {0};

		split_arguments(&arguments, pool_bytes(pool, command.line));
		text_append_raw(&program, text_terminate(&arguments));
		windows_path_normalize(&program);
		stage_change_process(sink, PROCESS_FOUND, TIME_BEFORE_ALL, pid,
				     command.name ? pool_bytes(pool, command.name)
						  : bytes_of_string(basename(text_terminate(&program))));
		if (arguments.count)
			stage_change_process(sink, PROCESS_COMMAND_LINE, TIME_BEFORE_ALL, pid,
					     vector_bytes(&arguments));
	}
}

void nettrace_commands_free(struct nettrace_commands *commands)
{
	map_free(&commands->known);
	value_list_free(&commands->values);
}
