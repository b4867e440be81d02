/* Threads race, print and wait, so the output shows the schedule. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct job {
    struct job *next;
    int size;
};

double mean;
static int unguarded;
static struct job *queue;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;

static void *work(void *name) {
    for (int i = 0; i < 4; i++) {
        pthread_mutex_lock(&lock);
        while (!queue)
            pthread_cond_wait(&filled, &lock);
        struct job *job = queue;
        queue = job->next;
        pthread_mutex_unlock(&lock); // WHEN i == 2
        for (int step = 0; step < job->size; step++)
            unguarded++;
        printf("%s did %d, and saw %d\n", (char *)name, job->size, unguarded);
        mean += job->size / 12.0;
        free(job); // SAVE
    }
    return name;
}

int main(void) {
    static char names[3][8] = {"ada", "grace", "edsger"};
    pthread_t *workers = malloc(3 * sizeof *workers);
    for (int i = 0; i < 3; i++)
        pthread_create(&workers[i], NULL, work, names[i]);
    for (int i = 0; i < 12; i++) {
        struct job *job = malloc(sizeof *job);
        job->size = 20 + rand() % 60; // WHEN i == 0
        pthread_mutex_lock(&lock);
        job->next = queue;
        queue = job;
        pthread_cond_signal(&filled);
        pthread_mutex_unlock(&lock);
    }
    for (int i = 0; i < 3; i++) {
        void *name;
        pthread_join(workers[i], &name);
        printf("joined %s\n", (char *)name); // BREAK
    }
    free(workers);
    return 0;
}
