// A C++ program with much inlined code, for comparing names. It makes one marker, from a method of a template.
#undef _GNU_SOURCE
#include "marker.h"

#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <vector>

namespace shop
{
template <typename Item> struct Basket {
	std::vector<Item> items;

	FRAME size_t weigh(int scale) const
	{
		marker(scale);
		return items.size();
	}
};
} // namespace shop

int main(int argc, char **argv)
try {
	shop::Basket<int> basket;
	std::map<std::string, int> counts;
	std::regex word("[a-z]+");

	for (int index = 0; index < argc; index++)
		if (std::regex_search(argv[index], word))
			basket.items.push_back(++counts[argv[index]]);
	std::sort(basket.items.begin(), basket.items.end(), [](int left, int right) { return left > right; });
	return basket.weigh(argc) > 100;
} catch (...) {
	return 1;
}
