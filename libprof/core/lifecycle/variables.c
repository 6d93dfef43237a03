#include "core/lifecycle/variables.h"

#include <limits.h>
#include <stdbool.h>
#include <string.h>

#define SEPARATORS ": "

const char *entry_value(const char *entry, const char *name)
{
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
}

const char *variable_in(char *const *environment, const char *name)
{
    for (; environment && *environment; environment++) {
        const char *value = **environment == *name ? entry_value(*environment, name) : NULL;
        if (value)
            return value;
    }
    return NULL;
}

static bool has_ending(const char *item, size_t length, const char *ending)
{
    size_t size = strlen(ending);
    return length >= size && length < PATH_MAX && memcmp(item + length - size, ending, size) == 0;
}

size_t list_find(const char **list, const char *ending)
{
    for (size_t length; *list && **list; *list += length) {
        *list += strspn(*list, SEPARATORS);
        length = strcspn(*list, SEPARATORS);
        if (has_ending(*list, length, ending))
            return length;
    }
    return 0;
}

char *list_copy_without(char *copy, const char *list, const char *ending)
{
    char *end = copy;
    for (size_t length; *list; list += length) {
        size_t lead = strspn(list, SEPARATORS), item = strcspn(list + lead, SEPARATORS);
        length = lead + item;
        if (!has_ending(list + lead, item, ending))
            end = end == copy ? mempcpy(end, list + lead, item) : mempcpy(end, list, length);
    }
    *end = '\0';
    return end;
}
