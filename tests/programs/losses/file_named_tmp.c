// A file in the working folder may be called tmp.
#include <stdio.h>
int main(void) {
    FILE *f = fopen("tmp", "w");
    if (!f) {
        perror("tmp");
        return 1;
    }
    puts("opened");
    fclose(f);
    remove("tmp");
}
