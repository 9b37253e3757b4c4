// Never run: compiling it is the workload. The standard library's templates keep the compiler's
// front end and optimiser busy.
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

template <typename Key> std::string ranking(const std::vector<Key> &keys)
{
	std::unordered_map<Key, int> counts;
	for (const Key &key : keys)
		counts[key]++;

	std::vector<std::pair<Key, int>> ranked(counts.begin(), counts.end());
	std::stable_sort(ranked.begin(), ranked.end(),
			 [](const auto &a, const auto &b) { return a.second > b.second; });

	std::map<Key, std::function<void(std::ostream &)>> printers;
	for (const auto &entry : ranked) {
		auto count = std::make_shared<int>(entry.second);
		printers[entry.first] = [count](std::ostream &out) { out << *count << '\n'; };
	}

	std::ostringstream out;
	for (const auto &printer : printers)
		printer.second(out << printer.first << ' ');
	return out.str();
}

template std::string ranking(const std::vector<long> &);
template std::string ranking(const std::vector<std::string> &);
