// expect: out-of-bounds at line 17
#include <stdio.h>
#include <string.h>

struct user {
    char name[8];
    int is_admin;
};

int main(int argc, char **argv) {
    struct user user = {"", 0};
#ifdef FIXED
    const char *typed = "mallory";
#else
    const char *typed = "mallory!!";
#endif
    strcpy(user.name, typed);
    printf("%d\n", user.is_admin);
}
