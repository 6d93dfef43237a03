/* The rules on what was allocated: ranks pinned together, idle cores, and memory. */
#include "findings/rules.h"

#include "util/cpu_list.h"
#include "util/text.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_IDLE_SHARE 0.4
/* In cores: what a rank's helper threads may use without its counting as one more. */
#define HELPER_LOAD 0.1
/* Of a run. Any less work than this says little about how many threads it had. */
#define LEAST_ACTIVE_SHARE 0.1

/* Shares of the memory limit. Ranks that held more, and lived, must have shared pages. */
#define NEAR_LIMIT 0.9
#define BEYOND_BELIEF 1.25
#define LEAST_RISK 0.1

static double cpu_time_s(const struct rank_row *rank)
{
    return rank->user_cpu_s + rank->system_cpu_s;
}

/* Ranks of one node that are bound to the same CPUs. */
struct crowd {
    const struct node_usage *node;
    size_t first, count;
    int64_t cpus, free_cpus;
    double lost_s;
};

static int64_t free_cpus_of(const struct node_usage *node)
{
    const struct allocation *allocation = &node->allocation;
    int64_t bound = node_bound_cpus(node), room = allocation->usable_cpus;
    if (allocation->cpus > 0 && allocation->cpus < room)
        room = allocation->cpus;
    return bound && room > bound ? room - bound : 0;
}

/* Returns the crowd that would gain most from the node's free CPUs. */
static struct crowd worst_crowd(const struct node_usage *node)
{
    struct crowd worst = {0}, crowd = {node, .free_cpus = free_cpus_of(node)};
    for (; crowd.free_cpus && crowd.first < node->count; crowd.first += crowd.count) {
        const struct rank_row *const *ranks = node->ranks + crowd.first;
        double cpu_s = 0;
        for (crowd.count = 0; crowd.first + crowd.count < node->count &&
                              strcmp(ranks[crowd.count]->cpus, ranks[0]->cpus) == 0;
             crowd.count++)
            cpu_s += fmax(cpu_time_s(ranks[crowd.count]), 0);
        crowd.cpus = crowd.count > 1 ? cpu_list_count(ranks[0]->cpus) : 0;
        if (!crowd.cpus)
            continue;
        /* Any more was spent by threads that are bound elsewhere. */
        cpu_s = fmin(cpu_s, (double)crowd.cpus * ranks[0]->elapsed_s);
        double spread_over = fmin((double)crowd.count, (double)(crowd.cpus + crowd.free_cpus));
        crowd.lost_s = cpu_s / (double)crowd.cpus - cpu_s / spread_over;
        if (crowd.lost_s > worst.lost_s)
            worst = crowd;
    }
    return worst;
}

static void find_pinned_ranks(struct survey *s, struct finding_row *finding)
{
    struct crowd worst = {0};
    int64_t nodes = 0;
    for (size_t i = 0; i < s->nodes->count; i++) {
        struct crowd crowd = worst_crowd(&s->nodes->all[i]);
        nodes += crowd.count > 0;
        if (crowd.lost_s > worst.lost_s)
            worst = crowd;
    }
    if (!worst.node)
        return;
    const struct rank_row *const *ranks = worst.node->ranks + worst.first;
    struct rank_set set = {0};
    for (size_t i = 0; i < worst.count; i++)
        rank_set_add(&set, ranks[i]->rank);
    finding->stake_s = worst.lost_s;
    finding->title =
        say(s, "%s ranks are pinned to %s, and take turns", COUNT(worst.count),
            worst.cpus == 1 ? "one CPU" : say(s, "the same %s CPUs", COUNT(worst.cpus)));
    finding->evidence =
        say(s, "On %s, %s may run only on CPU%s %s, while %s other%s no rank.%s",
            say_name(s, worst.node->name), say_ranks(s, &set), plural(worst.cpus),
            say_name(s, ranks[0]->cpus), COUNT(worst.free_cpus),
            worst.free_cpus == 1 ? " has" : "s have",
            nodes > 1 ? say(s, " Ranks share CPUs like this on %s nodes.", COUNT(nodes)) : "");
    finding->next_step = "Give each rank its own core, with srun --cpu-bind=cores or mpirun "
                         "--bind-to core, and take out any taskset or numactl that names the same "
                         "CPUs for all.";
    free(set.ranks);
}

/* How many CPUs the rank's threads want while it is at work. The time that it is blocked or in
 * files has other rules. NaN unless its CPU time is whole. */
