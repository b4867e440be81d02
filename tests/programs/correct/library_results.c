/* Whatever the library or the kernel fills in has been written. */
#include <dirent.h>
#include <math.h>
#include <pthread.h>
#include <regex.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long add_up(int count, ...) {
    va_list list;
    va_start(list, count);
    long sum = 0;
    while (count--)
        sum += va_arg(list, int);
    va_end(list);
    return sum;
}

static void on_signal(int number, siginfo_t *info, void *context) {
    if (info->si_signo == number)
        puts("signal");
}

static void files_and_times(void) {
    struct stat status;
    struct timeval now;
    struct rusage usage;
    struct tm day;
    char text[32];
    time_t start = 0;
    stat("/tmp", &status);
    gettimeofday(&now, NULL);
    getrusage(RUSAGE_SELF, &usage);
    strftime(text, sizeof text, "%Y", gmtime_r(&start, &day));
    printf("%d %d %d %s\n", S_ISDIR(status.st_mode), now.tv_sec > 0, usage.ru_maxrss >= 0, text);
    DIR *folder = opendir("/");
    printf("%d\n", strlen(readdir(folder)->d_name) > 0);
    closedir(folder);
    struct tm partly;
    partly.tm_year = 100;
    partly.tm_mon = partly.tm_mday = 1;
    partly.tm_hour = partly.tm_min = partly.tm_sec = partly.tm_isdst = 0;
    mktime(&partly);
    printf("%d\n", partly.tm_wday);
}

static void locks_and_signals(void) {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_attr_t attributes;
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&changed, NULL);
    pthread_attr_init(&attributes);
    pthread_mutex_lock(&lock);
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
    struct sigaction action;
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO;
    sigemptyset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    fflush(stdout);
    int status;
    if (!fork())
        _exit(3);
    wait(&status);
    printf("%d\n", WEXITSTATUS(status));
}

int main(void) {
    files_and_times();
    locks_and_signals();
    char *end;
    int exponent;
    double whole;
    long double wide = 2.5L;
    jmp_buf place;
    if (!setjmp(place))
        longjmp(place, 1);
    frexp(strtod("8.5x", &end), &exponent);
    modf(2.5, &whole);
    printf("%c %d %g %Lg %ld\n", *end, exponent, whole, wide, add_up(2, 3, 4));
    regex_t pattern;
    regmatch_t match;
    regcomp(&pattern, "b+", REG_EXTENDED);
    if (!regexec(&pattern, "abbc", 1, &match, 0))
        printf("%d\n", (int)match.rm_eo);
    regfree(&pattern);
}
