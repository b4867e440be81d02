/* Slips that Linux would refuse, and that format 2's release let pass. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

double mean;

int main(void) {
    char *line = malloc(80);
    close(open("private", O_CREAT | O_WRONLY, 0));
    printf("%d %d\n", open("private", O_RDWR), access("private", R_OK)); // BREAK
    mkdir("closed", 0);
    printf("%d\n", creat("closed/file", 0644));
    printf("%d\n", rename("numbers.txt", "/tmp/numbers"));
    printf("%d\n", link("data/words.txt", "/tmp/words"));
    FILE *numbers = fopen("/tmp/numbers", "r");
    while (fgets(line, 80, numbers)) {
        mean += 0.5;
        fputs(line, stdout); // SAVE
    }
    free(line);
    return 0;
}
