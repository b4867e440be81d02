// A log that is flushed after each line. Its time must be linear in its argument.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int c, char **v) {
    static char b[1000];
    memset(b, 'x', 999);
    FILE *f = fopen("log", "w");
    for (int i = c > 1 ? atoi(v[1]) : 4000; i--;) {
        fputs(b, f);
        fflush(f);
    }
    puts("done");
}
