// The environment keeps a value that has been replaced, and that is no leak.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    setenv("SIZE", "small", 1);
    setenv("SIZE", "large", 1);
    puts(getenv("SIZE"));
    return unsetenv("SIZE");
}
