// expect: uninitialised at line 14
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int main(void) {
#ifdef FIXED
    char block[32] = {0};
#else
    char block[32];
#endif
    strcpy(block, "short");
    int file = open("/dev/null", O_WRONLY);
    return write(file, block, sizeof block) < 0;
}
