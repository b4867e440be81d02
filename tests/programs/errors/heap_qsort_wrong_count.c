// expect: out-of-bounds at line 5
#include <stdlib.h>

static int by_value(const void *one, const void *other) {
    return *(const int *)one - *(const int *)other;
}

int main(void) {
    int *marks = calloc(3, sizeof *marks);
#ifdef FIXED
    qsort(marks, 3, sizeof *marks, by_value);
#else
    qsort(marks, 4, sizeof *marks, by_value);
#endif
    free(marks);
}
