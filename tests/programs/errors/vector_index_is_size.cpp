// expect: out-of-bounds at line 9
#include <vector>

int main() {
    std::vector<int> frames(4);
#ifdef FIXED
    frames[frames.size() - 1] = 1;
#else
    frames[frames.size()] = 1;
#endif
}
