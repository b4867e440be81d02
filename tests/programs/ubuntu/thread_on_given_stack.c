// A thread runs on the stack that pthread_attr_setstack gave it.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 1 << 16 };
static char *stack;

static void *is_on_it(void *answer) {
    char local;
    *(int *)answer = &local > stack && &local < stack + SIZE;
    return answer;
}

int main(void) {
    pthread_attr_t attributes;
    stack = aligned_alloc(4096, SIZE);
    pthread_attr_init(&attributes);
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        int answer;
        void *result;
        pthread_create(&thread, &attributes, is_on_it, &answer);
        pthread_join(thread, &result);
        printf("%d\n", *(int *)result);
        pthread_attr_setstack(&attributes, stack, SIZE);
    }
}
