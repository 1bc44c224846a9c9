#include "convert/analyze/hist/distribution.h"

#include <math.h>

/* Each form has its own way to fit a value into 64 bits, so that those sort as the values do. */
enum form { FORM_MISSING, FORM_NEGATIVE, FORM_NATURAL, FORM_REAL };
enum { RADIX_SORT_MIN = 128 };

#define SIGN_BIT (1ULL << 63)

static enum form encode(struct number number, uint64_t *out)
{
	if (number.kind == NUMBER_NONE)
		return FORM_MISSING;
	if (number.kind == NUMBER_INTEGER && number.integer >= INT64_MIN && number.integer <= UINT64_MAX) {
		*out = (uint64_t)number.integer;
		return number.integer < 0 ? FORM_NEGATIVE : FORM_NATURAL;
	}
	double real = number.kind == NUMBER_REAL ? number.real : (double)number.integer;

	memcpy(out, &real, sizeof(real));
	*out = *out & SIGN_BIT ? ~*out : *out | SIGN_BIT;
	return FORM_REAL;
}

static exact_value decode(enum form form, uint64_t bits)
{
	double real;

	if (form != FORM_REAL)
		return form == FORM_NEGATIVE ? (exact_value)(int64_t)bits : (exact_value)bits;
	bits = bits & SIGN_BIT ? bits & ~SIGN_BIT : ~bits;
	memcpy(&real, &bits, sizeof(real));
	return real;
}

void value_store_add(value_store *store, const struct observation *seen)
{
	uint64_t bits = 0;
	enum form form = encode(seen->number, &bits);
	const struct counted_list *list = aggregator_add(store, seen->repeats, seen->is_clipped ? seen->repeats : 0,
							 seen->period, seen->repeats, seen->group, form);

	if (form != FORM_MISSING)
		vector_push(aggregator_durations(store, list), bits);
}

static int compare_bits(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* For a million values, qsort() would take longer than reading them did. This sorts by one byte after another, and
 * passes over the bytes that all values share. */
static void radix_sort(duration_vector *values)
{
	AUTO_FREE uint64_t *sorted = memory_resize(NULL, values->capacity, sizeof(*sorted));
	uint64_t differing = 0;

	vector_for_each(bits, values)
		differing |= *bits ^ values->items[0];
	for (unsigned shift = 0; shift < 64; shift += 8) {
		uint64_t *unsorted = values->items, *end = unsorted + values->count;
		size_t places[UINT8_MAX + 2] = {0};

		if (!(uint8_t)(differing >> shift))
			continue;
		for (const uint64_t *bits = unsorted; bits < end; bits++)
			places[(uint8_t)(*bits >> shift) + 1]++;
		for (size_t byte = 0; byte < UINT8_MAX; byte++)
			places[byte + 1] += places[byte];
		for (const uint64_t *bits = unsorted; bits < end; bits++)
			sorted[places[(uint8_t)(*bits >> shift)]++] = *bits;
		values->items = sorted;
		sorted = unsorted;
	}
}

static void add_to_sum(struct distribution *distribution, enum form form, uint64_t bits, uint64_t count,
		       exact_value *rough_sum)
{
	__int128 integer = form == FORM_NEGATIVE ? (__int128)(int64_t)bits : (__int128)bits;
	struct number *sum = &distribution->sum;

	*rough_sum += decode(form, bits) * count;
	if (form == FORM_REAL || __builtin_mul_overflow(integer, count, &integer) ||
	    __builtin_add_overflow(sum->integer, integer, &sum->integer))
		sum->kind = NUMBER_REAL;
}

static void add_values(struct distribution *distribution, struct value_list_key key, duration_vector *values,
		       exact_value *rough_sum)
{
	if (values->count < RADIX_SORT_MIN)
		vector_sort(values, compare_bits);
	else
		radix_sort(values);
	for (size_t first = 0, end = 0; first < values->count; first = end) {
		uint64_t bits = values->items[first];

		while (end < values->count && values->items[end] == bits)
			end++;
		vector_push(&distribution->tallies, {decode(key.form, bits), (end - first) * key.repeats});
		add_to_sum(distribution, key.form, bits, (end - first) * key.repeats, rough_sum);
	}
	vector_free(values);
}

static int compare_tallies(const void *left, const void *right)
{
	return COMPARE(((const struct tally *)left)->value, ((const struct tally *)right)->value);
}

static void order_tallies(struct distribution *distribution)
{
	for (size_t index = 1; index < distribution->tallies.count; index++) {
		if (distribution->tallies.items[index].value < distribution->tallies.items[index - 1].value) {
			vector_sort(&distribution->tallies, compare_tallies);
			return;
		}
	}
}

/* Takes the lists from this one on that have its group and period, and gives the one after them. */
static const struct counted_list *gather(value_store *store, const struct counted_list *list, struct distribution *out)
{
	exact_value rough_sum = 0;

	*out = (struct distribution){.group = list->key.group, .period = list->key.period, .sum = {NUMBER_INTEGER}};
	for (; list < store->items + store->count && list->key.group == out->group && list->key.period == out->period;
	     list++) {
		if (list->key.form == FORM_MISSING) {
			out->missing += list->count;
			continue;
		}
		out->count += list->count;
		out->clipped += list->weight;
		add_values(out, list->key, aggregator_durations(store, list), &rough_sum);
	}
	out->sum.real = (double)rough_sum;
	order_tallies(out);
	return list;
}

static int compare_lists(const void *left, const void *right)
{
	const struct value_list_key *a = left, *b = right;

	return COMPARE(a->group, b->group) ?: COMPARE(a->period, b->period) ?: COMPARE(a->form, b->form);
}

static int compare_distributions(const void *left, const void *right)
{
	const struct distribution *a = left, *b = right;

	return COMPARE(b->group_count, a->group_count) ?: COMPARE(a->group, b->group) ?: COMPARE(a->period, b->period);
}

void value_store_distribute(value_store *store, distributions *out)
{
	AUTO_VECTOR VECTOR(uint64_t) group_counts = {0};

	vector_sort(store, compare_lists);
	for (const struct counted_list *list = store->items; list && list < store->items + store->count;) {
		struct distribution *distribution = vector_extend(out, 1);

		list = gather(store, list, distribution);
		*vector_slot(&group_counts, distribution->group) += distribution->count;
	}
	vector_for_each(distribution, out)
		distribution->group_count = *vector_slot(&group_counts, distribution->group);
	vector_sort(out, compare_distributions);
	aggregator_free(store);
	*store = (value_store){0};
}

void distributions_free(distributions *list)
{
	vector_for_each(distribution, list)
		vector_free(&distribution->tallies);
	vector_free(list);
}

exact_value distribution_percentile(const struct distribution *distribution, unsigned thousandths)
{
	uint64_t rank = howmany((unsigned __int128)distribution->count * thousandths, 1000), passed = 0;
	const struct tally *tally = distribution->tallies.items, *last = tally + distribution->tallies.count - 1;

	if (rank == distribution->count)
		return last->value;
	while (tally < last && (passed += tally->count) < rank)
		tally++;
	return tally->value;
}

double distribution_mean(const struct distribution *distribution)
{
	const struct number *sum = &distribution->sum;

	return (double)((sum->kind == NUMBER_REAL ? sum->real : (exact_value)sum->integer) / distribution->count);
}

struct number number_of_exact(exact_value value)
{
	if (fabsl(value) <= 0x1p65L && value == floorl(value))
		return (struct number){NUMBER_INTEGER, (__int128)value};
	return (struct number){NUMBER_REAL, .real = (double)value};
}
