// Local times under POSIX rules, on both sides of the equator.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void show(time_t moment) {
    char text[80];
    struct tm *local = localtime(&moment);
    strftime(text, sizeof text, "%F %T %z %Z %s %V", local);
    printf("%s %d %ld", text, local->tm_isdst, local->tm_gmtoff);
    for (int is_dst = -1; is_dst <= daylight; is_dst++) {
        struct tm again = *local;
        again.tm_isdst = is_dst;
        printf(" %ld", mktime(&again) - moment);
    }
    printf(" %s", ctime(&moment));
}

int main(void) {
    const char *rules[] = {
        "UTC0",   "GMT", "<+0530>-5:30", "PST8PDT,M3.2.0,M11.1.0", "AEST-10AEDT,M10.1.0,M4.1.0/3",
        "ABC3DEF"};
    for (int i = 0; i < 6; i++) {
        setenv("TZ", rules[i], 1);
        tzset();
        printf("%s %s %ld %d\n", tzname[0], tzname[1], timezone, daylight);
        show(1610000000);
        show(1625000000);
    }
    char text[80];
    time_t moment = 86400;
    strftime(text, sizeof text, "%T %z %Z", gmtime(&moment));
    printf("%s %ld\n", text, timegm(gmtime(&moment)));
    return 0;
}
