// Instantiates a wide range of names. It is compiled, never run.
#include <algorithm>
#include <functional>
#include <iostream>
#include <regex>
#include <unordered_map>
#include <variant>

namespace {
struct Scale {
    int factor;
    template <class T> T apply(T value) const & { return value * factor; }
    template <class T> operator T *() const { return nullptr; }
};
}

template <class... T> auto sum(T... values) -> decltype((values + ...)) { return (values + ...); }
template <unsigned N> int (*choose(const char (&)[N], int Scale::*))(char) { return nullptr; }

int main(int count, char **words) {
    static std::regex pattern("(a|b)*c");
    std::vector<int> numbers(count);
    std::sort(numbers.begin(), numbers.end(), [&](auto a, auto b) { return a * count > b; });
    std::visit([](auto &&value) { std::cout << value; }, std::variant<int, std::string>(count));
    std::unordered_map<std::string, std::function<void(int)>> handlers;
    handlers["a"] = [](int) {};
    Scale scale{count};
    long *none = scale;
    choose("abc", &Scale::factor);
    return std::regex_match(words[0], pattern) + scale.apply(2.0) + sum(1, 2l) + !none;
}
