#include "top/steps.h"

#include "analysis/time_split.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Ranks are told apart by how many of these they lie from the median. */
#define SHARE_STEP 0.3
#define MEMORY_STEP 1.0 /* as a power of two */
#define CORES_STEP 1.0

enum {
    MEASURES = 8
};

/* Busy ranks are somewhere else at each glance, so a place counts only after some time there. */
struct member {
    const struct glanced_rank *rank;
    const struct activity *activity;
    bool is_awaited, is_settled;
    int steps[MEASURES];
};

static int compare_splits(const void *first, const void *second)
{
    const struct glanced_split *a = first, *b = second;
    int order = strcmp(a->launch, b->launch);
    return order ? order : COMPARE(a->rank, b->rank);
}

static struct time_split split_from(const int64_t *milliseconds)
{
    struct time_split split = split_unknown();
    for (int part = 0; milliseconds && part < SPLIT_PARTS; part++)
        if (milliseconds[part] >= 0)
            split.s[part] = (double)milliseconds[part] / 1e3;
    return split;
}

static struct activity activity_of(const struct glanced_rank *rank, const struct table *splits)
{
    double recent_ms = rank->recent_ms > 0 ? (double)rank->recent_ms : NAN;
    double mpi = rank->mpi_ms < 0 ? NAN : (double)rank->mpi_ms / recent_ms;
    double gpu = rank->gpu_ms < 0 ? NAN : (double)rank->gpu_ms / recent_ms;
    mpi = mpi > 1 ? 1 : mpi;
    gpu = gpu > 1 - mpi ? 1 - mpi : gpu;
    struct glanced_split key = {rank->launch, rank->waiter.rank};
    const struct glanced_split *split =
        splits->count ? bsearch(&key, splits->rows, splits->count, sizeof key, compare_splits)
                      : NULL;
    return (struct activity){split_from(split ? split->recent_ms : NULL),
                             split_from(split ? split->so_far_ms : NULL),
                             1 - mpi - (isnan(gpu) ? 0 : gpu),
                             mpi,
                             gpu,
                             rank->cpu_ms < 0 ? NAN : (double)rank->cpu_ms / recent_ms};
}

static double measure_of(const struct live_step *step, size_t index, int measure)
{
    const struct activity *activity = &step->activities[index];
    const double *recent_s = activity->recent.s;
    double step_s = SHARE_STEP * split_total_s(&activity->recent);
    const double values[MEASURES] = {activity->mpi / SHARE_STEP,
                                     activity->gpu / SHARE_STEP,
                                     log2(fmax((double)step->ranks[index].resident_bytes, 1)) /
                                         MEMORY_STEP,
                                     log2(0.25 + activity->cores) / CORES_STEP / 1.5,
                                     recent_s[SPLIT_KERNEL] / step_s,
                                     recent_s[SPLIT_FILE_IO] / step_s,
                                     recent_s[SPLIT_CPU_WAIT] / step_s,
                                     recent_s[SPLIT_BLOCKED] / step_s};
    return isfinite(values[measure]) ? values[measure] : 0;
}

static int compare_reals(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static void place_members(const struct live_step *step, struct member *members)
{
    double *values = xcalloc(step->rank_count, sizeof *values);
    for (int measure = 0; measure < MEASURES; measure++) {
        for (size_t i = 0; i < step->rank_count; i++)
            values[i] = measure_of(step, i, measure);
        qsort(values, step->rank_count, sizeof *values, compare_reals);
        for (size_t i = 0; i < step->rank_count; i++)
            members[i].steps[measure] =
                (int)lround(measure_of(step, i, measure) - values[step->rank_count / 2]);
    }
    const struct rank_set *awaited = &step->hang.awaited;
    for (size_t i = 0; i < step->rank_count; i++) {
        const struct glanced_rank *rank = members[i].rank = &step->ranks[i];
        members[i].activity = &step->activities[i];
        members[i].is_settled = (*rank->waiter.call || waiter_is_in_file(&rank->waiter)) &&
                                (double)rank->waiter.inside_ms >= LEAST_WAIT_S * 1e3;
        members[i].is_awaited =
            awaited->count && bsearch(&rank->waiter.rank, awaited->ranks, awaited->count,
                                      sizeof *awaited->ranks, compare_integers);
    }
    free(values);
}

static int compare_places(const struct glanced_rank *a, const struct glanced_rank *b)
{
    int order = strcmp(a->waiter.place, b->waiter.place);
    return order ? order : strcmp(a->path, b->path);
}

static int compare_groups_of(const struct member *a, const struct member *b)
{
    int order = COMPARE(a->is_awaited, b->is_awaited);
    order = order ? order : strcmp(a->rank->waiter.ended, b->rank->waiter.ended);
    order = order ? order : COMPARE(a->is_settled, b->is_settled);
    order = order || !a->is_settled ? order : compare_places(a->rank, b->rank);
    return order || *a->rank->waiter.ended ? order : memcmp(a->steps, b->steps, sizeof a->steps);
}

static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    int order = compare_groups_of(a, b);
    order = order ? order : compare_places(a->rank, b->rank);
    order = order ? order : COMPARE(b->rank->waiter.inside_ms, a->rank->waiter.inside_ms);
    return order ? order : COMPARE(a->rank, b->rank);
}

