#include "sources/waits/sampled/sampled.h"

#include "sources/waits/causes/causes.h"
#include "sources/waits/sampled/ideal.h"
#include "sources/waits/sampled/weighing.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BYTES_BETWEEN_CHECKS = 4 << 20 /* whether the merge goes on */
};

struct sampled {
    /* Of this process's ranks: a version, its waits and its partners. NULL if there was no room. */
    struct shelf *results;
    struct causes *causes;
    int64_t ideal_ns;
    double shared_variance; /* as errors_agree gives it */
};

/* All that is needed only during the conference. */
struct work {
    struct conference *conference;
    struct sampled *outcome;
    struct step_sample step;
    struct clock_bounds *bounds;
    struct error_sums errors;
    struct ideal *ideal;
    struct bytes notes, block, result; /* used again for each rank */
};

static void shelve(struct profile *rank, const char *path, void *context)
{
    (void)path;
    struct work *work = context;
    if (!wait_sample_table(rank)->count)
        return;
    work->notes.size = 0;
    causes_note(rank, &work->notes);
    held_pack(rank, &work->notes, &work->block);
    shelf_put(work->step.shelf, row_rank(rank->ranks.rows), &work->block);
}

static bool visit_own_ranks(struct work *work,
                            void (*visit)(struct work *, const struct held_rank *))
{
    struct shelf *shelf = work->step.shelf;
    size_t unchecked = 0;
    for (size_t i = 0; i < shelf_count(shelf); i++) {
        size_t size;
        const void *block =
            shelf_is_own(shelf, i) ? shelf_fetch(shelf, shelf_rank(shelf, i), &size) : NULL;
        if (!block)
            continue;
        work->block.size = 0;
        bytes_add(&work->block, block, size);
        struct held_rank rank = held_unpack(work->block.data);
        visit(work, &rank);
        unchecked = unchecked % BYTES_BETWEEN_CHECKS + size;
        if (unchecked >= BYTES_BETWEEN_CHECKS && !work->conference->goes_on(work->conference))
            return false;
    }
    return true;
}

static void survey(struct work *work, const struct held_rank *rank)
{
    lateness_bound_clocks(&work->step, rank, work->bounds);
    instances_count(work->step.instances, rank);
}

static void add_collectives(struct work *work, const struct held_rank *rank)
{
    instances_add(work->step.instances, rank);
}

static void weigh(struct work *work, const struct held_rank *rank)
{
    struct found found;
    found_init(&found);
    weigh_rank(&(struct weighing){&work->step, &work->errors, causes_add, work->outcome->causes},
               rank, &found);
    ideal_add(work->ideal, rank, &found);
    work->result.size = 0;
    bytes_add(&work->result, &rank->header->version, sizeof rank->header->version);
    table_pack(&found.waits, &work->result);
    table_pack(&found.partners, &work->result);
    shelf_put(work->outcome->results, rank->header->rank, &work->result);
    found_destroy(&found);
}

static bool align_clocks(struct work *work)
{
    work->bounds = clock_bounds_create();
    if (visit_own_ranks(work, survey))
        work->step.clocks = clocks_agree(work->conference->crew, work->bounds);
    clock_bounds_destroy(work->bounds);
    return work->step.clocks;
}

static bool estimate(struct work *work)
{
    const struct crew *crew = work->conference->crew;
    struct sampled *outcome = work->outcome;
    size_t ranks = shelf_count(work->step.shelf);
    outcome->results = shelf_create(SHELF_BYTES_IN_MEMORY);
    outcome->causes = causes_create(shelf_rank(work->step.shelf, ranks - 1) + 1);
    work->step.instances = instances_create();
    work->ideal = ideal_create(ranks);
    if (!align_clocks(work) || !instances_settle(work->step.instances, crew, work->step.clocks) ||
        !visit_own_ranks(work, add_collectives) || !instances_agree(work->step.instances, crew) ||
        !visit_own_ranks(work, weigh) ||
        !errors_agree(&work->errors, crew, &outcome->shared_variance) ||
        !ideal_agree(work->ideal, crew) || !causes_agree(crew, outcome->causes))
        return false;
    outcome->ideal_ns = ideal_ns(work->ideal, causes_transfer_share(outcome->causes));
    shelf_close(outcome->results);
    return true;
}

bool sampled_compare(struct conference *conference, struct sampled **outcome)
{
    static const char *const tables[] = {"wait_sample",  "sampled_exchanges", "sampled_channels",
                                         "sampled_uses", CAUSES_TABLES,       NULL};
    struct work work = {conference,
                        .step.shelf = shelf_create_shared(SHELF_BYTES_IN_MEMORY, conference)};
    bool went_well = conference->read(conference, tables, shelve, &work) &&
                     shelf_share(work.step.shelf, conference);
    bool lacks_room = shelf_lacks_room(work.step.shelf);
    if (went_well && (lacks_room || shelf_count(work.step.shelf))) {
        work.outcome = xcalloc(1, sizeof *work.outcome);
        went_well = lacks_room || estimate(&work);
    }
    *outcome = work.outcome;
    shelf_destroy(work.step.shelf);
    instances_destroy(work.step.instances);
    clocks_destroy(work.step.clocks);
    ideal_destroy(work.ideal);
    bytes_clear(&work.notes);
    bytes_clear(&work.block);
    bytes_clear(&work.result);
    return went_well;
}

bool sampled_lacks_room(const struct sampled *outcome)
{
    return outcome && !outcome->results;
}

bool sampled_find(struct sampled *outcome, const struct profile *rank, struct found *found)
{
    if (sampled_lacks_room(outcome))
        return false;
    size_t size;
    const char *result = shelf_fetch(outcome->results, row_rank(rank->ranks.rows), &size);
    uint64_t version = held_version(rank);
    if (!result || memcmp(result, &version, sizeof version) != 0)
        return false;
    table_unpack(table_unpack(result + sizeof version, &found->waits), &found->partners);
    double own = sqrt(1 - outcome->shared_variance), shared = sqrt(outcome->shared_variance);
    FOR_EACH_ROW (struct found_wait, wait, &found->waits) {
        wait->shared_error_ns = (int64_t)(shared * (double)wait->own_error_ns);
        wait->own_error_ns = (int64_t)(own * (double)wait->own_error_ns);
    }
    found->method = WAITS_SAMPLED;
    found->ideal_ns = outcome->ideal_ns;
    causes_find(outcome->causes, rank, found);
    return true;
}

void sampled_destroy(struct sampled *outcome)
{
    if (!outcome)
        return;
    shelf_destroy(outcome->results);
    causes_destroy(outcome->causes);
    free(outcome);
}
