/* Library calls that a fault, a signal or a cancellation cuts short. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

enum { PAGE = 4096, TWO_PAGES = 2 * PAGE };

static char *pages;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static volatile int attempts;

static void unprotect(int number) {
    mprotect(pages, TWO_PAGES, PROT_READ | PROT_WRITE);
}

static void copy_into_a_protected_page(void) {
    pages = mmap(NULL, TWO_PAGES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = unprotect}, NULL);
    memcpy(pages, "0123", 5);
    mprotect(pages + PAGE, PAGE, PROT_READ);
    memmove(pages, pages + 1, PAGE + 100);
    puts(pages);

    char *text = pages + PAGE - 6;
    memcpy(text, "abc", 4);
    mprotect(pages + PAGE, PAGE, PROT_READ);
    puts(strncat(text, "defghij", 9));
}

static void ignore(int number) {}

static void interrupt_a_read(void) {
    int ends[2];
    pipe(ends);
    FILE *file = fdopen(ends[0], "r");
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 50000}}, NULL);
    int byte = fgetc(file);
    printf("%d %d %d %d\n", byte, errno == EINTR, ferror(file) != 0, feof(file));
    fclose(file);
}

static void initialise(void) {
    if (attempts++ == 0)
        pause();
    puts("initialised");
}

static void *use(void *unused) {
    pthread_once(&once, initialise);
    return unused;
}

static void cancel_inside_once(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, use, NULL);
    usleep(50000);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    use(NULL);
}

int main(void) {
    copy_into_a_protected_page();
    interrupt_a_read();
    cancel_inside_once();
}
