#include "convert/import/etl/samples.h"

#include "base/clock.h"
#include "convert/source/recording.h"

#define DEFAULT_INTERVAL_NS NS_PER_MS

enum { SOURCE_TIMER, INTERVAL_UNIT_NS = 100, FLAG_DPC = 1, FLAG_ISR = 2, PRIORITY_SHIFT = 3 };

static const struct layout_field fields[] = {{"period", LAYOUT_U64},   {"ip", LAYOUT_HEX64},
					     {"dpc", LAYOUT_BOOLEAN8}, {"isr", LAYOUT_BOOLEAN8},
					     {"priority", LAYOUT_U8},  {0}};

/* 0 for that of a hardware counter. */
static uint64_t read_interval_ns(const struct etl_record *record, bool wants_old)
{
	struct cursor in = cursor_over(record->payload);
	struct {
		uint32_t source, interval, old_interval;
	} change;

	if (!cursor_read(&in, &change, sizeof(change)) || change.source != SOURCE_TIMER)
		return 0;
	return (uint64_t)(wants_old && change.old_interval ? change.old_interval : change.interval) * INTERVAL_UNIT_NS;
}

void etl_samples_survey(struct etl_samples *samples, enum etl_role role, const struct etl_record *record)
{
	uint64_t interval_ns = read_interval_ns(record, role == ETL_INTERVAL_CHANGE);

	if (interval_ns && (!samples->interval_ns || record->ticks < samples->first_ticks))
		*samples = (struct etl_samples){record->ticks, interval_ns};
}

void etl_samples_apply(struct etl_samples *samples, const struct etl_record *record)
{
	samples->interval_ns = read_interval_ns(record, false) ?: samples->interval_ns;
}

bool etl_samples_add_schema(struct etl_samples *samples, struct trace *trace)
{
	uint32_t id = recording_add_schema(trace, "cpu-sample");
	struct schema *schema = &trace->schemas.items[id];
	bool is_told = samples->interval_ns;

	schema->weight = WEIGHT_CPU_NS;
	schema->period = samples->interval_ns = samples->interval_ns ?: DEFAULT_INTERVAL_NS;
	layout_attach(&(struct layout){fields}, schema);
	return is_told;
}

void etl_samples_decode(struct etl_samples *samples, const struct etl_record *record, struct event *event)
{
	struct cursor in = cursor_over(record->payload);
	struct etl_sample *sample = &samples->current;

	sample->period_ns = event->weight = samples->interval_ns;
	sample->address = cursor_integer(&in, record->key.pointer_size);
	cursor_take(&in, sizeof(uint32_t) + sizeof(uint16_t));
	uint8_t flags = cursor_u8(&in);

	sample->is_in_dpc = !!(flags & FLAG_DPC);
	sample->is_in_isr = !!(flags & FLAG_ISR);
	sample->priority = flags >> PRIORITY_SHIFT;
	event->is_idle = !event->tid || !event->pid || sample->is_in_dpc || sample->is_in_isr;
	event->payload = bytes_of_object(sample);
}
