/* Built into the command, not the library: the names in calls.def, and what each call means. */
#include "journal/call_classes.h"
#include "journal/filters.h"
#include "mpi/call.h"

#include <stdlib.h>
#include <string.h>

const char *const recorded_mpi_calls[] = {
#define NAMED_CALL(call, ...) #call,
#include "mpi/calls.def"
#undef NAMED_CALL
    NULL};

/* Sorted by name on first use. */
static struct mpi_call calls[] = {
#define NAMED_CALL(call, arguments, handler, ...) {.name = #call, __VA_ARGS__},
#include "mpi/calls.def" /* NOLINT(readability-duplicate-include) */
#undef NAMED_CALL
};

/* A call begins with its name. */
static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

struct call_meaning call_meaning(const char *name)
{
    static bool is_sorted;
    size_t count = sizeof calls / sizeof *calls;
    if (!is_sorted)
        qsort(calls, count, sizeof *calls, compare_names);
    is_sorted = true;
    const struct mpi_call *call = bsearch(name, calls, count, sizeof *calls, compare_names);
    if (!call)
        return (struct call_meaning){0};
    return (struct call_meaning){
        .class = call->class,
        .family = call->class & FAMILY_BITS,
        .form = call->persistent ? FORM_PERSISTENT
                : call->request  ? FORM_NONBLOCKING
                                 : FORM_BLOCKING,
        .takes_many_requests = call->count != 0,
    };
}

static size_t plain_length(const char *name)
{
    size_t length = strlen(name);
    return length > 2 && strcmp(name + length - 2, "_c") == 0 ? length - 2 : length;
}

bool calls_are_same(const char *name, const char *other)
{
    return plain_length(name) == plain_length(other) && !strncmp(name, other, plain_length(name));
}
