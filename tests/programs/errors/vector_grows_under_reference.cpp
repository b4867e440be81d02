// expect: use-after-free at line 11
#include <vector>

int main() {
    std::vector<long> pages(4);
#ifdef FIXED
    pages.reserve(100);
#endif
    long &last = pages[3];
    pages.resize(100);
    last = 7;
}
