/* glibc's additions to strptime: %F, %s and %z. musl's does the rest, a directive at a time. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "library.h"

char *__posix_strptime(const char *text, const char *format, struct tm *time);

static char *read_seconds(const char *text, struct tm *time) {
    char *end;
    time_t seconds = strtol(text, &end, 10);
    return end != text && localtime_r(&seconds, time) ? end : NULL;
}

/* Z, +hh, +hhmm or +hh:mm */
static char *read_offset(const char *text, struct tm *time) {
    text += strspn(text, " ");
    time->tm_gmtoff = 0;
    if (*text != '+' && *text != '-')
        return *text == 'Z' ? (char *)text + 1 : NULL;
    struct tm offset = {0};
    char *end = __posix_strptime(text + 1, "%H", &offset);
    char *minutes = end && end[0] == ':' ? end + 1 : end;
    if (minutes && *minutes >= '0' && *minutes <= '9')
        end = __posix_strptime(minutes, "%M", &offset);
    time->tm_gmtoff = (*text == '-' ? -60L : 60L) * (60 * offset.tm_hour + offset.tm_min);
    return end;
}

LIBC char *strptime(const char *text, const char *format, struct tm *time) {
    const char *added = format;
    while (*added && (added[0] != '%' || !added[1] || !strchr("Fsz", added[1])))
        added += added[0] == '%' && added[1] ? 2 : 1;
    char before[added - format + 1];
    *(char *)mempcpy(before, format, added - format) = 0;
    char *rest = __posix_strptime(text, before, time);
    if (!rest || !*added)
        return rest;
    if (added[1] == 'F')
        rest = __posix_strptime(rest, "%Y-%m-%d", time);
    else
        rest = added[1] == 's' ? read_seconds(rest, time) : read_offset(rest, time);
    return rest ? strptime(rest, added + 2, time) : NULL;
}
