/* Whether the library may be preloaded into a task, for the plugin and `jobprof run`. */
#ifndef SPANK_LOADABLE_TASK_H
#define SPANK_LOADABLE_TASK_H

#include "journal/absence.h"
#include "journal/filters.h"
#include "journal/loadable.h"

#include <stdio.h>

/* Copies the word at `at` as Slurm reads it in such a file, and returns its end. */
static inline const char *multi_prog_word(const char *at, unsigned task, char word[PATH_MAX])
{
    enum {
        LONGEST_PIECE = 16
    };
    size_t length = 0;
    at += strspn(at, " \t");
    for (bool is_quoted = false; *at && *at != '\n' && length < PATH_MAX - LONGEST_PIECE; at++) {
        if (*at == '\'')
            is_quoted = !is_quoted;
        else if (!is_quoted && strchr(" \t\r", *at))
            break;
        else if (!is_quoted && at[0] == '%' && at[1] == 't')
            length += (size_t)snprintf(word + length, LONGEST_PIECE, "%u", task), at++;
        else
            word[length++] = *(at += !is_quoted && at[0] == '\\' && at[1]);
    }
    word[length] = '\0';
    return at;
}

/* Under `srun --multi-prog`, a step's second word is the text of its file: lines of tasks and a
 * command. Finds the task's program there. */
static inline bool multi_prog_program(const char *text, unsigned task, char program[PATH_MAX])
{
    for (const char *at = text; *at; at += strcspn(at, "\n")) {
        at = multi_prog_word(at + strspn(at, "\n"), task, program);
        bool is_list = *program && !program[strspn(program, "0123456789,-")];
        if (strcmp(program, "*") == 0 || (is_list && ranges_contain(program, task))) {
            multi_prog_word(at, task, program);
            return *program != '\0';
        }
    }
    return false;
}

/* Call it in the task's own process, as the user. `search` is its PATH, or NULL. */
static inline bool loadable_task(int count, char *const *words, unsigned task, const char *search,
                                 const char *spool)
{
    char program[PATH_MAX];
    if (loadable_memory_is_tight()) {
        absence_mark(spool, ABSENCE_MEMORY_LIMIT);
        return false;
    }
    if (count > 1 && multi_prog_program(words[1], task, program) &&
        loadable_program(program, search) == LOADABLE_HARMFUL)
        return false;
    return !count || loadable_program(words[0], search) != LOADABLE_HARMFUL;
}

#endif
