/* glibc's <error.h>, which musl lacks. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

extern unsigned error_message_count;

void error(int status, int number, const char *format, ...) __attribute__((format(printf, 3, 4)));
void error_at_line(int status, int number, const char *file, unsigned line, const char *format, ...)
    __attribute__((format(printf, 5, 6)));

#ifdef __cplusplus
}
#endif
