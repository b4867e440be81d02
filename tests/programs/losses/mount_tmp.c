// A folder called tmp is not the guest's own /tmp.
#include <stdio.h>
#include <sys/stat.h>
int main(void) {
    mkdir("tmp", 0777);
    FILE *f = fopen("tmp/out", "w");
    fputs("result\n", f);
    printf("close %d\n", fclose(f));
    printf("rename %d\n", rename("precious", "tmp/precious"));
}
