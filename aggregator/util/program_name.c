#include "util/program_name.h"

#include "util/alloc.h"
#include "util/secrets.h"
#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A program that runs the command or the script among its arguments. */
struct runner {
    const char *name;   /* without a version */
    const char *valued; /* the short options that take the next word */
    const char *code;   /* those that give it code in place of a script; "" if it runs commands */
    bool takes_number;  /* before the command */
};

static const struct runner runners[] = {
    {"env", "uC", ""},         {"time", "fo", ""},  {"timeout", "ks", "", true},
    {"nice", "n", ""},         {"nohup", "", ""},   {"stdbuf", "ioe", ""},
    {"taskset", "", "", true}, {"setsid", "", ""},  {"numactl", "CNimp", ""},
    {"python", "WX", "c"},     {"pypy", "WX", "c"}, {"sh", "o", "cs"},
    {"bash", "oO", "cs"},      {"dash", "o", "cs"}, {"zsh", "o", "cs"},
    {"ksh", "o", "cs"},        {"csh", "", "cs"},   {"tcsh", "", "cs"},
    {"perl", "IM", "eE"},      {"ruby", "Ir", "e"}, {"Rscript", "", "e"},
    {"julia", "JLpt", "eE"},   {"mpi4py", "", "c"},
};

static const struct runner *runner_named(const char *name)
{
    size_t length = strlen(name);
    while (length && (isdigit((unsigned char)name[length - 1]) || name[length - 1] == '.'))
        length--;
    for (const struct runner *runner = runners; runner < runners + LENGTH_OF(runners); runner++)
        if (strncmp(runner->name, name, length) == 0 && !runner->name[length])
            return runner;
    return NULL;
}

/* Whether the script comes from this option or from the input, so that all after it is arguments.
 */
static bool gives_code(const struct runner *runner, const char *word)
{
    if (!*runner->code || word[0] != '-' || word[1] == '-')
        return false;
    size_t flags = strcspn(word + 1, runner->valued);
    return !word[1] || (word[1] != 'm' && strcspn(word + 1, runner->code) < flags);
}

/* Returns the index of the word that names what the word at `at` runs, or 0. */
static size_t find_operand(const struct names *words, size_t at)
{
    const struct runner *runner = runner_named(basename(words->items[at]));
    bool wants_number = runner && runner->takes_number;
    while (runner && ++at < words->count && !gives_code(runner, words->items[at])) {
        const char *word = words->items[at];
        if (word[0] == '-' && word[1] && !word[2] && strchr(runner->valued, word[1]))
            at++;
        else if (strcmp(word, "-S") == 0 && !*runner->code) /* env's: a command in one word */
            break;
        else if (!*word || *word == '-' || word[strcspn(word, "=/")] == '=')
            continue;
        else if (wants_number)
            wants_number = false;
        else
            return at;
    }
    return 0;
}

void program_drop_arguments(struct names *words)
{
    struct names kept = {0};
    for (size_t at = 0, next; at < words->count; at = next ? next : words->count) {
        next = find_operand(words, at);
        if (!next || *runner_named(basename(words->items[at]))->code)
            names_add(&kept, xstrdup(words->items[at]));
    }
    names_destroy(words);
    *words = kept;
}

char *program_of_words(const char *words, size_t size)
{
    struct names list = {0};
    for (const char *word = words; word < words + size; word += strlen(word) + 1)
        if (*word || word == words)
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
