/* Is linked for Windows, for its PDB file, and never run. */
#define KEPT __attribute__((noinline, used))
#ifdef _WIN32
#define CONVENTION __stdcall
#else
#define CONVENTION
#endif

namespace shop
{
struct till {
	till();
	~till();
	int open(int drawer);
	int operator()(int price);
	int total;
};

KEPT till::till() : total(1)
{
}

KEPT till::~till()
{
	total = 2;
}

KEPT int till::open(int drawer)
{
	return total + drawer;
}

KEPT int till::operator()(int price)
{
	return total * price;
}
} // namespace shop

extern "C" {
KEPT static int count_coins(int coins)
{
	return coins * 3;
}

KEPT int CONVENTION weigh(int grams, int tare)
{
	return count_coins(grams) - tare;
}

int start()
{
	shop::till till;

	return till.open(weigh(1, 2)) + till(3);
}
}
