/* What musl's own files need in order to run here. `compiler/musl.py` includes it before each.
 * The other headers of this folder take the place of musl's internal ones. */
#pragma once
#include <stddef.h>

WEAK_NAMES

#define hidden
#define weak __attribute__((__weak__))
#define NAME_OF(symbol) #symbol
#define weak_alias(old, new) extern __typeof(old) new __attribute__((__weak__, __alias__(NAME_OF(old))))

/* musl calls some public functions by private names. */
#define __clock_gettime clock_gettime
#define __environ environ
#define __execvpe execvpe
#define __libc_sigaction sigaction
#define __progname program_invocation_short_name
#define __strchrnul strchrnul
#define __utimensat utimensat

char *strchrnul(const char *text, int wanted);
int execvpe(const char *name, char *const argv[], char *const envp[]);
struct timeval;
int __futimesat(int folder, const char *name, const struct timeval *times);
char *__randname(char *template);
int __mkostemps(char *template, int suffix_length, int flags);
