/* After fork there are two variables, though there may be only one address. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int value = 1;

int main(void) {
    if (fork() == 0) {
        value = 2;
        printf("the child has  %d at %p\n", value, (void *)&value);
        return 0;
    }
    wait(NULL);
    printf("the parent has %d at %p\n", value, (void *)&value);
    return 0;
}
