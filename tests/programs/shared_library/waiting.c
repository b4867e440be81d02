// A call that waits keeps its stream, and its place on the library's stack.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum { WRITERS = 3, LINES = 6, LENGTH = 30000 };
static int ends[2];
static FILE *shared;

static void *write_lines(void *letter) {
    char *line = calloc(1, LENGTH + 1);
    memset(line, *(char *)letter, LENGTH);
    for (int i = 0; i < LINES; i++) {
        flockfile(shared);
        fputc('<', shared);
        fprintf(shared, "%s\n", line);
        funlockfile(shared);
    }
    free(line);
    return NULL;
}

static void whole_lines(void) {
    pthread_t writers[WRITERS];
    shared = fdopen(ends[1], "w");
    setlinebuf(shared);
    FILE *input = fdopen(dup(ends[0]), "r");
    for (int i = 0; i < WRITERS; i++)
        pthread_create(&writers[i], NULL, write_lines, &"abc"[i]);
    char *line = NULL;
    size_t room;
    int whole = 0;
    for (int i = 0; i < WRITERS * LINES && getline(&line, &room, input) > 0; i++)
        whole += line[0] == '<' && strspn(line + 1, (char[]){line[1], 0}) == LENGTH;
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    printf("%d whole lines\n", whole);
    free(line);
    fclose(input);
}

static void answer(int number) {
    for (int i = 0; i < 40; i++)
        free(malloc(1));
    double fraction;
    sscanf("0.5", "%lf", &fraction);
    dprintf(ends[1], " %.2f handled\n", fraction);
}

static void interrupted(void) {
    signal(SIGALRM, answer);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
    write(ends[1], "7", 1);
    int *first = malloc(sizeof *first);
    float *second = malloc(sizeof *second);
    char word[16];
    FILE *input = fdopen(ends[0], "r");
    fscanf(input, "%d %f %s", first, second, word);
    printf("%d %.1f %s\n", *first, *second, word);
    free(first);
    free(second);
    fclose(input);
}

int main(void) {
    pipe(ends);
    whole_lines();
    interrupted();
    fclose(shared);
}
