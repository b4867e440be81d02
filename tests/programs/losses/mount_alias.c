// Writes through a symbolic link, its target and a hard link all arrive.
#include <stdio.h>
void put(char *n, char *s) {
    FILE *f = fopen(n, "a");
    fputs(s, f);
    fclose(f);
}
void cat(char *n) {
    FILE *f = fopen(n, "r");
    printf("%s:", n);
    for (int c; (c = getc(f)) >= 0;)
        putchar(c);
    puts("");
}
int main(void) {
    put("real", "A");
    put("sym", "B");
    put("real", "C");
    put("hard1", "X");
    cat("real");
    cat("hard2");
}
