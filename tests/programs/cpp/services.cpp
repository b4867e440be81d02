// Threads, clocks, random numbers and files.
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <fstream>
#include <future>
#include <iostream>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

thread_local std::vector<int> own{1, 2};

int main() {
    auto start = std::chrono::steady_clock::now();
    std::mutex lock;
    std::condition_variable changed;
    int total = 0;
    std::vector<std::thread> threads;
    for (int i = 0; i < 3; i++) threads.emplace_back([&, i] {
        static std::string once = "made once, whoever comes first";
        own.push_back(i);
        std::lock_guard held(lock);
        total += own.size() + once.size();
        changed.notify_all();
    });
    {
        std::unique_lock held(lock);
        changed.wait(held, [&] { return total == 99; });
    }
    for (auto &thread : threads) thread.join();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    std::minstd_rand random(7);
    std::random_device device;
    int die = std::uniform_int_distribution(1, 6)(device);
    std::ofstream("/tmp/services.txt") << random() << ' ' << 2.5 << '\n';
    long number;
    double real;
    std::ifstream("/tmp/services.txt") >> number >> real;
    std::remove("/tmp/services.txt");
    std::cout << number << ' ' << real << ' ' << (die >= 1 && die <= 6) << ' ' << std::async([] { return 4; }).get() << ' '
              << (std::chrono::steady_clock::now() - start >= std::chrono::milliseconds(2)) << '\n';
}
