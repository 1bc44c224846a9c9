// Makes markers in inlined functions to which GCC gives no linkage name. It can be compiled as two units: one with
// -DFIRST and one with -DSECOND.
#undef _GNU_SOURCE
#include "marker.h"

#define INLINED __attribute__((always_inline))

void second_unit(int count);

#ifndef SECOND
namespace
{
struct Parser {
	INLINED void run()
	{
		marker(1);
	}
};

struct Writer {
	struct Line {
		static inline INLINED void run();
	};
};

void Writer::Line::run()
{
	marker(2);
}
} // namespace

namespace shop
{
template <typename Item, unsigned long Size> struct Shelf {
	template <typename Count> INLINED void fill(Count count)
	{
		marker(count);
	}
};

static inline INLINED void open()
{
	Shelf<Parser, 4>().fill(3UL);
	Shelf<const Writer *, 8>().fill((short)4);
}
} // namespace shop

int main(int argc, char **argv)
{
	Parser().run();
	Writer::Line::run();
	shop::open();
	second_unit(argc);
	return 0;
}
#endif

#ifndef FIRST
namespace
{
struct Counter {
	// Its code lies in several ranges, one of them among the cold code.
	INLINED void count(int limit)
	{
		for (int index = 0; index < limit; index++) {
			if (__builtin_expect(index > 100, 0))
				abort();
			marker(5);
		}
	}
};
} // namespace

void second_unit(int count)
{
	Counter().count(count);
	[]() INLINED { marker(6); }();
	[]() INLINED { marker(7); }();
}
#endif