static void add_to_mean(struct activity *mean, const struct activity *one, double count)
{
    split_add(&mean->recent, &one->recent, 1 / count);
    split_add(&mean->so_far, &one->so_far, 1 / count);
    mean->outside += one->outside / count;
    mean->mpi += one->mpi / count;
    mean->gpu += one->gpu / count;
    mean->cores += one->cores / count;
}

static struct rank_group group_of(const struct member *members, size_t count)
{
    struct rank_group group = {{xcalloc(count, sizeof(int64_t)), count},
                               .activity = {split_unknown(), split_unknown()},
                               .most_resident_bytes = NOT_KNOWN,
                               .is_awaited = members->is_awaited};
    for (size_t i = 0, run = 0; i < count; i++) {
        const struct glanced_rank *rank = members[i].rank;
        group.ranks.ranks[i] = rank->waiter.rank;
        add_to_mean(&group.activity, members[i].activity, (double)count);
        if (rank->resident_bytes > group.most_resident_bytes)
            group.most_resident_bytes = rank->resident_bytes;
        run = compare_places(rank, members[run].rank) == 0 ? run : i;
        if (i + 1 - run > group.in_place) {
            group.in_place = i + 1 - run;
            group.example = members[run].rank;
        }
    }
    for (int measure = 0; measure < MEASURES; measure++)
        group.oddness += abs(members->steps[measure]);
    qsort(group.ranks.ranks, count, sizeof(int64_t), compare_integers);
    return group;
}

static int compare_groups(const void *first, const void *second)
{
    const struct rank_group *a = first, *b = second;
    int order = COMPARE(b->is_awaited, a->is_awaited);
    order = order ? order : COMPARE(a->ranks.count, b->ranks.count);
    order = order ? order : COMPARE(b->oddness, a->oddness);
    return order ? order : COMPARE(a->ranks.ranks[0], b->ranks.ranks[0]);
}

static void find_groups(struct live_step *step)
{
    struct member *members = xcalloc(step->rank_count, sizeof *members);
    place_members(step, members);
    qsort(members, step->rank_count, sizeof *members, compare_members);
    step->groups = xcalloc(step->rank_count, sizeof *step->groups);
    for (size_t first = 0, past = 0; first < step->rank_count; first = past) {
        while (past < step->rank_count && compare_groups_of(&members[first], &members[past]) == 0)
            past++;
        step->groups[step->group_count++] = group_of(members + first, past - first);
    }
    qsort(step->groups, step->group_count, sizeof *step->groups, compare_groups);
    free(members);
}

/* MPI is up, so every rank has started. One that its node no longer has must have ended. */
static void add_ended_ranks(const struct live_step *step, struct table *waiters,
                            struct table *communicators)
{
    struct communicator_row world = {0};
    FOR_EACH_ROW (const struct communicator_row, row, communicators)
        if (strcmp(row->name, "MPI_COMM_WORLD") == 0)
            world = (struct communicator_row){0, row->id, "MPI_COMM_WORLD", row->size};
    for (size_t at = 0; world.rank < world.size && world.size == step->step->ranks; world.rank++) {
        if (at < step->rank_count && step->ranks[at].waiter.rank == world.rank) {
            at++;
            continue;
        }
        table_append(waiters,
                     &(struct waiter){world.rank, RANK_ENDED, "its node has no rank left", "", ""});
        table_append(communicators, &world);
    }
    table_sort(waiters, compare_integers);
}

