/* Broken-down times, which point to the name of their zone. libc/calendar.py does the sums. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <time.h>

#include "library.h"

static struct zone {
    long seconds_west, has_summer;
    char names[2][16];
} zone = {.names = {"UTC", "UTC"}};

void __sim_set_zone(const char *rule, struct zone *facts);
struct tm *__sim_gmtime_r(const time_t *time, struct tm *result);
struct tm *__sim_localtime_r(const time_t *time, struct tm *result);
time_t __sim_timegm(struct tm *time);
time_t __sim_mktime(struct tm *time);

LIBC char *tzname[2] = {zone.names[0], zone.names[1]};
LIBC long timezone;
LIBC int daylight;
static struct tm last_result;

LIBC void tzset(void) {
    __sim_set_zone(getenv("TZ"), &zone);
    timezone = zone.seconds_west;
    daylight = (int)zone.has_summer;
}

LIBC struct tm *gmtime_r(const time_t *time, struct tm *result) {
    if (!__sim_gmtime_r(time, result))
        return NULL;
    result->tm_zone = "GMT";
    return result;
}

LIBC struct tm *localtime_r(const time_t *time, struct tm *result) {
    tzset();
    if (!__sim_localtime_r(time, result))
        return NULL;
    result->tm_zone = zone.names[result->tm_isdst];
    return result;
}

LIBC time_t timegm(struct tm *time) {
    time_t seconds = __sim_timegm(time);
    time->tm_zone = "GMT";
    return seconds;
}

LIBC time_t mktime(struct tm *time) {
    tzset();
    time_t seconds = __sim_mktime(time);
    time->tm_zone = zone.names[time->tm_isdst > 0];
    return seconds;
}

LIBC struct tm *gmtime(const time_t *time) {
    return gmtime_r(time, &last_result);
}

LIBC struct tm *localtime(const time_t *time) {
    return localtime_r(time, &last_result);
}

// NOLINTBEGIN(bugprone-unsafe-functions): C defines ctime by asctime
LIBC char *ctime(const time_t *time) {
    return localtime(time) ? asctime(&last_result) : NULL;
}

LIBC char *ctime_r(const time_t *time, char *text) {
    struct tm result;
    return localtime_r(time, &result) ? asctime_r(&result, text) : NULL;
}
// NOLINTEND(bugprone-unsafe-functions)
