// expect: use-after-free at line 14
#include <memory>

struct Frame {
    long owner, age, number;
};

int main() {
    auto owned = std::make_unique<Frame>();
    Frame *borrowed = owned.get();
#ifndef FIXED
    owned.reset();
#endif
    borrowed->number = 3;
}
