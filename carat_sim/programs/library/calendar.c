/* Broken-down times, which point to the name of their zone. */
#define _GNU_SOURCE
#include <time.h>

#include "library.h"

struct tm *__sim_gmtime_r(const time_t *time, struct tm *result);
time_t __sim_mktime(struct tm *time);

static const char zone[] = "UTC";

LIBC struct tm *gmtime_r(const time_t *time, struct tm *result) {
    if (!__sim_gmtime_r(time, result))
        return NULL;
    result->tm_zone = zone;
    return result;
}

LIBC struct tm *gmtime(const time_t *time) {
    static struct tm result;
    return gmtime_r(time, &result);
}

LIBC time_t mktime(struct tm *time) {
    time_t seconds = __sim_mktime(time);
    time->tm_zone = zone;
    return seconds;
}

/* The local zone is UTC too. */

LIBC struct tm *localtime_r(const time_t *time, struct tm *result) {
    return gmtime_r(time, result);
}

LIBC struct tm *localtime(const time_t *time) {
    return gmtime(time);
}

LIBC time_t timegm(struct tm *time) {
    return mktime(time);
}

LIBC void tzset(void) {}
