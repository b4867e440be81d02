// expect: out-of-bounds at line 12
#include <stdio.h>

int main(void) {
    char line[8];
    FILE *file = tmpfile();
    fputs("ten chars\n", file);
    rewind(file);
#ifdef FIXED
    fgets(line, sizeof line, file);
#else
    fgets(line, 80, file);
#endif
    fclose(file);
}
