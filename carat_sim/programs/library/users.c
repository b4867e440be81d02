/* There is one user, and no file of passwords. */
#define _GNU_SOURCE
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "library.h"

static struct passwd user = {"user", "x", 1000, 1000, "", "/work", "/bin/sh"};

LIBC struct passwd *getpwuid(uid_t id) {
    return id == user.pw_uid ? &user : NULL;
}

LIBC struct passwd *getpwnam(const char *name) {
    return strcmp(name, user.pw_name) ? NULL : &user;
}

static int give(const struct passwd *found, struct passwd *copy, struct passwd **result) {
    *copy = user;
    *result = found ? copy : NULL;
    return 0;
}

LIBC int getpwuid_r(uid_t id, struct passwd *copy, char *room, size_t size,
                    struct passwd **result) {
    return give(getpwuid(id), copy, result);
}

LIBC int getpwnam_r(const char *name, struct passwd *copy, char *room, size_t size,
                    struct passwd **result) {
    return give(getpwnam(name), copy, result);
}

LIBC char *getlogin(void) {
    return user.pw_name;
}
