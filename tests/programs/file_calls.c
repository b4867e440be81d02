// Makes the file call on each line of its input, and prints the result. See tests/test_files.py.
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SLOTS = 3, MOST = 100000 };
static int slots[SLOTS] = {-1, -1, -1};
static char data[MOST];
static char call[20];

static int is(const char *name) {
    return !strcmp(call, name);
}

static long show_data(long size) {
    unsigned sum = 0;
    for (long i = 0; i < size; i += 1 + i / 100)
        sum = sum * 31 + data[i];
    printf("%x ", sum);
    return size;
}

static long show_status(int result, const struct stat *status) {
    if (!result)
        printf("%o ", status->st_mode);
    if (!result && !S_ISDIR(status->st_mode))
        printf("%ld %ld ", (long)status->st_nlink, (long)status->st_size);
    return result;
}

static long list(const char *path) {
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++)
        printf("%s ", entries[i]->d_name);
    return count;
}

static long store_through_mapping(int descriptor, long at) {
    struct stat status;
    if (fstat(descriptor, &status) || !S_ISREG(status.st_mode) || !status.st_size)
        return 0;
    char *bytes = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (bytes == MAP_FAILED)
        return -1;
    bytes[at % status.st_size]++;
    return munmap(bytes, status.st_size);
}

static long on_descriptor(int descriptor, long number, long other) {
    struct stat status;
    if (is("read"))
        return show_data(read(descriptor, data, number));
    if (is("pread"))
        return show_data(pread(descriptor, data, number, other));
    if (is("write"))
        return write(descriptor, data, number);
    if (is("pwrite"))
        return pwrite(descriptor, data, number, other);
    if (is("lseek")) // a folder's positions are the file system's own
        return fstat(descriptor, &status) || S_ISDIR(status.st_mode)
                   ? 0
                   : lseek(descriptor, number - 10, (int)(other % 3));
    if (is("ftruncate"))
        return ftruncate(descriptor, number);
    if (is("fstat"))
        return show_status(fstat(descriptor, &status), &status);
    if (is("fchdir"))
        return fchdir(descriptor);
    return store_through_mapping(descriptor, number);
}

static long on_names(const char *path, const char *other, long number) {
    struct stat status;
    if (is("mkdir"))
        return mkdir(path, number);
    if (is("rmdir"))
        return rmdir(path);
    if (is("unlink"))
        return unlink(path);
    if (is("rename"))
        return rename(path, other);
    if (is("link"))
        return link(path, other);
    if (is("symlink"))
        return symlink(path, other);
    if (is("readlink"))
        return show_data(readlink(path, data, MOST));
    if (is("chmod"))
        return chmod(path, number);
    if (is("umask"))
        return umask(number & 077);
    if (is("truncate"))
        return truncate(path, number);
    if (is("chdir"))
        return chdir(path);
    if (is("access"))
        return access(path, (int)(number & 7));
    if (is("list"))
        return list(path);
    return show_status(is("stat") ? stat(path, &status) : lstat(path, &status), &status);
}

int main(void) {
    char path[100];
    char other[100];
    int slot;
    long first;
    long second;
    for (int line = 0;
         scanf("%19s %99s %99s %d %ld %ld", call, path, other, &slot, &first, &second) == 6;
         line++) {
        long result;
        printf("%s %s %s: ", call, path, other);
        memset(data, 'a' + line % 26, MOST);
        if (is("open")) {
            close(slots[slot]);
            slots[slot] = open(path, (int)first, second);
            result = slots[slot] < 0 ? -1 : 0;
        } else if (*path == '-') {
            result = on_descriptor(slots[slot], first, second);
        } else {
            result = on_names(path, other, first);
        }
        printf("%ld %d\n", result, result < 0 ? errno : 0);
    }
}
