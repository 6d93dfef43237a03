#include "util/program_name.h"

#include "util/alloc.h"
#include "util/secrets.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

enum runner_kind {
    WRAPPER,          /* runs a command */
    WRAPPER_OF_VALUE, /* the same, after a time or a list of CPUs */
    ENV,              /* the same, after NAME=value */
    INTERPRETER,      /* runs a script */
    PYTHON,           /* the same, or a module after -m */
    SHELL,            /* the same; +e is an option too */
};

/* A program that runs the command or the script among its arguments. Past an option that is not
 * listed, a value cannot be told from a script, so nothing is kept. Options that give code, such as
 * -c, are left out for that reason. */
struct runner {
    const char *name; /* without a version */
    enum runner_kind kind;
    const char *flags, *valued;           /* letters */
    const char *long_flags, *long_valued; /* with a space after each */
};

#define SHELL_FLAGS "aefhilmnuvx"
#define PYTHON_FLAGS "bBdEiIOPqRsSuvx"

static const struct runner runners[] = {
    {"env", ENV, "iv", "uC", "--ignore-environment ", "--unset --chdir "},
    {"time", WRAPPER, "apqv", "fo", "--append --portability --quiet --verbose ",
     "--format --output "},
    {"timeout", WRAPPER_OF_VALUE, "fpv", "ks", "--foreground --preserve-status --verbose ",
     "--kill-after --signal "},
    {"nice", WRAPPER, "0123456789", "n", "", "--adjustment "},
    {"nohup", WRAPPER, "", "", "", ""},
    {"stdbuf", WRAPPER, "", "ioe", "", "--input --output --error "},
    {"taskset", WRAPPER_OF_VALUE, "ac", "", "--all-tasks --cpu-list ", ""},
    {"setsid", WRAPPER, "cfw", "", "--ctty --fork --wait ", ""},
    {"numactl", WRAPPER, "abl", "CNimpP", "--all --balancing --localalloc ",
     "--physcpubind --cpunodebind --interleave --membind --preferred --preferred-many "},
    {"python", PYTHON, PYTHON_FLAGS, "WX", "", ""},
    {"pypy", PYTHON, PYTHON_FLAGS, "WX", "", "--jit "},
    {"mpi4py", PYTHON, "", "", "", ""},
    {"sh", SHELL, SHELL_FLAGS, "o", "", ""},
    {"bash", SHELL, SHELL_FLAGS "BCEPTp", "oO", "--login --noprofile --norc --posix --verbose ",
     "--rcfile --init-file "},
    {"dash", SHELL, SHELL_FLAGS, "o", "", ""},
    {"zsh", SHELL, SHELL_FLAGS, "o", "--login ", ""},
    {"ksh", SHELL, SHELL_FLAGS, "o", "", ""},
    {"csh", SHELL, SHELL_FLAGS, "", "", ""},
    {"tcsh", SHELL, SHELL_FLAGS, "", "", ""},
    {"perl", INTERPRETER, "alnpstTwWX", "IM", "", ""},
    {"ruby", INTERPRETER, "adlnpsvw", "CIr", "--jit --yjit ", ""},
    {"Rscript", INTERPRETER, "", "",
     "--vanilla --verbose --save --no-save --restore --no-restore --no-echo --slave --no-environ "
     "--no-site-file --no-init-file --default-packages ",
     ""},
    {"julia", INTERPRETER, "iq", "CgJLOpt", "--project --quiet ",
     "--threads --gcthreads --procs --machine-file --sysimage --load --cpu-target --startup-file "
     "--check-bounds --color --compiled-modules --depwarn --heap-size-hint "},
};

static const struct runner *runner_named(const char *name)
{
    for (const struct runner *runner = runners; runner < runners + LENGTH_OF(runners); runner++) {
        if (!text_starts_with(name, runner->name))
            continue;
        const char *version = name + strlen(runner->name);
        if (!version[runner->kind >= INTERPRETER ? strspn(version, "0123456789.") : 0])
            return runner;
    }
    return NULL;
}

static bool is_listed(const char *list, const char *option, size_t length)
{
    for (; *list; list = strchr(list, ' ') + 1)
        if (strcspn(list, " ") == length && strncmp(list, option, length) == 0)
            return true;
    return false;
}

/* Returns how many words an option takes up, with its value, or 0 if it is not known. */
static size_t words_of_option(const struct runner *runner, const char *word)
{
    if (word[1] == '-') {
        size_t length = strcspn(word, "=");
        if (is_listed(runner->long_valued, word, length))
            return word[length] ? 1 : 2;
        return is_listed(runner->long_flags, word, length);
    }
    const char *letter = word + 1 + strspn(word + 1, runner->flags);
    if (!*letter)
        return letter > word + 1; /* "-" alone is the input */
    if (!strchr(runner->valued, *letter))
        return 0;
    if (!letter[1])
        return 2;
    return runner->kind != SHELL; /* whose -oe takes the next word, and not "e" */
}

/* Returns what the runner at `*at` runs, and moves `*at` to the word that has it; or NULL. */
static const char *find_operand(const struct runner *runner, const struct names *words, size_t *at)
{
    for (++*at; *at < words->count;) {
        const char *word = words->items[*at];
        if (*word != '-' && !(*word == '+' && runner->kind == SHELL))
            break;
        if (strcmp(word, "--") == 0) {
            ++*at;
            break;
        }
        const char *letter = word + 1 + strspn(word + 1, runner->flags);
        if (runner->kind == PYTHON && *letter == 'm')
            return letter[1] ? letter + 1 : ++*at < words->count ? words->items[*at] : NULL;
        size_t count = words_of_option(runner, word);
        if (!count)
            return NULL;
        *at += count;
    }
    for (*at += runner->kind == WRAPPER_OF_VALUE; *at < words->count; ++*at) {
        const char *word = words->items[*at];
        if (runner->kind != ENV || word[strcspn(word, "=/")] != '=')
            return *word ? word : NULL;
    }
    return NULL;
}

void program_drop_arguments(struct names *words)
{
    struct names kept = {0};
    size_t at = 0;
    for (const char *name = words->count ? words->items[0] : NULL, *next; name; name = next) {
        /* A script may have any name, such as "time". */
        bool is_script = kept.count && strcmp(name, "mpi4py") != 0;
        const struct runner *runner = is_script ? NULL : runner_named(basename(name));
        next = runner ? find_operand(runner, words, &at) : NULL;
        if (!next || runner->kind >= INTERPRETER)
            names_add(&kept, xstrdup(name));
    }
    names_destroy(words);
    *words = kept;
}

char *program_of_words(const char *words, size_t size)
{
    while (size && !words[size - 1])
        size--;
    struct names list = {0};
    for (const char *word = words; word < words + size; word += strlen(word) + 1)
        names_add(&list, xstrdup(word));
    secrets_mask_words(&list);
    program_drop_arguments(&list);
    char *name = xstrdup(list.count ? basename(list.items[list.count - 1]) : "");
    names_destroy(&list);
    return name;
}

char *program_of_line(const char *command, const char *first_word)
{
    char *words = xstrdup(command);
    size_t whole = first_word && text_starts_with(command, first_word) ? strlen(first_word) : 0;
    for (char *space = words + whole; (space = strchr(space, ' '));)
        *space++ = '\0';
    char *name = program_of_words(words, strlen(command) + 1);
    free(words);
    return name;
}
