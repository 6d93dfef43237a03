#include "sources/waits/exact/exact.h"

bool exact_compare(struct conference *conference, struct exact **outcome)
{
    (void)conference;
    *outcome = NULL;
    return true;
}

bool exact_find(struct exact *outcome, const struct profile *rank, struct found *found)
{
    (void)outcome, (void)rank, (void)found;
    return false;
}

void exact_destroy(struct exact *outcome)
{
    (void)outcome;
}
