// expect: mismatched-free at line 10
#include <stdlib.h>
#include <string.h>

int main() {
    char *name = strdup("page");
#ifdef FIXED
    free(name);
#else
    delete name;
#endif
}
