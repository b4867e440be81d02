/* sh [-c COMMANDS | FILE] [ARGUMENT...]: a small shell. It runs each command as it reads it.
 *
 *     list      pipeline, then any more, each after one of  ;  &  &&  ||  newline
 *     pipeline  command, then any more, each after |
 *     command   words and redirections:  < FILE   > FILE   >> FILE   2> FILE   2>&1
 *     word      with 'quotes', "quotes", \, $NAME, ${NAME}, $1, $?, $$, $#, and the wildcards * ? [
 *
 * cd, exit, export, kill, pwd, read, test, wait, : and NAME=VALUE are built in. Every variable is
 * exported. */
#define _GNU_SOURCE
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_WORDS = 1024, MOST_REDIRECTIONS = 8, MOST_STAGES = 32, LONGEST_WORD = 8192 };
enum { SYNTAX_ERROR = 2, CANNOT_RUN = 126, NOT_FOUND = 127, KILLED = 128 };

typedef struct {
    int descriptor;
    int flags; /* for open, or -1 if the target is another descriptor */
    char *target;
} Redirection;

typedef struct {
    char *words[MOST_WORDS + 1];
    int word_count;
    Redirection redirections[MOST_REDIRECTIONS];
    int redirection_count;
} Command;

typedef struct {
    char text[LONGEST_WORD];
    int length;
    int is_quoted, has_wildcard;
} Word;

static const char *next; /* what is still to be read */
static char **arguments;
static int argument_count;
static int last_status;
static int own_pid;

/* Reading. */

static void skip_blanks(void) {
    next += strspn(next, " \t");
    if (*next == '#')
        next += strcspn(next, "\n");
}

static int take(const char *symbol) {
    skip_blanks();
    if (strncmp(next, symbol, strlen(symbol)) != 0)
        return 0;
    next += strlen(symbol);
    return 1;
}

static int name_length(const char *text) {
    int length = 0;
    while (isalpha(text[length]) || text[length] == '_' || (length && isdigit(text[length])))
        length++;
    return length;
}

/* What follows a $. */
static const char *read_variable(void) {
    static char text[LONGEST_WORD];
    if (*next && strchr("?$#", *next)) {
        int numbers[] = {last_status, own_pid, argument_count - 1};
        sprintf(text, "%d", numbers[strcspn("?$#", (char[]){*next++, 0})]);
        return text;
    }
    if (isdigit(*next)) {
        int position = *next++ - '0';
        return position < argument_count ? arguments[position] : "";
    }
    int has_braces = *next == '{';
    int length = name_length(next + has_braces);
    if (*next == '(' || *next == '@' || *next == '*' || (has_braces && next[1 + length] != '}'))
        errx(SYNTAX_ERROR, "$%c is more than this shell can do", *next);
    if (!length)
        return "$";
    snprintf(text, sizeof text, "%.*s", length, next + has_braces);
    next += has_braces ? length + 2 : length;
    const char *value = getenv(text);
    return value ? value : "";
}

static void add_word(Command *command, const char *text) {
    if (command->word_count == MOST_WORDS)
        errx(SYNTAX_ERROR, "too many words");
    command->words[command->word_count++] = strdup(text);
}

static void finish_word(Command *command, Word *word) {
    glob_t found;
    word->text[word->length] = 0;
    if (word->has_wildcard && !glob(word->text, 0, NULL, &found)) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            add_word(command, found.gl_pathv[i]);
        globfree(&found);
    } else if (word->length || word->is_quoted) {
        add_word(command, word->text);
    }
    word->length = word->is_quoted = word->has_wildcard = 0;
}

static void add_letter(Word *word, char letter) {
    if (word->length + 1 == LONGEST_WORD)
        errx(SYNTAX_ERROR, "a word is too long");
    word->text[word->length++] = letter;
}

/* Outside quotes, a variable's value is split at its spaces. */
static void add_value(Command *command, Word *word, int is_whole) {
    for (const char *letter = read_variable(); *letter; letter++) {
        if (!is_whole && isspace(*letter))
            finish_word(command, word);
        else
            add_letter(word, *letter);
    }
}

static void read_word(Command *command) {
    static Word word;
    int is_assignment = name_length(next) && next[name_length(next)] == '=';
    char quote = 0;
    while (quote || !strchr(" \t\n;&|<>", *next)) {
        char letter = *next++;
        if (!letter)
            errx(SYNTAX_ERROR, "a quote is not closed");
        if ((letter == '`' && quote != '\'') || (!quote && strchr("()", letter)))
            errx(SYNTAX_ERROR, "%c is more than this shell can do", letter);
        if (quote ? letter == quote : letter == '"' || letter == '\'') {
            quote = (char)(quote ? 0 : letter);
            word.is_quoted = 1;
        } else if (letter == '$' && quote != '\'') {
            add_value(command, &word, quote || is_assignment);
        } else if (letter == '\\' && *next &&
                   (!quote || (quote == '"' && strchr("\"\\$`", *next)))) {
            add_letter(&word, *next++);
        } else {
            word.has_wildcard |= !quote && strchr("*?[", letter);
            add_letter(&word, letter);
        }
    }
    finish_word(command, &word);
}

