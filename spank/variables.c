#include "variables.h"

#include "journal/environment.h"
#include "protocol.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS ": "

/* Returns `list` without the items that have this ending, and otherwise as it was. */
static char *without(const char *list, const char *ending)
{
    char *kept = calloc(strlen(list) + 1, 1), *end = kept;
    for (size_t length, size = strlen(ending); kept && *list; list += length) {
        size_t lead = strspn(list, SEPARATORS), item = strcspn(list + lead, SEPARATORS);
        length = lead + item;
        if (item < size || memcmp(list + length - size, ending, size) != 0)
            end = end == kept ? mempcpy(end, list + lead, item) : mempcpy(end, list, length);
    }
    return kept;
}

static char *with(const char *list, const char *item)
{
    char *longer = NULL;
    return asprintf(&longer, "%s%s%s", list, *list ? ":" : "", item) < 0 ? NULL : longer;
}

static const char *get_own(void *context, const char *name)
{
    (void)context;
    return getenv(name);
}

static void set_own(void *context, const char *name, const char *value)
{
    (void)context;
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

const struct variables own_variables = {get_own, set_own};

void variables_change(const struct variables *variables, const char *change)
{
    char *name = strndup(change, strcspn(change, "+-?="));
    if (!name)
        return;
    const char *operation = change + strlen(name), *value = strchr(operation, '=');
    if (!value || value == operation) {
        variables->set(variables->context, name, value ? value + 1 : NULL);
    } else if (*operation == '?') {
        const char *old = variables->get(variables->context, name);
        if (!old || !*old || strcmp(old, "none") == 0)
            variables->set(variables->context, name, value + 1);
    } else {
        const char *old = variables->get(variables->context, name);
        char *list = (*operation == '+' ? with : without)(old ? old : "", value + 1);
        if (list)
            variables->set(variables->context, name, *list ? list : NULL);
        free(list);
    }
    free(name);
}

void variables_unload(const struct variables *variables)
{
    static const char *const changes[] = {UNLOADING_CHANGES};
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++)
        variables_change(variables, changes[i]);
}
