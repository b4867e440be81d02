// expect: mismatched-free at line 10
#include <stdlib.h>

int main() {
#ifdef FIXED
    int *items = static_cast<int *>(malloc(4 * sizeof(int)));
#else
    int *items = new int[4];
#endif
    items = static_cast<int *>(realloc(items, 8 * sizeof(int)));
    free(items);
}