static void find_hang(struct live_step *step, const struct glance *glance)
{
    static const struct schema waiter_schema = {.row_size = sizeof(struct waiter)};
    struct table communicators = {&communicator_schema}, waiters = {&waiter_schema};
    FOR_EACH_ROW (const struct glanced_communicator, row, &glance->communicators)
        if (strcmp(row->launch, step->step->launch) == 0)
            table_append(&communicators, &row->row);
    for (size_t i = 0; i < step->rank_count; i++)
        table_append(&waiters, &step->ranks[i].waiter);
    if (glance->has_every_node)
        add_ended_ranks(step, &waiters, &communicators);
    hang_find(waiters.rows, waiters.count, step->step->ranks, &communicators, &step->hang);
    table_clear(&waiters);
    table_clear(&communicators);
}

static void count_nodes(struct live_step *step)
{
    struct names nodes = {xcalloc(step->rank_count, sizeof(char *)), step->rank_count};
    for (size_t i = 0; i < step->rank_count; i++) {
        nodes.items[i] = (char *)step->ranks[i].node;
        step->elapsed_s = fmax(step->elapsed_s, (double)step->ranks[i].elapsed_ms / 1e3);
    }
    names_sort(&nodes);
    for (size_t i = 0; i < nodes.count; i++)
        step->node_count += !i || strcmp(nodes.items[i], nodes.items[i - 1]) != 0;
    free(nodes.items);
}

static int compare_ranks(const void *first, const void *second)
{
    const struct glanced_rank *a = first, *b = second;
    int order = strcmp(a->launch, b->launch);
    return order ? order : COMPARE(a->waiter.rank, b->waiter.rank);
}

static bool is_same_rank(void *kept, const void *next)
{
    return compare_ranks(kept, next) == 0;
}

static int compare_launches(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool is_same_launch(void *kept, const void *next)
{
    return compare_launches(kept, next) == 0;
}

static int compare_starts(const void *first, const void *second)
{
    const struct glanced_step *a = ((const struct live_step *)first)->step,
                              *b = ((const struct live_step *)second)->step;
    int order = COMPARE(a->start_unix_s, b->start_unix_s);
    return order ? order : strverscmp(a->step, b->step);
}

void live_steps_create(struct glance *glance, struct live_steps *steps)
{
    table_fold(&glance->steps, compare_launches, is_same_launch);
    table_fold(&glance->ranks, compare_ranks, is_same_rank);
    table_sort(&glance->splits, compare_splits);
    *steps = (struct live_steps){xcalloc(glance->steps.count, sizeof *steps->all)};
    const struct glanced_rank *ranks = glance->ranks.rows;
    size_t at = 0;
    FOR_EACH_ROW (const struct glanced_step, row, &glance->steps) {
        while (at < glance->ranks.count && compare_launches(&ranks[at], row) < 0)
            at++;
        size_t first = at;
        while (at < glance->ranks.count && compare_launches(&ranks[at], row) == 0)
            at++;
        if (at == first)
            continue;
        struct live_step *step = &steps->all[steps->count++];
        *step = (struct live_step){row, ranks + first,
                                   xcalloc(at - first, sizeof *step->activities), at - first};
        for (size_t i = 0; i < step->rank_count; i++)
            step->activities[i] = activity_of(&step->ranks[i], &glance->splits);
        count_nodes(step);
        find_hang(step, glance);
        find_groups(step);
    }
    qsort(steps->all, steps->count, sizeof *steps->all, compare_starts);
}

void live_steps_destroy(struct live_steps *steps)
{
    for (struct live_step *step = steps->all; step < END_OF(steps->all, steps->count); step++) {
        for (size_t i = 0; i < step->group_count; i++)
            free(step->groups[i].ranks.ranks);
        free(step->groups);
        free(step->activities);
        hang_destroy(&step->hang);
    }
    free(steps->all);
}
