// `method` and the destructor are wrapped by code that calls them. `tiny` may be inlined in its thunk.
extern volatile int sink;
struct First { virtual void first(); };
struct Second { virtual ~Second() {} virtual void method(); virtual void tiny(); virtual Second *clone(); };
struct Both : First, Second {
    __attribute__((noinline)) ~Both() override;
    __attribute__((noinline)) void method() override;
    __attribute__((noinline)) Both *clone() override;
    void tiny() override;
};
Both::~Both() { sink = 1; }
void Both::method() { sink = 2; }
Both *Both::clone() { return sink ? this : nullptr; }
void Both::tiny() { sink = 3; }

// Like a thunk that has the body inlined, and calls the destructor only for the next object.
struct Link { virtual ~Link(); Link *next; };
__attribute__((noinline)) Link::~Link() { sink = 4; }
void recursive(Link *link) asm("_ZThn8_N4LinkD1Ev");
void recursive(Link *link) { if (link->next) link->next->Link::~Link(); sink = 5; }
