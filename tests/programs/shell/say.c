// Prints its arguments.
#include <stdio.h>

#include "separators.h"

int main(int count, char **words) {
    for (int i = 1; i < count; i++)
        printf("%s%c", words[i], i + 1 < count ? BETWEEN : AFTER);
    return 0;
}
