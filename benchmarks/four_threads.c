/* Four busy threads. Each walks a list of its own, and now and then takes a shared lock. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, NODES = 2000, ROUNDS = 14000 };

struct node {
    struct node *next;
    unsigned value;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned total;

static void *work(void *unused) {
    struct node *head = NULL;
    for (unsigned i = 0; i < NODES; i++) {
        struct node *node = malloc(sizeof *node);
        if (!node)
            abort();
        *node = (struct node){head, i};
        head = node;
    }
    for (int round = 0; round < ROUNDS; round++) {
        unsigned sum = 0;
        for (struct node *each = head; each; each = each->next) {
            each->value = each->value * 3 + 1;
            sum += each->value;
        }
        pthread_mutex_lock(&lock);
        total += sum;
        pthread_mutex_unlock(&lock);
    }
    return head;
}

int main(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%u\n", total);
}
