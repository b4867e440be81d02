/* Producers and a consumer share a queue, which can move while they wait on it. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { PRODUCERS = 3, JOBS = 20 };
struct job { struct job *next; int size; };
struct queue { pthread_mutex_t lock; pthread_cond_t filled; struct job *head; int length; };

static void *produce(void *shared) {
    struct queue *queue = shared;
    for (int size = 1; size <= JOBS; size++) {
        struct job *job = malloc(sizeof *job);
        job->size = size;
        pthread_mutex_lock(&queue->lock);
        job->next = queue->head;
        queue->head = job;
        queue->length++;
        pthread_cond_signal(&queue->filled);
        pthread_mutex_unlock(&queue->lock);
    }
    return NULL;
}

int main(void) {
    struct queue *queue = calloc(1, sizeof *queue);
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->filled, NULL);
    pthread_t producers[PRODUCERS];
    for (int i = 0; i < PRODUCERS; i++) pthread_create(&producers[i], NULL, produce, queue);
    int total = 0;
    for (int taken = 0; taken < PRODUCERS * JOBS; taken++) {
        pthread_mutex_lock(&queue->lock);
        while (!queue->head) pthread_cond_wait(&queue->filled, &queue->lock);
        struct job *job = queue->head;
        queue->head = job->next;
        queue->length--;
        pthread_mutex_unlock(&queue->lock);
        total += job->size;
        free(job);
    }
    for (int i = 0; i < PRODUCERS; i++) pthread_join(producers[i], NULL);
    printf("total %d, %d left\n", total, queue->length);
    free(queue);
    return 0;
}
