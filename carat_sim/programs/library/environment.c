/* The environment. It starts empty, since the host's would make runs differ, unless exec gave one.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "library.h"

static char *no_variables[1];
static char **own_table; /* the last that this file allocated */
LIBC char **environ = no_variables;

/* The entry for a name, or else the null one at the end. */
static char **find_variable(const char *name, size_t length) {
    char **at = environ ? environ : no_variables;
    while (*at && (strncmp(*at, name, length) != 0 || (*at)[length] != '='))
        at++;
    return at;
}

static int is_bad_name(const char *name) {
    if (*name && !strchr(name, '='))
        return 0;
    errno = EINVAL;
    return 1;
}

LIBC char *getenv(const char *name) {
    size_t length = strlen(name);
    char *found = *find_variable(name, length);
    return found ? found + length + 1 : NULL;
}

LIBC int unsetenv(const char *name) {
    if (is_bad_name(name))
        return -1;
    for (char **at = find_variable(name, strlen(name)); *at; at++)
        at[0] = at[1];
    return 0;
}

LIBC int putenv(char *text) {
    char *equals = strchr(text, '=');
    if (!equals)
        return unsetenv(text);
    char **at = find_variable(text, equals - text);
    if (*at) {
        *at = text;
        return 0;
    }
    size_t count = environ ? at - environ : 0;
    char **longer = (char **)malloc((count + 2) * sizeof *longer);
    if (!longer)
        return -1;
    memcpy((void *)longer, (void *)(at - count), count * sizeof *longer);
    longer[count] = text;
    longer[count + 1] = NULL;
    free((void *)own_table);
    environ = own_table = longer;
    return 0;
}

/* The program may still point into an old value, so each is kept, and is no leak. */
static struct kept {
    struct kept *older;
    char text[];
} *newest;

LIBC int setenv(const char *name, const char *value, int replaces) {
    if (is_bad_name(name))
        return -1;
    if (!replaces && getenv(name))
        return 0;
    struct kept *made = malloc(sizeof *made + strlen(name) + strlen(value) + 2);
    if (!made)
        return -1;
    made->older = newest;
    newest = made;
    stpcpy(stpcpy(stpcpy(made->text, name), "="), value);
    return putenv(made->text);
}

LIBC int clearenv(void) {
    environ = no_variables;
    return 0;
}
