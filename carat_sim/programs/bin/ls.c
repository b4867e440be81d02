/* ls [-1al] PATH...: lists folders, a name on each line. */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static char has[UCHAR_MAX + 1]; /* by an option's letter */

static char letter_for(mode_t mode) {
    return "?pc?d?b?-?l?s???"[(mode & S_IFMT) >> 12];
}

static void show(int folder, const char *name) {
    struct stat status;
    if (has['l'] && !fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW)) {
        char mode[] = "?rwxrwxrwx";
        char time[20];
        mode[0] = letter_for(status.st_mode);
        for (int bit = 0; bit < 9; bit++) {
            if (!(status.st_mode & S_IRUSR >> bit))
                mode[1 + bit] = '-';
        }
        strftime(time, sizeof time, "%b %e %H:%M", gmtime(&status.st_mtime));
        printf("%s %2ld user user %7ld %s ", mode, (long)status.st_nlink, status.st_size, time);
    }
    puts(name);
}

static int list(const char *path) {
    int descriptor = open(path, O_RDONLY | O_DIRECTORY);
    DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!folder) {
        warn("cannot open directory '%s'", path);
        return 2;
    }
    for (struct dirent *entry; (entry = readdir(folder));) { /* the kernel has sorted them */
        if (has['a'] || entry->d_name[0] != '.')
            show(descriptor, entry->d_name);
    }
    return closedir(folder);
}

int main(int count, char **words) {
    for (int option; (option = getopt(count, words, "1al")) != -1;)
        has[option] = 1;
    if (has['?'])
        return 2;
    int result = optind == count ? list(".") : 0;
    for (int i = optind; i < count; i++) {
        struct stat status;
        if (stat(words[i], &status)) {
            warn("cannot access '%s'", words[i]);
            result = 2;
        } else if (!S_ISDIR(status.st_mode)) {
            show(AT_FDCWD, words[i]);
        } else {
            if (count - optind > 1)
                printf("%s%s:\n", i > optind ? "\n" : "", words[i]);
            result |= list(words[i]);
        }
    }
    return result;
}
