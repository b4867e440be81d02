// expect: use-after-free at line 15
#include <string.h>
#include <string>

static std::string title() {
    return std::string(40, 'x');
}
int main() {
#ifdef FIXED
    std::string kept = title();
    const char *text = kept.c_str();
#else
    const char *text = title().c_str();
#endif
    char letter = text[30];
    return letter == 1;
}
