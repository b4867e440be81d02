/* getopt and getopt_long. As POSIX says, options end at the first operand. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "library.h"

LIBC char *optarg;
LIBC int optind = 1, opterr = 1, optopt;
static int position; /* within a group such as -abc */

static int complain(const char *program, const char *options, const char *what, const char *name, int length) {
    if (opterr && options[0] != ':') fprintf(stderr, "%s: %s: %.*s\n", program, what, length, name);
    return '?';
}

static int missing_argument(const char *program, const char *options, const char *name, int length) {
    return options[0] == ':' ? ':' : complain(program, options, "option requires an argument", name, length);
}

LIBC int getopt(int argc, char *const argv[], const char *options) {
    if (!optind) optind = 1, position = 0;
    if (*options == '+') options++;
    optarg = NULL;
    if (optind >= argc || argv[optind][0] != '-' || !argv[optind][1]) return -1;
    if (!strcmp(argv[optind], "--")) return optind++, -1;
    char *letter = argv[optind] + ++position;
    const char *known = *letter == ':' ? NULL : strchr(options, *letter);
    int wants_argument = known && known[1] == ':';
    if (wants_argument || !letter[1]) optind++, position = 0;
    if (!known) return optopt = *letter, complain(argv[0], options, "unrecognized option", letter, 1);
    if (wants_argument && letter[1]) optarg = letter + 1;
    else if (wants_argument && known[2] != ':') {
        if (optind >= argc) return optopt = *letter, missing_argument(argv[0], options, letter, 1);
        optarg = argv[optind++];
    }
    return *letter;
}

LIBC int getopt_long(int argc, char *const *argv, const char *options, const struct option *longs, int *index) {
    if (!optind) optind = 1, position = 0;
    if (optind >= argc || strncmp(argv[optind], "--", 2) || !argv[optind][2])
        return getopt(argc, argv, options);
    char *name = argv[optind++] + 2;
    int length = strcspn(name, "="), matches = 0;
    const struct option *found = NULL;
    for (const struct option *each = longs; each->name; each++) {
        if (strncmp(each->name, name, length)) continue;
        found = each, matches++;
        if (!each->name[length]) { matches = 1; break; }
    }
    optopt = matches == 1 ? found->val : 0;
    optarg = name[length] ? name + length + 1 : NULL;
    if (matches != 1 || (optarg && found->has_arg == no_argument))
        return complain(argv[0], options, "unrecognized option", name, length);
    if (!optarg && found->has_arg == required_argument) {
        if (optind >= argc) return missing_argument(argv[0], options, name, length);
        optarg = argv[optind++];
    }
    if (index) *index = found - longs;
    return found->flag ? (*found->flag = found->val, 0) : found->val;
}
