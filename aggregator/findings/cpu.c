/* The rules on CPUs: ranks that wait for one, and ranks that use theirs in the kernel. */
#include "findings/loss.h"
#include "findings/rules.h"

#include "sources/samples/tables.h"
#include "util/cpu_list.h"
#include "util/text.h"

#include <math.h>
#include <string.h>

/* In CPUs: what a rank's minor threads may want without its counting as one more. */
#define MINOR_LOAD 0.3
/* Of its CPUs' time: a step that takes turns on them and gets less has other company too. */
#define FULL_USE 0.7
/* Other work is named first if it slows the step this many times as much as its own threads do. */
#define OUTSIDE_FACTOR 2
/* Of the window: a thread other than the leading one that is in MPI so long is waiting there. */
#define LISTENING_SHARE 0.5
/* Faults explain the time in the kernel if there is one for each so much of it. One that only
 * clears a small page takes 0.5 to 3 microseconds. */
#define LONGEST_FAULT_S 10e-6
#define LONGEST_SWITCH_S 20e-6

/* How many CPUs it wanted, on average. */
static double load_of(const struct rank_row *rank)
{
    double wanted_s =
        rank->user_cpu_s + rank->system_cpu_s + fmax(rank->evidence.all_cpu_wait_s, 0);
    return wanted_s / (rank->elapsed_s - rank_part_s(rank, SPLIT_SUSPENDED));
}

static int64_t threads_of(const struct rank_row *rank)
{
    /* Processes that come and go are many, though none is busy for long. */
    double threads = fmax((double)rank->evidence.busy_threads, ceil(load_of(rank) - MINOR_LOAD));
    return (int64_t)fmin(fmax(threads, 1), 1e9);
}

/* The step's busy ranks on one machine. Several of Slurm's nodes can be on the same one. */
struct company {
    int64_t ranks, threads, cpus;
    double used_share; /* of those CPUs' time, while its threads wanted them */
};

/* A server that naps waits for a CPU after each nap, though it has little use for one. */
static bool is_minor(const struct survey *s, const struct rank_row *rank,
                     const struct rank_row *one)
{
    if (role_of(&s->roles, rank)->role == ROLE_SERVER &&
        rank->user_cpu_s + rank->system_cpu_s < MINOR_LOAD * (one->user_cpu_s + one->system_cpu_s))
        return true;
    return load_of(rank) < MINOR_LOAD * fmin(load_of(one), 1);
}

static struct company company_of(const struct survey *s, const struct rank_row *one)
{
    struct company company = {0};
    struct cpu_mask mask = {0};
    double running = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks) {
        if (strcmp(rank->node, one->node) != 0 &&
            (!*one->host || strcmp(rank->host, one->host) != 0))
            continue;
        cpu_mask_add(&mask, rank->cpus);
        if (is_minor(s, rank, one))
            continue;
        company.ranks++;
        company.threads += threads_of(rank);
        running += (double)threads_of(rank) * (1 - rank_starved_share(rank));
    }
    company.cpus = mask.count ? mask.count : one->allocation.cpus;
    company.used_share = running / (double)company.cpus;
    return company;
}

/* A CPU is a core, unless cores have several. */
static const char *say_cpus(struct survey *s, const struct rank_row *rank, int64_t count)
{
    bool are_cores = rank->allocation.cpus <= rank->allocation.cores;
    return say(s, "%s %s%s", COUNT(count), are_cores ? "core" : "CPU", plural(count));
}

static const char *fewer_threads(struct survey *s, int64_t each)
{
    if (survey_uses_openmp(s))
        return say(s, "Start one thread for each core, with export OMP_NUM_THREADS=%lld",
                   (long long)each);
    return say(s,
               "Have %s start at most %lld thread%s or worker%s (a maths library's own are set "
               "with OPENBLAS_NUM_THREADS or MKL_NUM_THREADS)",
               s->digest->ranks > 1 ? "each rank" : "the program", (long long)each, plural(each),
               plural(each));
}

