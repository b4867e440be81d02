/* Threads build lists of more data than a small machine holds. The input says how long each is. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORKERS = 3, LABEL = 30000 };

struct item {
    struct item *next;
    char *label;
    int value;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int length;
static long total;

static int weigh(const struct item *item) {
    if (!item)
        return 0;
    return item->value + (int)strlen(item->label) + weigh(item->next);
}

static void *work(void *name) {
    struct item *head = NULL;
    for (int i = 0; i < length; i++) {
        struct item *item = malloc(sizeof *item);
        item->label = calloc(1, LABEL + rand() % 900);
        snprintf(item->label, LABEL, "%s %d", (char *)name, i);
        item->value = 0;
        for (int step = 0; step < 40; step++)
            item->value += step * i;
        item->next = head;
        head = item;
        pthread_mutex_lock(&lock);
        total += weigh(head);
        pthread_mutex_unlock(&lock);
    }
    while (head) {
        struct item *next = head->next;
        head->label = realloc(head->label, 100);
        puts(head->label);
        free(head->label);
        free(head);
        head = next;
    }
    return NULL;
}

int main(void) {
    static char names[WORKERS][8] = {"ada", "grace", "edsger"};
    pthread_t workers[WORKERS];
    char line[16];
    length = fgets(line, sizeof line, stdin) ? (int)strtol(line, NULL, 10) : 8;
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, work, names[i]);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    printf("%ld\n", total);
    return 0;
}
