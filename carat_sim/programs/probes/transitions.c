/* Calls another domain's memcpy, again and again. The argument is the size of the buffers. */
#include "../workloads/common.h"

enum { COPIES = 200 };

int main(int argc, char **argv) {
    long size = size_from(argc, argv, 16);
    /* Being volatile, they hide from the compiler that the source holds only zeros. */
    TOAST(HOST) char *volatile source = TOAST_NEW(HOST, char, size);
    TOAST(HOST) char *volatile target = TOAST_NEW(HOST, char, size);
    __builtin_memcpy(target, source, size);
    sim_phase("kernel");
    for (int i = 0; i < COPIES; i++)
        __builtin_memcpy(target, source, size);
    return 0;
}
