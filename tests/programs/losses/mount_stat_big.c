// stat must not read the files that it looks at.
#include <stdio.h>
#include <sys/stat.h>
int main(void) {
    struct stat s;
    printf("%d\n", stat("big1", &s));
    printf("%d\n", stat("big2", &s));
}
