#include "util/program_name.h"

#include "util/alloc.h"
#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A program that runs the command or the script among its arguments. */
struct runner {
    const char *name;   /* without a version */
    const char *valued; /* the short options that take the next word */
    const char *code;   /* those that give it code in place of a script */
    bool takes_number;  /* before the command */
};

static const struct runner runners[] = {
    {"env", "uC", ""},         {"time", "fo", ""},  {"timeout", "ks", "", true},
    {"nice", "n", ""},         {"nohup", "", ""},   {"stdbuf", "ioe", ""},
    {"taskset", "", "", true}, {"setsid", "", ""},  {"numactl", "CNimp", ""},
    {"python", "WX", "c"},     {"pypy", "WX", "c"}, {"sh", "o", "c"},
    {"bash", "oO", "c"},       {"dash", "o", "c"},  {"zsh", "o", "c"},
    {"ksh", "o", "c"},         {"csh", "", "c"},    {"tcsh", "", "c"},
    {"perl", "I", "eE"},       {"ruby", "Ir", "e"}, {"Rscript", "", "e"},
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

static const char *after(const char *word)
{
    return word + strlen(word) + 1;
}

/* Returns the word that names what the runner at `word` runs, or NULL. */
static const char *find_operand(const struct runner *runner, const char *word, const char *end)
{
    bool wants_number = runner->takes_number;
    for (word = after(word); word < end; word = after(word)) {
        bool is_short = word[0] == '-' && word[1] && word[1] != '-';
        char last = is_short ? word[strlen(word) - 1] : '-';
        if (strchr(runner->code, last))
            return NULL;
        if (strchr(runner->valued, last) && !word[2] && after(word) < end)
            word = after(word);
        else if (!*word || *word == '-' || word[strcspn(word, "=/")] == '=')
            continue;
        else if (wants_number)
            wants_number = false;
        else
            return word;
    }
    return NULL;
}

char *program_of_words(const char *words, size_t size)
{
    const char *word = words;
    for (const struct runner *runner; (runner = runner_named(basename(word)));) {
        const char *operand = find_operand(runner, word, words + size);
        if (!operand)
            break;
        word = operand;
    }
    return xstrdup(basename(word));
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
