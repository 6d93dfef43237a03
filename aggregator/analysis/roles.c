#include "analysis/roles.h"

#include "journal/call_classes.h"
#include "util/alloc.h"
#include "util/program_name.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of the median rank's time outside MPI: a server does less of its own. */
#define SERVER_SHARE 0.1

/* An I/O server is in files for as long as its workers give it data. */
static double own_work_s(const struct rank_row *rank)
{
    double file_s = fmax(rank->split.s[SPLIT_FILE_IO] - fmax(rank->evidence.mpi_io_s, 0), 0);
    return rank->window_s - rank->mpi_s - file_s - fmax(rank->split.s[SPLIT_CPU_WAIT], 0);
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static double median_work_s(const struct profile *step, const struct roles *roles)
{
    double *times = xcalloc(step->ranks.count, sizeof *times);
    size_t count = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &step->ranks)
        if (is_worker(roles, rank) && isfinite(own_work_s(rank)))
            times[count++] = own_work_s(rank);
    qsort(times, count, sizeof *times, compare_times);
    double median_s = times[count / 2];
    free(times);
    return median_s;
}

static bool has_rank(const struct rank_set *set, int64_t rank)
{
    return bsearch(&rank, set->ranks, set->count, sizeof rank, compare_integers);
}

/* A worker that was dealt no work waits too, but in the exchanges that all workers take part in. A
 * server waits for requests, or in a call of its own. */
static bool wait_like_servers(const struct profile *step, const struct rank_set *idle)
{
    if (idle->count == 1 && idle->ranks[0] == 0)
        return true;
    const struct merged_row *longest = NULL;
    FOR_EACH_ROW (const struct merged_row, call, &step->calls)
        if (call->key.kind == KIND_MPI && has_rank(idle, call->time.max_rank) &&
            call_meaning(call->key.name).class != CALL_INIT &&
            (!longest || call->time.max > longest->time.max))
            longest = call;
    if (!longest)
        return false;
    struct call_meaning meaning = call_meaning(longest->key.name);
    bool is_their_own = longest->ranks > 0 && longest->ranks <= (int64_t)idle->count;
    bool takes_requests =
        meaning.class == CALL_RECEIVE || meaning.class == CALL_PROBE || meaning.class == CALL_POLL;
    return is_their_own || takes_requests ||
           (idle->count == 1 && meaning.family != FAMILY_MESSAGES);
}

static void find_servers(const struct profile *step, struct roles *roles)
{
    if (!step_digest(step)->uses_mpi || !roles->workers)
        return;
    double little_s = SERVER_SHARE * median_work_s(step, roles);
    struct rank_set idle = {0};
    FOR_EACH_ROW (const struct rank_row, rank, &step->ranks)
        if (is_worker(roles, rank) && little_s > 0 && own_work_s(rank) < little_s)
            rank_set_add(&idle, rank->rank);
    if (!idle.count || 2 * (double)idle.count >= roles->workers ||
        !wait_like_servers(step, &idle)) {
        free(idle.ranks);
        return;
    }
    roles->servers = idle;
    roles->workers -= (double)idle.count;
    for (size_t i = 0; i < step->ranks.count; i++)
        if (has_rank(&idle, roles->ranks[i].rank))
            roles->of_rank[i].role = ROLE_SERVER;
}

/* Takes over `name`. */
static size_t program_named(struct names *programs, char *name)
{
    for (size_t i = 0; i < programs->count; i++) {
        if (strcmp(programs->items[i], name) == 0) {
            free(name);
            return i;
        }
    }
    names_add(programs, name);
    return programs->count - 1;
}

static void find_programs(const struct profile *step, struct roles *roles)
{
    const char *command = NULL;
    size_t program = 0;
    for (size_t i = 0; i < step->ranks.count && roles->programs.count <= MOST_PROGRAMS; i++) {
        const struct rank_row *rank = &roles->ranks[i];
        if (!is_worker(roles, rank))
            continue;
        if (!command || strcmp(command, rank->command) != 0)
            program = program_named(&roles->programs, program_of_line(rank->command, NULL));
        command = rank->command;
        roles->of_rank[i].program = program;
    }
    if (roles->programs.count && roles->programs.count <= MOST_PROGRAMS)
        return;
    names_destroy(&roles->programs);
    roles->programs = (struct names){0};
    names_add(&roles->programs, xstrdup(step_digest(step)->executable));
    for (size_t i = 0; i < step->ranks.count; i++)
        roles->of_rank[i].program = 0;
}

void roles_create(const struct profile *step, struct roles *roles)
{
    *roles = (struct roles){step->ranks.rows, xcalloc(step->ranks.count, sizeof *roles->of_rank)};
    for (size_t i = 0; i < step->ranks.count; i++) {
        const struct rank_row *rank = &roles->ranks[i];
        if (rank->instrumented && (rank->uses_mpi || !step_digest(step)->uses_mpi)) {
            roles->of_rank[i].role = ROLE_WORKER;
            roles->workers++;
        }
    }
    find_servers(step, roles);
    find_programs(step, roles);
}

void roles_destroy(struct roles *roles)
{
    free(roles->of_rank);
    free(roles->servers.ranks);
    names_destroy(&roles->programs);
}
