/* Sorting, options, dates, aligned memory, signals and exit handlers. */
#include <getopt.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

struct entry { int key; const char *name; char filler[9]; };
static int *seen_at_exit;

static int by_key(const void *a, const void *b) { return ((struct entry *)a)->key - ((struct entry *)b)->key; }
static void farewell(void) { printf("farewell %d\n", *seen_at_exit); }
static void caught(int number) { printf("caught %d\n", number); }

int main(void) {
    struct entry entries[30], wanted = {.key = 12};
    for (int i = 0; i < 30; i++) entries[i] = (struct entry){i * 7 % 30, &"abcdefghijklmnopqrstuvwxyz0123"[i]};
    qsort(entries, 30, sizeof *entries, by_key);
    for (int i = 0; i < 30; i++) putchar(*entries[i].name);
    printf(" %c\n", *((struct entry *)bsearch(&wanted, entries, 30, sizeof *entries, by_key))->name);

    char *argv[] = {"tool", "-ab", "7", "-z", "--size=3", "-b9", "--", "-a", NULL};
    struct option longs[] = {{"size", required_argument, NULL, 's'}, {0}};
    for (int c; (c = getopt_long(8, argv, ":ab:", longs, NULL)) != -1;)
        printf("%c:%s ", c, c == 'b' || c == 's' ? optarg : "");
    printf("%d\n", optind);

    char text[100];
    struct tm date = {.tm_year = 124, .tm_mon = 13, .tm_mday = 31, .tm_hour = 15};
    time_t moment = timegm(&date);
    strftime(text, sizeof text, "%A %F %T %I%p day %j week %U %V %D", gmtime(&moment));
    printf("%ld %s %s", (long)moment, text, asctime(&date));

    void *aligned;
    int *mapped = mmap(NULL, 10000, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int error = posix_memalign(&aligned, 8192, 10);
    mapped[2400] += 3;
    printf("%d %d %d ", error, (int)((uintptr_t)aligned % 8192), mapped[2400]);
    printf("%d\n", munmap(mapped, 10000));
    setenv("COLOUR", "teal", 1);
    printf("%s %d\n", getenv("COLOUR"), getenv("COLOU") == NULL);
    signal(SIGUSR1, caught);
    raise(SIGUSR1);
    int local = 77;
    seen_at_exit = &local;
    atexit(farewell);
    exit(0);
}