static double load_of(const struct rank_row *rank)
{
    double file_s = rank_part_s(rank, SPLIT_FILE_IO);
    double wanted_s = cpu_time_s(rank) + fmax(rank->evidence.all_cpu_wait_s, 0);
    double run_s = rank->elapsed_s - rank_part_s(rank, SPLIT_SUSPENDED);
    double active_s =
        fmax(run_s - file_s - rank_part_s(rank, SPLIT_BLOCKED), LEAST_ACTIVE_SHARE * run_s);
    /* A helper that nobody waited for is missing from the CPU time. */
    if (!rank->complete || wanted_s < rank_part_s(rank, SPLIT_HELPERS) / 2)
        return NAN;
    return (wanted_s - fmin(file_s, rank->system_cpu_s)) / active_s;
}

/* Each rank needs a core even while it waits. */
static double cores_in_use(const struct node_usage *node)
{
    double cores = 0;
    for (size_t i = 0; i < node->count; i++) {
        double load = load_of(node->ranks[i]);
        if (!isfinite(load))
            return NAN;
        cores += fmax(ceil(load - HELPER_LOAD), 1);
    }
    return fmin(cores, (double)node->allocation.cores);
}

static const char *idle_cores_advice(struct survey *s, const struct node_usage *node)
{
    int64_t bound = node_bound_cpus(node), each = node->allocation.cores / (int64_t)node->count;
    if (bound && bound < node->allocation.cores && bound < node->allocation.usable_cpus)
        return say(s,
                   "The ranks there are bound to only %s CPU%s. If they have threads, widen that "
                   "with srun --cpus-per-task or mpirun --map-by slot:PE=N; if not, start more "
                   "ranks or ask for fewer cores.",
                   COUNT(bound), plural(bound));
    if (each > 1 && survey_uses_openmp(s))
        return say(s,
                   "Start more threads (export OMP_NUM_THREADS=%lld)%s, or ask for fewer cores "
                   "unless you need their memory.",
                   (long long)each, s->digest->uses_mpi ? " or more ranks" : "");
    if (s->digest->uses_mpi || each <= 1)
        return say(s, "Start more %s, or ask for fewer cores unless you need their memory.",
                   s->digest->uses_mpi ? "ranks" : "tasks");
    return say(
        s,
        "Ask for fewer cores (--cpus-per-task=%.0f) unless you need their memory, or have the "
        "program start %lld workers if it can.",
        ceil(cores_in_use(node) / (double)node->count), (long long)each);
}

/* Tasks that do not communicate wait for nobody, but each keeps its cores until the last has ended.
 */
static bool find_early_ends(struct survey *s, struct finding_row *finding)
{
    double mean_s = 0, shortest_s = INFINITY, caused_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks) {
        if (!rank->complete || rank->allocation.cores <= 0)
            return false;
        mean_s += rank_life_s(rank) / (double)s->step->ranks.count;
        shortest_s = fmin(shortest_s, rank_life_s(rank));
    }
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++)
        caused_s += s->losses.of[kind].caused_s;
    double idle_s = s->recorded_s - mean_s - caused_s;
    if (s->digest->uses_mpi || !(idle_s >= LEAST_IDLE_SHARE * s->recorded_s))
        return false;
    finding->stake_s = idle_s;
    finding->title = "Cores stand idle, because the tasks end at different times";
    finding->evidence =
        say(s,
            "The %s tasks run for %s to %s, with a mean of %s. None waits for "
            "another, but the step holds all their cores until the last has ended.",
            COUNT(s->step->ranks.count), TIME(shortest_s), TIME(s->recorded_s), TIME(mean_s));
    finding->next_step = say(s,
                             "Run them as a job array (sbatch --array=0-%zu), which frees each "
                             "one's cores when it ends.",
                             s->step->ranks.count - 1);
    return true;
}

static void find_idle_cores(struct survey *s, struct finding_row *finding)
{
    /* Cores come with GPUs, wanted or not. */
    if (s->lacks_ranks || s->is_pinned || s->uses_devices || s->ran_launcher ||
        find_early_ends(s, finding))
        return;
    const struct node_usage *worst = NULL;
    double allocated = 0, idle = 0, most_idle = 0;
    for (size_t i = 0; i < s->nodes->count; i++) {
        const struct node_usage *node = &s->nodes->all[i];
        double own_idle = (double)node->allocation.cores - cores_in_use(node);
        if (node->allocation.cores <= 0 || isnan(own_idle))
            return;
        allocated += (double)node->allocation.cores;
        idle += own_idle;
        if (own_idle > most_idle) {
            most_idle = own_idle;
            worst = node;
        }
    }
    if (!worst || idle < LEAST_IDLE_SHARE * allocated)
        return;
    finding->stake_s = s->unbooked_s * idle / allocated;
    finding->title = say(s, "%s of the %s allocated cores %s idle", COUNT(idle), COUNT(allocated),
                         idle == 1 ? "is" : "are");
    finding->evidence =
        say(s, "On %s, the step has %s cores for %s rank%s. Its CPU time would fit on %s.",
            say_name(s, worst->name), COUNT(worst->allocation.cores), COUNT(worst->count),
            plural((int64_t)worst->count), COUNT(cores_in_use(worst)));
    finding->next_step = idle_cores_advice(s, worst);
}

