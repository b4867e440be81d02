/* What the workloads share. They also compile natively, which is how their output is checked. */
#pragma once
#include <stdio.h>
#include <stdlib.h>

#if __has_include(<carat_sim.h>)
#include <carat_sim.h>
#else
#define sim_phase(name) ((void)0)
#define sim_accelerate(entry, argument) entry(argument)
#endif

/* The first argument, if there is one. */
static inline int size_from(int argc, char **argv, int usual) {
    return argc > 1 ? (int)strtol(argv[1], NULL, 10) : usual;
}

/* Zeroed memory, or else the end of the program. */
static inline void *allocate(size_t count, size_t size) {
    void *block = calloc(count, size);
    if (!block) {
        puts("out of memory");
        exit(1);
    }
    return block;
}

static unsigned random_state = 1;

/* 24 random bits. */
static inline unsigned next(void) {
    random_state = random_state * 1664525 + 1013904223;
    return random_state >> 8;
}

static inline double uniform(void) {
    return next() / 16777216.0;
}
