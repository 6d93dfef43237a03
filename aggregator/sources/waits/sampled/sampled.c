#include "sources/waits/sampled/sampled.h"

bool sampled_compare(struct conference *conference, struct sampled **outcome)
{
    (void)conference;
    *outcome = NULL;
    return true;
}

bool sampled_find(struct sampled *outcome, const struct profile *rank, struct found *found)
{
    (void)outcome, (void)rank, (void)found;
    return false;
}

void sampled_destroy(struct sampled *outcome)
{
    (void)outcome;
}