struct memory_use {
    const struct node_usage *node;
    const struct rank_row *largest;
    int64_t bytes;
    double fill;
    bool is_sum, was_killed;
};

static struct memory_use memory_use_of(const struct node_usage *node)
{
    struct memory_use use = {node, node->ranks[0], .is_sum = node->count > 1};
    double limit = (double)node->allocation.memory_bytes;
    for (size_t i = 0; i < node->count; i++) {
        const struct rank_row *rank = node->ranks[i];
        if (rank->peak_memory_bytes > 0)
            use.bytes = add_counts(use.bytes, rank->peak_memory_bytes);
        if (rank->peak_memory_bytes > use.largest->peak_memory_bytes)
            use.largest = rank;
        use.was_killed |= rank->signal == SIGKILL;
    }
    if ((double)use.bytes > BEYOND_BELIEF * limit && !use.was_killed) {
        use.bytes = use.largest->peak_memory_bytes;
        use.is_sum = false;
    }
    use.fill = limit > 0 ? (double)use.bytes / limit : 0;
    return use;
}

static void describe_memory(struct survey *s, const struct memory_use *use,
                            struct finding_row *finding)
{
    const struct allocation *allocation = &use->node->allocation;
    bool is_slurms = strcmp(allocation->memory_source, MEMORY_OF_SLURM) == 0;
    bool is_nodes = strcmp(allocation->memory_source, MEMORY_OF_NODE) == 0;
    const char *node = say_name(s, use->node->name);
    const char *peak = say(s, "Rank %lld peaks at %s", (long long)use->largest->rank,
                           SIZE(use->largest->peak_memory_bytes));
    const char *fill =
        say(s, "%s of the %s that %s", PERCENT(use->fill), SIZE(allocation->memory_bytes),
            is_slurms  ? "Slurm allows"
            : is_nodes ? "the node has"
                       : "the cgroup allows");
    finding->title = use->was_killed ? say(s, "The step probably ran out of memory on %s", node)
                     : use->fill > 1 ? say(s, "Memory is over the limit on %s", node)
                                     : say(s, "Memory is near the limit on %s", node);
    finding->evidence = use->is_sum
                            ? say(s, "The peaks of the %s ranks there add up to %s, %s. %s.",
                                  COUNT(use->node->count), SIZE(use->bytes), fill, peak)
                            : say(s, "%s, %s.", peak, fill);
    finding->next_step =
        is_slurms
            ? say(s, "Ask for more, as with --mem=%.0fM, or spread the ranks over more nodes.",
                  ceil(BEYOND_BELIEF * (double)use->bytes / (1 << 20)))
            : "Spread the ranks over more nodes, or run where there is more memory.";
}

static void find_memory_near_limit(struct survey *s, struct finding_row *finding)
{
    struct memory_use worst = {0};
    for (size_t i = 0; i < s->nodes->count; i++) {
        struct memory_use use = memory_use_of(&s->nodes->all[i]);
        if (use.fill >= NEAR_LIMIT &&
            (use.was_killed != worst.was_killed ? use.was_killed : use.fill > worst.fill))
            worst = use;
    }
    if (!worst.node || (s->run_s < LEAST_JUDGED_S && !worst.was_killed))
        return;
    double nearness = fmin((worst.fill - NEAR_LIMIT) / (1 - NEAR_LIMIT), 1);
    double risk = worst.was_killed ? 1 : fmax(nearness, LEAST_RISK);
    finding->stake_s = risk * s->run_s;
    describe_memory(s, &worst, finding);
}

const struct rule resource_rules[] = {
    {"memory", find_memory_near_limit, .account = AT_RISK},
    {"pinned_ranks", find_pinned_ranks, STAGE_LAUNCH, OF_BINDING, 0.1},
    {"idle_cores", find_idle_cores, STAGE_IDLE_CPUS, OF_RUN, 0.1},
    {0},
};