static void read_redirection(Command *command) {
    int given = isdigit(*next) ? *next++ - '0' : -1;
    Redirection made = {*next == '<' ? STDIN_FILENO : STDOUT_FILENO};
    if (given >= 0)
        made.descriptor = given;
    if (take(">&") || take("<&"))
        made.flags = -1;
    else if (take(">>"))
        made.flags = O_WRONLY | O_CREAT | O_APPEND;
    else
        made.flags = *next++ == '>' ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY;
    int had = command->word_count;
    skip_blanks();
    read_word(command);
    if (command->word_count != had + 1 || command->redirection_count == MOST_REDIRECTIONS)
        errx(SYNTAX_ERROR, "a redirection needs one file");
    made.target = command->words[--command->word_count];
    command->words[had] = NULL;
    command->redirections[command->redirection_count++] = made;
}

static Command *read_command(void) {
    static const char *const keywords[] = {"if", "for", "while", "until", "case", "{", NULL};
    Command *command = calloc(1, sizeof *command);
    for (skip_blanks(); !strchr("\n;&|", *next); skip_blanks()) {
        char symbol = next[isdigit(*next) ? 1 : 0];
        if (symbol == '<' || symbol == '>')
            read_redirection(command);
        else
            read_word(command);
    }
    for (const char *const *each = keywords; command->word_count && *each; each++) {
        if (!strcmp(command->words[0], *each))
            errx(SYNTAX_ERROR, "%s is more than this shell can do", *each);
    }
    return command;
}

static void free_command(Command *command) {
    for (int i = 0; i < command->word_count; i++)
        free(command->words[i]);
    for (int i = 0; i < command->redirection_count; i++)
        free(command->redirections[i].target);
    free(command);
}

/* Running. */

static void move_descriptor(int from, int to) {
    if (from != to) {
        dup2(from, to);
        close(from);
    }
}

static void redirect(const Redirection *each) {
    if (each->flags < 0) {
        if (dup2((int)strtol(each->target, NULL, 10), each->descriptor) < 0)
            err(SYNTAX_ERROR, "%s", each->target);
        return;
    }
    int opened = open(each->target, each->flags, 0666);
    if (opened < 0)
        err(SYNTAX_ERROR, "cannot open %s", each->target);
    move_descriptor(opened, each->descriptor);
}

/* Returns the first word that is not NAME=VALUE. */
static char **assign(char **words, int is_real) {
    for (; *words && name_length(*words) && (*words)[name_length(*words)] == '='; words++) {
        if (is_real)
            putenv(strdup(*words));
    }
    return words;
}

static long signal_called(const char *name) {
    static const char *const names[] = {"",     "HUP",  "INT",  "QUIT", "ILL",  "TRAP", "ABRT",
                                        "BUS",  "FPE",  "KILL", "USR1", "SEGV", "USR2", "PIPE",
                                        "ALRM", "TERM", "",     "CHLD", "CONT", "STOP"};
    for (long number = 0; number <= SIGSTOP; number++) {
        if (!strcmp(name + (strncmp(name, "SIG", 3) ? 0 : 3), names[number]))
            return number;
    }
    return strtol(name, NULL, 10);
}