static void blame_binding(struct survey *s, const struct rank_row *rank,
                          struct finding_row *finding)
{
    int64_t threads = threads_of(rank);
    const char *cpus = say_cpus(s, rank, cpu_list_count(rank->cpus));
    finding->title = say(s, "%s threads%s are bound to %s, and take turns", COUNT(threads),
                         s->digest->ranks > 1 ? " of a rank" : "", cpus);
    finding->evidence =
        say(s, "Rank %lld may run only on CPU %s.", (long long)rank->rank, say_name(s, rank->cpus));
    finding->next_step = say(
        s,
        "Give each thread a core, with srun --cpus-per-task=%lld%s, and take out any taskset "
        "or numactl that narrows it.",
        (long long)threads,
        s->digest->uses_mpi ? say(s, " or mpirun --map-by slot:PE=%lld", (long long)threads) : "");
}

static void blame_company(struct survey *s, const struct rank_row *rank, const struct company *all,
                          struct finding_row *finding)
{
    bool are_ranks = all->ranks > all->cpus;
    const char *cpus = say_cpus(s, rank, all->cpus);
    const char *busy = all->threads == all->ranks ? "ranks"
                       : survey_uses_openmp(s)    ? "threads"
                                                  : "threads or processes";
    finding->title = say(s, "%s %s share %s, and take turns", COUNT(all->threads), busy, cpus);
    finding->evidence =
        say(s, "On %s, the step keeps %s %s busy on %s.%s", say_name(s, rank->node),
            COUNT(all->threads), busy, cpus,
            all->used_share < FULL_USE
                ? say(s, " It gets only %s of their time, so other work may run there too.",
                      PERCENT(all->used_share))
                : "");
    finding->next_step =
        are_ranks
            ? say(s,
                  "Run no more ranks on a node than it has cores (--ntasks-per-node=%lld), and "
                  "take out any --overcommit or --oversubscribe.",
                  (long long)all->cpus)
            : say(s, "%s. Or ask for more cores, with --cpus-per-task=%lld.",
                  fewer_threads(s, all->cpus / all->ranks), (long long)threads_of(rank));
}

static void blame_others(struct survey *s, const struct rank_row *rank, const struct company *all,
                         struct finding_row *finding)
{
    const char *node = say_name(s, rank->node);
    finding->title = say(s, "Something outside the step takes its CPUs on node %s", node);
    finding->evidence =
        all->cpus > 0 ? say(s, "The step itself has %s busy thread%s there, for %s.",
                            COUNT(all->threads), plural(all->threads), say_cpus(s, rank, all->cpus))
                      : "";
    finding->next_step =
        say(s,
            "See with top what else runs on %s: other steps of this job, another job, or stray "
            "processes. A CPU quota has the same effect.%s",
            node, rank->allocation.cpus > 0 ? " sbatch --exclusive keeps other jobs away." : "");
}

static bool has_spare_cpus(const struct rank_row *rank, const struct company *all)
{
    int64_t room = rank->allocation.usable_cpus;
    if (rank->allocation.cpus > 0 && rank->allocation.cpus < room)
        room = rank->allocation.cpus;
    return all->threads <= all->cpus || all->threads <= room;
}

static bool is_mostly_others(const struct company *all)
{
    return 1 / all->used_share > OUTSIDE_FACTOR * (double)all->threads / (double)all->cpus;
}

/* Most MPIs keep a thread on its CPU while it waits. Returns NULL if none does. */
static const char *advice_on_listeners(struct survey *s, const struct rank_row *rank)
{
    const struct merged_row *call = s->point_to_point.top;
    if (!call || threads_of(rank) < 2 ||
        !(call->time.mean - rank->mpi_s > LISTENING_SHARE * rank->window_s))
        return NULL;
    struct where where;
    bool has_site = find_site(s, SITE_OF_MPI, call->key.name, call->time.sum, &where);
    return say(
        s,
        "Another thread of the rank waits in %s%s, which keeps a CPU busy. Let it probe with "
        "MPI_Iprobe and sleep in between, or give it a core with --cpus-per-task=%lld.",
        say_name(s, call->key.name), has_site ? say(s, ", in %s", say_site(s, &where)) : "",
        (long long)threads_of(rank));
}

