#include "convert/import/spool/carried.h"

#include "convert/import/spool/records.h"

static void survey_records(struct carried *carried, struct trace *trace, const id_vector *schemas, struct cursor in)
{
	struct event_record header;
	struct event event;

	for (struct bytes record; chunk_next_record(&in, &record);) {
		if (!records_read_event(record, &header, &event) || event.schema >= schemas->count)
			continue;
		event.schema = schemas->items[event.schema];
		if (carried->carriers.items[event.schema])
			carried->undecoded_count += !eventheader_survey(&carried->headers, trace, &event);
	}
}

static void survey_segment(struct carried *carried, struct source *source, const struct listed_segment *segment,
			   const id_vector *schemas, ZSTD_DCtx *decompressor)
{
	struct chunk chunk;

	for (struct segment_reader reader = segment_reader_over(segment->content);
	     segment_next_chunk(&reader, &chunk);) {
		AUTO_FREE uint8_t *raw = NULL;

		if (chunk.header.kind == CHUNK_EVENTS &&
		    summary_chunk_touches(&segment->summary, &chunk.header, &source->range->windows))
			error_free(chunk_decode(&chunk, decompressor, &raw));
		if (raw)
			survey_records(carried, &source->trace, schemas,
				       cursor_over((struct bytes){raw, chunk.header.raw_size}));
	}
}

void carried_survey(struct carried *carried, struct survey *survey, struct source *source, ZSTD_DCtx *decompressor)
{
	bool has_any = false;

	vector_for_each(schema, &source->trace.schemas) {
		vector_push(&carried->carriers, eventheader_is_carrier(schema));
		has_any |= eventheader_is_carrier(schema);
	}
	if (!has_any)
		return;
	vector_for_each(segment, &survey->segments)
		survey_segment(carried, source, segment->listed, &survey->runs.items[segment->run].schemas,
			       decompressor);
	for (uint32_t id = carried->carriers.count; id < source->trace.schemas.count; id++) {
		const struct schema *schema = &source->trace.schemas.items[id];

		tally_add(&survey->tally, COUNTER_RECORDS, id, schema->record_count);
		tally_add(&survey->tally, COUNTER_RECORDS, schema->carrier - 1, -schema->record_count);
	}
	eventheader_add_gap(&source->diagnostics, carried->undecoded_count);
}

void carried_free(struct carried *carried)
{
	vector_free(&carried->carriers);
	eventheaders_free(&carried->headers);
}
