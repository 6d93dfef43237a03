#include "merge/mergers.h"

void mergers_create(struct mergers *mergers, struct profile *step)
{
    mergers->count = 0;
    for (size_t i = 0; i < source_count; i++) {
        const struct merger *calls = SOURCE_HOOK(i, merging, merger);
        if (calls) {
            mergers->each[mergers->count].calls = calls;
            mergers->each[mergers->count++].state = calls->create(step);
        }
    }
}

void mergers_destroy(struct mergers *mergers)
{
    for (size_t i = 0; i < mergers->count; i++)
        mergers->each[i].calls->destroy(mergers->each[i].state);
    mergers->count = 0;
}

void mergers_add(const struct mergers *mergers, struct profile *more)
{
    for (size_t i = 0; i < mergers->count; i++)
        mergers->each[i].calls->add(mergers->each[i].state, more);
}

void mergers_finish(const struct mergers *mergers)
{
    for (size_t i = 0; i < mergers->count; i++)
        mergers->each[i].calls->finish(mergers->each[i].state);
}

void mergers_repoint(const struct mergers *mergers, const struct profile *from,
                     struct profile *rows)
{
    for (size_t i = 0; i < mergers->count; i++)
        mergers->each[i].calls->repoint(mergers->each[i].state, from, rows);
}