static void find_cpu_wait(struct survey *s, struct finding_row *finding)
{
    const struct rank_row *worst = s->losses.of[LOSS_CPU_WAIT].worst;
    if (!worst || s->is_pinned)
        return;
    struct company all = company_of(s, worst);
    int64_t own_cpus = cpu_list_count(worst->cpus);
    bool is_bound = own_cpus && threads_of(worst) > own_cpus && has_spare_cpus(worst, &all);
    bool is_crowded = all.cpus > 0 && all.threads > all.cpus && !is_mostly_others(&all);
    if (is_bound)
        blame_binding(s, worst, finding);
    else if (is_crowded)
        blame_company(s, worst, &all, finding);
    else
        blame_others(s, worst, &all, finding);
    const char *on_listeners = is_bound || is_crowded ? advice_on_listeners(s, worst) : NULL;
    finding->next_step = on_listeners ? on_listeners : finding->next_step;
    finding->stake_s = loss_stake_s(s, LOSS_CPU_WAIT) + s->cpu_delay_s;
    finding->evidence = say(
        s, "%s%s%s%s", say_loss(s, LOSS_CPU_WAIT, "ready to run, with no CPU"),
        s->cpu_delay_s >= LEAST_STAKE_S
            ? say(s, " The ranks' turns also delay MPI calls by about %s.", TIME(s->cpu_delay_s))
            : "",
        *finding->evidence ? " " : "", finding->evidence);
}

/* A sample's signal comes as the kernel returns, so its time goes to the code that entered it. */
static const char *say_kernel_function(struct survey *s)
{
    const struct symbol_row *top = NULL;
    FOR_EACH_ROW (const struct symbol_row, row, &call_paths_in(s->step)->symbols)
        if ((row->key.kind == SYMBOL_NATIVE || row->key.kind == SYMBOL_PYTHON) &&
            (!top || row->totals.self.sum > top->totals.self.sum))
            top = row;
    if (!survey_had(s, FEATURE_SAMPLE) || !top ||
        top->totals.self.sum < loss_sum_s(s, LOSS_KERNEL) / 2)
        return "";
    return say(s, " The function with most time of its own is %s.", say_name(s, top->key.name));
}

static void find_kernel_time(struct survey *s, struct finding_row *finding)
{
    const struct loss *loss = &s->losses.of[LOSS_KERNEL];
    if (!loss->worst)
        return;
    const struct split_evidence *seen = &loss->worst->evidence;
    int64_t faults =
        seen->minor_faults < 0
            ? 0
            : add_counts(seen->minor_faults, seen->major_faults > 0 ? seen->major_faults : 0);
    const char *cause, *detail, *advice;
    if ((double)faults * LONGEST_FAULT_S >= loss->worst_s) {
        cause = "to page faults";
        detail = say(s, " It takes %s page faults, as memory is touched for the first time.",
                     COUNT(faults));
        advice = "Allocate large arrays once, and use them again. If malloc gives memory back in "
                 "between, keep it with export MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=-1.";
    } else if ((double)seen->sleeps * LONGEST_SWITCH_S >= loss->worst_s) {
        cause = "to system calls";
        detail = say(s, " It goes to sleep and is woken %s times.", COUNT(seen->sleeps));
        advice = "Hand over larger pieces of work or data at a time, so that locks, pipes and "
                 "sockets are used less often.";
    } else {
        cause = seen->minor_faults < 0 ? "in the kernel" : "to system calls";
        detail = seen->minor_faults < 0 ? ""
                                        : say(s,
                                              " Its %s page faults are too few to explain that, "
                                              "unless their pages are huge.",
                                              COUNT(faults));
        advice = survey_had(s, FEATURE_IO)
                     ? "Make fewer and larger system calls; strace -c -f counts them by name."
                     : "Make fewer and larger system calls. To see if they are on files, run with "
                       "--profile=io.";
    }
    finding->stake_s = loss_stake_s(s, LOSS_KERNEL);
    finding->title = say(s, "%s %s%s", say_who(s, LOSS_KERNEL, "loses time", "lose time"), cause,
                         say_others_wait(s, LOSS_KERNEL));
    finding->evidence =
        say(s, "%s%s%s%s", say_loss(s, LOSS_KERNEL, "in the kernel, outside MPI and file calls"),
            detail, say_loss_region(s, SPLIT_KERNEL), say_kernel_function(s));
    finding->next_step = say(s, "%s%s", advice,
                             survey_had(s, FEATURE_SAMPLE)
                                 ? ""
                                 : " To see which function it is, run with --profile=sample.");
}

const struct rule cpu_rules[] = {
    {"cpu_wait", find_cpu_wait, STAGE_LOSSES, OF_CPU_WAIT, 0.15},
    {"kernel_time", find_kernel_time, STAGE_LOSSES, OF_KERNEL, NOTABLE_KERNEL_SHARE},
    {0},
};
