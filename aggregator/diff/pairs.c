#include "diff/pairs.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

static bool same_command(const struct profile *a, const struct profile *b)
{
    return strcmp(profile_launch(a)->command, profile_launch(b)->command) == 0;
}

static bool same_command_and_ranks(const struct profile *a, const struct profile *b)
{
    return profile_launch(a)->ranks == profile_launch(b)->ranks && same_command(a, b);
}

static bool same_executable(const struct profile *a, const struct profile *b)
{
    return strcmp(step_digest(a)->executable, step_digest(b)->executable) == 0;
}

/* The surest first. Steps that are alike by one of these are paired in their order. */
static const struct likeness {
    bool (*holds)(const struct profile *a, const struct profile *b);
    const char *name;
} likenesses[] = {{same_command_and_ranks, "command"},
                  {same_command, "command"},
                  {same_executable, "executable"}};

static void take_partner(struct step_pair *pair, const struct job *b, bool *is_taken,
                         const struct likeness *likeness)
{
    for (size_t i = 0; i < b->step_count && !pair->steps[SIDE_B]; i++) {
        if (is_taken[i] || !likeness->holds(pair->steps[SIDE_A], &b->steps[i]))
            continue;
        is_taken[i] = true;
        pair->steps[SIDE_B] = &b->steps[i];
        pair->paired_by = likeness->name;
    }
}

struct step_pair *pair_steps(const struct job *a, const struct job *b, size_t *count)
{
    struct step_pair *pairs = xcalloc(a->step_count + b->step_count, sizeof *pairs);
    bool *is_taken = xcalloc(b->step_count, sizeof *is_taken);
    for (size_t i = 0; i < a->step_count; i++)
        pairs[i].steps[SIDE_A] = &a->steps[i];
    for (size_t pass = 0; pass < LENGTH_OF(likenesses); pass++)
        for (size_t i = 0; i < a->step_count; i++)
            take_partner(&pairs[i], b, is_taken, &likenesses[pass]);

    *count = a->step_count;
    for (size_t i = 0; i < b->step_count; i++) {
        if (is_taken[i])
            continue;
        /* In jobs of one shape, this is a program under a new name. */
        if (a->step_count == b->step_count && !pairs[i].steps[SIDE_B])
            pairs[i] = (struct step_pair){{&a->steps[i], &b->steps[i]}, "position"};
        else
            pairs[(*count)++].steps[SIDE_B] = &b->steps[i];
    }
    free(is_taken);
    return pairs;
}
