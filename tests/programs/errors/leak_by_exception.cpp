// expect: leak at line 12
#include <stdio.h>

static void check(int page) {
    if (page < 0)
        throw page;
}
static void load(int page) {
#ifdef FIXED
    check(page);
#endif
    char *buffer = new char[64];
#ifndef FIXED
    check(page);
#endif
    delete[] buffer;
}

int main() {
    try {
        load(-1);
    } catch (int) {
        puts("bad page");
    }
}
