/* sleep SECONDS: waits. */
#include <err.h>
#include <stdlib.h>
#include <time.h>

int main(int count, char **words) {
    char *end = "?";
    double seconds = count == 2 ? strtod(words[1], &end) : 0;
    if (*end || !(seconds >= 0 && seconds < 1e9))
        errx(1, "give a number of seconds");
    time_t whole = (time_t)seconds;
    return nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}