/* read NAME */
static int read_into(const char *name) {
    char line[LONGEST_WORD] = "";
    size_t length = 0;
    char byte = 0;
    while (length + 1 < sizeof line && read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n')
        line[length++] = byte;
    setenv(name ? name : "REPLY", line, 1);
    return byte != '\n';
}

/* test TEXT, test A = B, test A != B, test -z TEXT or test -e FILE */
static int holds(char **words) {
    if (!words[0] || !words[1])
        return words[0] && *words[0];
    if (!words[2] && !strcmp(words[0], "-z"))
        return !*words[1];
    if (!words[2] && !strcmp(words[0], "-e"))
        return !access(words[1], F_OK);
    if (!words[2] || (strcmp(words[1], "=") != 0 && strcmp(words[1], "!=") != 0))
        errx(SYNTAX_ERROR, "that test is more than this shell can do");
    return !strcmp(words[0], words[2]) == (*words[1] == '=');
}

/* kill [-SIGNAL] PID */
static int send_signal(char **words) {
    long number = *words && **words == '-' ? signal_called(*words++ + 1) : SIGTERM;
    if (number && *words && isdigit(**words) && !kill((pid_t)strtol(*words, NULL, 10), (int)number))
        return 0;
    warnx("kill: give a signal and a living process's pid");
    return 1;
}

/* Its status, or -1 if it is not one of those that change the shell itself. */
static int run_built_in(char **words) {
    if (!*assign(words, 0) || !strcmp(*words, ":")) {
        assign(words, 1);
    } else if (!strcmp(*words, "export")) {
        assign(words + 1, 1);
    } else if (!strcmp(*words, "exit")) {
        exit(words[1] ? (int)strtol(words[1], NULL, 10) : last_status);
    } else if (!strcmp(*words, "kill")) {
        return send_signal(words + 1);
    } else if (!strcmp(*words, "test")) {
        return !holds(words + 1);
    } else if (!strcmp(*words, "read")) {
        return read_into(words[1]);
    } else if (!strcmp(*words, "wait")) {
        while (wait(NULL) > 0)
            continue;
    } else if (strcmp(*words, "cd") != 0) {
        return -1;
    } else if (chdir(words[1] ? words[1] : "/work")) {
        warn("cd: %s", words[1]);
        return SYNTAX_ERROR;
    }
    return 0;
}

static _Noreturn void become(Command *command) {
    for (int i = 0; i < command->redirection_count; i++)
        redirect(&command->redirections[i]);
    int status = run_built_in(command->words);
    if (status >= 0)
        exit(status);
    char **words = assign(command->words, 1);
    if (!strcmp(*words, "pwd"))
        exit(puts(get_current_dir_name()) < 0);
    execvp(*words, words);
    if (errno == ENOENT)
        errx(NOT_FOUND, "%s: not found", *words);
    err(CANNOT_RUN, "%s", *words);
}

/* Its output goes into a new pipe, unless it is last. `input` becomes that pipe's other end. */
static pid_t start(Command *command, int *input, int is_last) {
    int ends[2] = {STDIN_FILENO, STDOUT_FILENO};
    pid_t pid = is_last || !pipe(ends) ? fork() : -1;
    if (pid < 0)
        err(SYNTAX_ERROR, "cannot fork");
    if (!pid) {
        if (!is_last)
            close(ends[0]);
        move_descriptor(*input, STDIN_FILENO);
        move_descriptor(ends[1], STDOUT_FILENO);
        become(command);
    }
    if (*input != STDIN_FILENO)
        close(*input);
    if (!is_last)
        close(ends[1]);
    *input = ends[0];
    return pid;
}

static int run_pipeline(Command **stages, int count, int waits) {
    char *first = stages[0]->words[0];
    if (first && !strcmp(first, "read") && stages[0]->redirection_count)
        errx(SYNTAX_ERROR, "read with a redirection is more than this shell can do");
    int status = count == 1 && waits ? run_built_in(stages[0]->words) : -1;
    if (status > 0 || (!status && !stages[0]->redirection_count))
        return status;
    if (!status)
        stages[0]->words[0] = NULL; /* only its redirections are left to do */
    pid_t pids[MOST_STAGES];
    int input = STDIN_FILENO;
    for (int i = 0; i < count; i++)
        pids[i] = start(stages[i], &input, i + 1 == count);
    status = 0;
    for (int i = 0; waits && i < count; i++)
        waitpid(pids[i], &status, 0);
    return WIFSIGNALED(status) ? KILLED + WTERMSIG(status) : WEXITSTATUS(status);
}

static void run_list(const char *text, int is_all) {
    int is_skipped = 0;
    for (next = text; *next;) {
        Command *stages[MOST_STAGES];
        int count = 0;
        do {
            if (count == MOST_STAGES)
                errx(SYNTAX_ERROR, "a pipeline is too long");
            stages[count++] = read_command();
        } while (strncmp(next, "||", 2) != 0 && take("|"));
        int is_in_background = strncmp(next, "&&", 2) != 0 && take("&");
        if (is_all && !*next && count == 1 && !is_skipped && !is_in_background && *stages[0]->words)
            become(stages[0]); /* so that the parent sees it end */
        if (!is_skipped && (count > 1 || stages[0]->word_count || stages[0]->redirection_count))
            last_status = run_pipeline(stages, count, !is_in_background);
        while (count)
            free_command(stages[--count]);
        is_skipped = 0;
        if (take("&&"))
            is_skipped = last_status != 0;
        else if (take("||"))
            is_skipped = last_status == 0;
        else if (!take(";"))
            take("\n");
    }
}

int main(int count, char **words) {
    int has_text = count > 2 && !strcmp(words[1], "-c");
    int first = has_text ? 3 : 1;
    arguments = first < count ? words + first : words;
    argument_count = first < count ? count - first : 1;
    own_pid = getpid();
    if (has_text) {
        run_list(words[2], 1);
        return last_status;
    }
    FILE *script = count > 1 ? fopen(words[1], "re") : fdopen(STDIN_FILENO, "r");
    if (!script)
        err(NOT_FOUND, "cannot open %s", words[1]);
    setvbuf(script, NULL, _IONBF, 0); /* or a child would move its position */
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, script) > 0;)
        run_list(line, 0);
    fclose(script);
    return last_status;
}
