#include "convert/import/perfetto/kernel/atrace.h"

struct marker_line {
	char phase; /* 0 where it is not atrace's */
	int32_t pid;
	struct bytes rest;
};

static struct marker_line read_line(struct bytes text)
{
	text = bytes_until_nul(text);
	text.size -= text.size && text.data[text.size - 1] == '\n';
	struct cursor in = cursor_over(text);
	struct bytes phase = cursor_until(&in, '|'), digits = cursor_until(&in, '|');
	int32_t pid = 0;

	if (phase.size != 1 || !strchr("BECSFGHIN", *phase.data) || digits.size > 9 ||
	    (!digits.size && *phase.data != 'E'))
		return (struct marker_line){0};
	for (size_t index = 0; index < digits.size; index++) {
		if (digits.data[index] < '0' || digits.data[index] > '9')
			return (struct marker_line){0};
		pid = pid * 10 + digits.data[index] - '0';
	}
	return (struct marker_line){(char)*phase.data, pid ?: ID_UNKNOWN, cursor_rest(&in)};
}

/* A name may have bars of its own. */
static struct bytes take_last(struct bytes *text)
{
	const uint8_t *bar = text->size ? memrchr(text->data, '|', text->size) : NULL;
	struct bytes last = {bar ? bar + 1 : NULL, bar ? text->data + text->size - bar - 1 : 0};

	text->size -= bar ? last.size + 1 : 0;
	return last;
}

static bool read_value(struct bytes text, struct wire_field *out)
{
	AUTO_FREE char *number = memory_copy(text.data, text.size);
	char *end;

	errno = 0;
	*out = (struct wire_field){.type = WIRE_VARINT, .value = strtoll(number, &end, 10)};
	if (*end || errno) {
		double real = strtod(number, &end);

		out->type = WIRE_FIXED_64;
		memcpy(&out->value, &real, sizeof(real));
	}
	return *number && !*end;
}

static void add_counter(struct records *records, struct record record, struct marker_line line)
{
	struct wire_field value;
	bool has_value = read_value(take_last(&line.rest), &value);

	/* Chrome adds a category. */
	if (!has_value && !read_value(take_last(&line.rest), &value)) {
		records->malformed_count++;
		return;
	}
	record.head.pid = line.pid;
	record.head.tid = ID_UNKNOWN;
	records_add_counter(records, record, line.rest, &value, (struct bytes){0}, 0);
}

static enum slice_mark_kind kind_of(char phase)
{
	if (strchr("BSG", phase))
		return SLICE_BEGINS;
	return strchr("IN", phase) ? SLICE_IS_INSTANT : SLICE_ENDS;
}

void atrace_survey(struct tasks *tasks, struct record record, struct bytes text)
{
	struct marker_line line = read_line(text);

	if (line.phase == 'B')
		tasks_note_thread(tasks, record.time_ns, line.pid, record.head.tid);
	if (line.phase == 'C')
		add_counter(tasks->records, record, line);
	else if (line.phase)
		slices_expect(tasks->records, record.head.schema, kind_of(line.phase));
}

static uint64_t read_cookie(struct bytes *text)
{
	struct wire_field value;

	read_value(take_last(text), &value);
	return value.value;
}

bool atrace_read_mark(struct pool *pool, int32_t tid, struct bytes text, struct slice_mark *out)
{
	struct marker_line line = read_line(text);

	if (!line.phase || line.phase == 'C')
		return false;
	*out = (struct slice_mark){.kind = kind_of(line.phase),
				   .track = {TRACK_OF_ATRACE_THREAD, .id = tid},
				   .pid = ID_UNKNOWN,
				   .tid = tid,
				   .thread_time_ns = -1};
	if (!strchr("BEI", line.phase)) {
		uint64_t cookie = line.phase == 'N' ? 0 : read_cookie(&line.rest);
		struct cursor in = cursor_over(line.rest);
		bool has_track = strchr("GHN", line.phase);

		out->track_name = pool_add_bytes(pool, has_track ? cursor_until(&in, '|') : line.rest);
		out->track = (struct track_key){TRACK_OF_ATRACE_COOKIE, line.pid, out->track_name, has_track, cookie};
		out->pid = line.pid;
		out->tid = ID_UNKNOWN;
		line.rest = cursor_rest(&in);
	}
	out->name = out->kind == SLICE_ENDS ? 0 : pool_add_bytes(pool, line.rest);
	return true;
}
