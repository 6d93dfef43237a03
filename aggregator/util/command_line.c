#include "util/command_line.h"

#include "util/program_name.h"
#include "util/secrets.h"

#include <stdlib.h>
#include <string.h>

#define CUT_MARK "..."

/* Part of a secret is not known for one, as in postgres://bob:pw without its @. So the text is cut
 * back to a space. */
static size_t whole_part(const char *words, size_t used)
{
    size_t whole = used;
    while (whole && !strchr(" \t\n", words[whole - 1]))
        whole--;
    return whole ? whole - 1 : used;
}

char *command_line_of_words(const char *words, size_t size, bool keeps_arguments)
{
    size_t used = size;
    while (used && !words[used - 1])
        used--;
    /* One that was cut between two words has a NUL before that which ends the buffer. */
    bool is_cut = used + 2 >= size;
    used = is_cut ? whole_part(words, used) : used;

    struct names list = {0};
    for (size_t at = 0; at < used; at += strlen(list.items[list.count - 1]) + 1)
        names_add(&list, xstrndup(words + at, used - at));
    secrets_mask_words(&list);
    if (!keeps_arguments)
        program_drop_arguments(&list);
    else if (is_cut)
        names_add(&list, xstrdup(CUT_MARK));
    char *line = names_join(&list, " ");
    names_destroy(&list);
    return line;
}

char *command_line_of_argv(char *const *argv, bool keeps_arguments)
{
    char words[COMMAND_BYTES] = "";
    for (size_t used = 0; *argv && used < sizeof words; argv++)
        used += (size_t)snprintf(words + used, sizeof words - used, "%s", *argv) + 1;
    return command_line_of_words(words, sizeof words, keeps_arguments);
}
