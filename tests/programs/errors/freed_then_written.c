// expect: use-after-free at line 13
#include <stdlib.h>

struct job {
    struct job *next;
    long id, is_done;
};

static void finish(struct job *job) {
#ifndef FIXED
    free(job);
#endif
    job->is_done = 1;
#ifdef FIXED
    free(job);
#endif
}

int main(void) {
    finish(malloc(sizeof(struct job)));
}
