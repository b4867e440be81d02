// chdir changes what relative names mean, and getcwd ends with the folder entered.
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int main(void) {
    char here[4096];
    mkdir("workspace", 0700);
    if (chdir("workspace") != 0 || !getcwd(here, sizeof here))
        return 1;
    printf("now in %s\n", strrchr(here, '/') + 1);
    fclose(fopen("mark", "w"));
    if (chdir("..") != 0)
        return 1;
    printf("mark: %d, workspace/mark: %d\n", access("mark", F_OK), access("workspace/mark", F_OK));
    unlink("workspace/mark");
    return rmdir("workspace");
}
