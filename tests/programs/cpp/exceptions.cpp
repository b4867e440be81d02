// Destructors run in order as exceptions pass, and each reaches the right handler.
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <typeinfo>
#include <vector>

struct Noisy {
    std::string name;
    ~Noisy() { std::printf("~%s(%d) ", name.c_str(), std::uncaught_exceptions()); }
};
struct First { int first = 1; };
struct Second { int second = 2; virtual ~Second() {} };
struct Both : First, Second {};
struct Careful {
    ~Careful() { try { throw 1.5; } catch (double d) { std::printf("inner %g ", d); } }
};
static Noisy last{"static"};

static void fail(int how, int depth) {
    Noisy local{"level" + std::to_string(depth)};
    if (depth) try { return fail(how, depth - 1); } catch (char) { std::puts("never"); }
    Careful careful;
    if (how == 0) throw 7;
    if (how == 1) throw Both();
    if (how == 2) std::vector<int>(2).at(5);
    if (how == 3) throw "text";
    Second second;
    (void)dynamic_cast<Both &>(second);
}

int main() {
    std::exception_ptr saved;
    for (int how = 0; how < 5; how++) try {
        try { fail(how, 2); } catch (...) { saved = std::current_exception(); throw; }
    } catch (int n) { std::printf("int %d\n", n);
    } catch (const First &f) { std::printf("first %d\n", f.first);
    } catch (const std::logic_error &) { std::puts("logic");
    } catch (const char *text) { std::puts(text);
    } catch (const std::exception &e) { std::printf("%d\n", typeid(e) == typeid(std::bad_cast)); }
    try { std::rethrow_exception(saved); } catch (std::bad_cast &) { std::puts("again"); }
    volatile long huge = 1L << 50;
    try { std::printf("%p", (void *)new char[huge]); } catch (std::bad_alloc &) { std::puts("no room"); }
}
