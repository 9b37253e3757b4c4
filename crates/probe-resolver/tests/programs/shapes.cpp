namespace ns {
struct Base { int id; };
struct Foo : Base {
	long total;
	__attribute__((noinline)) int bar(int n) { return total += n + id; }
	__attribute__((noinline)) int bar(const Base &other) { return total -= other.id; }
	__attribute__((always_inline)) int tiny(int n) { return bar(n) * 3; }
};
}

int main(int argc, char **)
{
	ns::Foo foo{{argc}, 0};
	return foo.bar(foo) + foo.tiny(argc) == 1000;
}
