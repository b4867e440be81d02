// Prints one line, for --stats /dev/stdout to come after.
#include <stdio.h>
int main(void) { puts("hello"); }
