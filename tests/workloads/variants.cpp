// Calls functions through their thunks and variants, and prints `NAME CALLS` for each.
//
// With an argument it also names those that may be inlined in their callers, where only debug
// information can find them.

#include <cstdio>

#define NOINLINE __attribute__((noinline))
#define TEN_TIMES for (volatile int round = 0; round < 10; round = round + 1)

enum { METHOD, TINY, CLONE, BOTH_MADE, BOTH_GONE, VISIT, MID_MADE, MID_GONE, LEAF_GONE, NODE_GONE,
       NEAR_GONE, FAR_GONE, LINK_GONE, LOCAL_GONE, FILL, SPLIT, COUNTERS };
static volatile int calls[COUNTERS];
static volatile int sink;
#define COUNT(counter) (calls[counter] = calls[counter] + 1)

// Hides an object's type from the optimiser.
template <class T> static T *opaque(T *object) {
    asm volatile("" : "+r"(object));
    return object;
}

struct First {
    virtual ~First() {}
    long first = 0;
};
struct Second {
    virtual ~Second() {}
    virtual void method(int) { sink = 1; }
    virtual void tiny(int) { sink = 2; }
    virtual Second *clone() { return nullptr; }
};
struct Both : First, Second {
    NOINLINE Both();
    NOINLINE ~Both() override;
    void method(int n) override;
    void tiny(int n) override;
    Both *clone() override;
};
Both::Both() { COUNT(BOTH_MADE); }
Both::~Both() { COUNT(BOTH_GONE); }
NOINLINE void Both::method(int n) { COUNT(METHOD), sink = n; } // ONE LINE
static inline void helper(int n) { sink = n; }
void Both::tiny(int n) { COUNT(TINY), helper(n); }
NOINLINE Both *Both::clone() { return COUNT(CLONE), this; }

struct Base {
    virtual ~Base() {}
    virtual void visit() { sink = 3; }
    long base = 0;
};
struct Mid : virtual Base {
    NOINLINE Mid();
    NOINLINE ~Mid() override;
    void visit() override;
};
Mid::Mid() { COUNT(MID_MADE); }
Mid::~Mid() { COUNT(MID_GONE); }
NOINLINE void Mid::visit() { COUNT(VISIT); }
struct Leaf : Mid {
    ~Leaf() override;
};
Leaf::~Leaf() {
    COUNT(LEAF_GONE);
}

// Its destructor calls itself, which is no repeat.
struct Node final : First {
    explicit Node(Node *next) : next(next) {}
    NOINLINE ~Node() override;
    Node *next;
};
Node::~Node() {
    COUNT(NODE_GONE);
    delete next;
}

struct Near final : First {
    ~Near() override { COUNT(NEAR_GONE); }
};
struct Far final : First {
    NOINLINE ~Far() override { COUNT(FAR_GONE); }
};
struct Link final : First {
    explicit Link(Link *next) : next(next) {}
    ~Link() override {
        COUNT(LINK_GONE);
        delete next;
    }
    Link *next;
};
namespace {
struct Local final : First, Second {
    ~Local() override { COUNT(LOCAL_GONE); }
};
}

__attribute__((cold)) NOINLINE void rare() { sink = 4; }
NOINLINE void split(int n) {
    COUNT(SPLIT);
    if (n == 3) rare(), rare(), sink = n;
    sink = sink + n;
}

// An optimiser may load the address once, before the caller's loop.
static inline void fill(const volatile int *volatile *slot) {
    *slot = &sink;
    COUNT(FILL);
}
NOINLINE void fill_all(const volatile int *volatile *slot, const volatile int *volatile *end) {
    do fill(slot);
    while (opaque(++slot) != end);
}

template <class T> static void destroy_both_ways() {
    delete opaque<First>(new T);
    delete opaque<T>(new T);
    T on_the_stack;
    opaque(&on_the_stack);
}

int main(int argc, char **) {
    TEN_TIMES {
        Second *second = opaque<Second>(new Both);
        second->method(7), second->tiny(7), second->clone();
        delete second;
        Both *both = opaque(new Both);
        both->method(7), both->clone();
        delete both;

        Base *bases[] = {opaque<Base>(new Mid), opaque<Base>(new Leaf)};
        for (Base *base : bases) {
            base->visit();
            delete base;
        }
        Mid mid;
        delete opaque<Mid>(new Leaf);
        delete opaque<First>(new Node(new Node(new Node(nullptr))));

        destroy_both_ways<Near>();
        destroy_both_ways<Far>();
        destroy_both_ways<Local>();
        delete opaque<Second>(new Local);
        delete opaque<First>(new Link(new Link(new Link(nullptr))));
        const volatile int *volatile slots[3];
        fill_all(opaque(slots), opaque(slots + 3));
        split(round);
    }
    const char *names[] = {"Both::method", "Both::tiny", "Both::clone", "Both::Both", "Both::~Both",
                           "Mid::visit", "Mid::Mid", "Mid::~Mid", "Leaf::~Leaf", "Node::~Node",
                           "Near::~Near", "Far::~Far", "Link::~Link", "Local::~Local",
                           "fill", "split*"};
    for (int counter = 0; counter < COUNTERS; counter++) {
        bool may_be_inlined = counter >= NEAR_GONE && counter <= FILL && counter != FAR_GONE;
        if (argc > 1 || !may_be_inlined) printf("%s %d\n", names[counter], calls[counter]);
    }
}
