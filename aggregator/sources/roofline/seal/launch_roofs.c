#include "sources/roofline/seal/launch_roofs.h"

#include "model/warnings.h"
#include "sources/roofline/gaps.h"
#include "sources/roofline/roofs/topology.h"
#include "sources/roofline/seal/concurrency.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The threads that had the same CPUs to run on. */
struct claim {
    struct cpu_mask cpus;
    double threads;
};

static const struct schema claim_schema = {.row_size = sizeof(struct claim)};

static const struct counted_process *busiest(const struct counted_process *processes, size_t count)
{
    const struct counted_process *most = NULL;
    for (const struct counted_process *p = processes; p < END_OF(processes, count); p++)
        if (p->is_read && (!most || p->busy_s > most->busy_s))
            most = p;
    return most;
}

static int compare_claims(const void *first, const void *second)
{
    const struct claim *a = first, *b = second;
    int order = COMPARE(a->cpus.count, b->cpus.count);
    return order ? order : memcmp(a->cpus.bits, b->cpus.bits, sizeof a->cpus.bits);
}

static bool fold_claim(void *kept, const void *next)
{
    bool is_same = compare_claims(kept, next) == 0;
    if (is_same)
        ((struct claim *)kept)->threads += ((const struct claim *)next)->threads;
    return is_same;
}

/* Returns how many threads there were. */
static double choose_cpus(const struct roster_entry *entries,
                          const struct counted_process *processes, size_t count,
                          struct cpu_mask *chosen)
{
    struct table claims = {&claim_schema};
    for (size_t first = 0, past = 0; first < count; first = past) {
        while (past < count && entries[past].rank == entries[first].rank)
            past++;
        const struct counted_process *main = busiest(processes + first, past - first);
        if (main)
            table_append(&claims, &(struct claim){main->cpus, processes_threads(processes + first,
                                                                                past - first)});
    }
    table_fold(&claims, compare_claims, fold_claim);
    double threads = 0;
    FOR_EACH_ROW (const struct claim, claim, &claims) {
        topology_choose(&claim->cpus, (int64_t)ceil(claim->threads), chosen);
        threads += claim->threads;
    }
    table_clear(&claims);
    return threads;
}

/* A spool's launches are often alike, and the cache may be out of reach. */
static bool find_rates(struct roofs *roofs, const struct cpu_mask *cpus,
                       const struct roof_means *means, struct error *absence)
{
    static struct roofs latest;
    if (latest.cores == roofs->cores) {
        *roofs = latest;
        return true;
    }
    if (roofs_recall(roofs, means->cache))
        return true;
    if (means->excuse)
        error_set(absence, "%s", means->excuse);
    if (means->excuse || roofs_measure(roofs, cpus, means->memory_bytes, absence) < 0)
        return false;
    latest = *roofs;
    if (roofs->rates[ROOF_DRAM] >
        0) /* or else the next job measures again, as it does on failure */
        roofs_remember(roofs, means->cache, &(struct error){{0}});
    return true;
}

void launch_roofs_find(struct launch_roofs *launch, const struct roster_entry *entries,
                       const struct counted_process *processes, size_t count,
                       const struct roof_means *means)
{
    struct cpu_mask cpus = {0};
    double threads = choose_cpus(entries, processes, count, &cpus);
    *launch = (struct launch_roofs){.cores_per_thread = 1};
    if (!cpus.count)
        return;
    launch->cores_per_thread = fmin(1, (double)cpus.count / threads);
    roofs_init(&launch->roofs, cpus.count, NULL, &launch->absence);
    if (!find_rates(&launch->roofs, &cpus, means, &launch->absence))
        *launch->roofs.instructions = '\0'; /* which keeps its rows apart from measured ones */
}

void launch_roofs_add_rank(const struct launch_roofs *launch, double threads, int64_t rank,
                           struct profile *profile)
{
    const struct roofs *roofs = &launch->roofs;
    double cores = threads * launch->cores_per_thread;
    if (!roofs->cores || !(cores > 0))
        return;
    for (int roof = 0; roof < ROOF_COUNT; roof++)
        table_append(roofs_table(profile), &(struct roof_row){roof,
                                                              roofs->cpu,
                                                              roofs->instructions,
                                                              {cores},
                                                              {round(roofs->rates[roof] * cores /
                                                                     (double)roofs->cores)}});
    if (*launch->absence.text)
        profile_warn(profile, rank, &roofline_gaps[GAP_ROOFS_UNMEASURED], launch->absence.text, 1);
}
