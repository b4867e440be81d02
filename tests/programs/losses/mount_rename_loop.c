// Renames a folder that holds a link to itself, or to nothing.
#include <stdio.h>
int main(void) { printf("%d\n", rename("a", "b")); }
