// C++ exceptions.
#include <cstdio>

[[gnu::noinline]] static void fail(int code) {
    throw code;
}

int main() {
    long total = 0;
    for (int i = 0; i < 100000; i++) {
        try {
            fail(i);
        } catch (int code) {
            total += code;
        }
    }
    std::printf("%ld\n", total);
}
