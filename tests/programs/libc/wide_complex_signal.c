/* Wide and multibyte strings, complex numbers, and signals. */
#include <complex.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>
#include <wctype.h>

static volatile sig_atomic_t caught;
static void note(int number) { caught += number; }

int main(void) {
    setlocale(LC_ALL, "C.UTF-8");
    wchar_t text[40], *rest, c;
    int count = swprintf(text, 40, L"%6ls|%-4lc|%.2ls %s", L"naïve", L'ß', L"€€€", "é 42");
    printf("%d %zu %ls\n", count, wcslen(text), text);
    for (wchar_t *word = wcstok(text, L"| ", &rest); word; word = wcstok(NULL, L"| ", &rest))
        printf("%lc %d %ld %d,", towupper(word[0]), !!iswalpha(word[0]), wcstol(word, NULL, 10), wcscmp(word, L"ß") < 0);
    mbstate_t state = {0};
    const char *euro = "€x";
    printf("\n%zd", mbrtowc(&c, euro, 1, &state));
    printf(" %zd", mbrtowc(&c, euro + 1, 3, &state));
    printf(" %x %zd", (unsigned)c, mbrtowc(&c, "\xff", 1, &state));
    printf(" %zu %d\n", mbsrtowcs(text, &euro, 40, &(mbstate_t){0}), swprintf(text, 3, L"long"));

    volatile double complex z = 1.5 - 0.5 * I;
    double complex all[] = {z * z / (z + 1), csin(z), ccos(z), ctan(z), casin(z), cacos(z), catan(z), cacosh(z), csqrt(-z)};
    for (int i = 0; i < 9; i++) printf("%.6f%+.6fi ", creal(all[i]), cimag(all[i]));

    signal(SIGUSR1, note), signal(SIGINT, SIG_IGN);
    raise(SIGUSR1), raise(SIGINT);
    printf("\n%d\n", caught);
}
