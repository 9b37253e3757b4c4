// Contends for a std::mutex beside a busy decoy and idle threads, and prints the nanoseconds waited.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

using namespace std::chrono;

namespace books {
std::mutex ledger_lock, decoy_lock, idle_lock;
std::condition_variable idle_condition;
std::atomic<long> waited;
bool is_over;

[[gnu::noinline]] void post_entry() {
    auto before = steady_clock::now();
    std::lock_guard guard(ledger_lock);
    waited += duration_cast<nanoseconds>(steady_clock::now() - before).count();
}

[[gnu::noinline]] void slow_audit() {
    std::vector<std::future<void>> clerks;
    std::lock_guard guard(ledger_lock);
    for (int clerk = 0; clerk < 3; clerk++) clerks.push_back(std::async(std::launch::async, post_entry));
    std::this_thread::sleep_for(30ms);
}

void count_often() {
    for (int step = 0; step < 150; step++) {
        std::unique_lock guard(decoy_lock);
        std::this_thread::sleep_for(1us);
        guard.unlock();
        std::this_thread::sleep_for(1us);
    }
}

void await_work() {
    std::unique_lock guard(idle_lock);
    idle_condition.wait(guard, [] { return is_over; });
}
}  // namespace books

int main() {
    using namespace books;
    std::thread others[] = {std::thread(await_work), std::thread(await_work), std::thread(await_work),
                            std::thread(count_often), std::thread(count_often)};
    for (int round = 0; round < 10; round++) slow_audit();
    std::unique_lock guard(idle_lock);
    is_over = true;
    guard.unlock();
    idle_condition.notify_all();
    for (auto &other : others) other.join();
    std::printf("%ld\n", waited.load());
}
