// expect: uninitialised at line 14
#include <stdio.h>

struct Cache {
#ifdef FIXED
    Cache() : hits(0), misses(0) {}
#else
    Cache() : hits(0) {}
#endif
    int hits, misses;
};
int main() {
    Cache *cache = new Cache;
    if (cache->misses > 0)
        puts("cold");
    delete cache;
}
