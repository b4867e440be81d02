/* musl has no <sys/queue.h>. It is only macros, so glibc's serves as it is. */
#include <../generic-glibc/sys/queue.h>
