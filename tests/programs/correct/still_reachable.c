/* At exit, each block here is known only to the library, the kernel or a caller of `exit`. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_barrier_t started;

static void *wait_for_ever(void *argument) {
    char *own = malloc(8);
    own[0] = 1;
    pthread_barrier_wait(&started);
    pause();
    return NULL;
}

static void leave(const char *unused) {
    puts("leaving");
    exit(0);
}

int main(void) {
    setvbuf(stdout, malloc(BUFSIZ), _IOFBF, BUFSIZ);
    putenv(strdup("NAME=value"));
    setenv("OTHER", "value", 1);
    fputs("never closed", tmpfile());
    stack_t stack = {.ss_sp = malloc(65536), .ss_size = 65536};
    sigaltstack(&stack, NULL);
    stack.ss_sp = NULL;
    pthread_key_t key;
    pthread_key_create(&key, NULL);
    pthread_setspecific(key, malloc(8));

    pthread_t thread;
    pthread_barrier_init(&started, NULL, 2);
    pthread_create(&thread, NULL, wait_for_ever, malloc(8));
    pthread_barrier_wait(&started);
    char *held = malloc(8);
    held[0] = 1;
    leave(malloc(8));
}
