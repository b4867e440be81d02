// Dynamic exception specifications, which need -std=c++14.
#include <cstdio>
#include <exception>
#include <initializer_list>

struct Base {};
struct Derived : Base {};
struct Noisy {
    ~Noisy() {
        std::puts("unwound");
    }
};

static void allowed() throw(int, Base) {
    Noisy noisy;
    throw Derived();
}

static void replaced() throw(int) {
    Noisy noisy;
    throw 1.5;
}

static void made_bad() throw(std::bad_exception) {
    throw 'x';
}

int main() {
    std::set_unexpected([] { throw 7; });
    for (auto function : {allowed, replaced, made_bad}) {
        try {
            function();
        } catch (Base &) {
            std::puts("Base");
        } catch (int number) {
            std::printf("int %d\n", number);
        } catch (std::bad_exception &) {
            std::puts("bad_exception");
        }
    }
}
