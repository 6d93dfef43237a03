/* The rule on OpenMP threads that wait. */
#include "analysis/survey.h"

#include "analysis/efficiency.h"
#include "sources/openmp/summary.h"

#include <math.h>
#include <stdlib.h>

/* With less, a library has merely used threads in passing. */
#define LEAST_REGION_SHARE 0.1

/* Returns a sentence on the region with most idle time, after a space. */
static const char *say_worst_region(struct survey *s)
{
    struct teams *teams = teams_summarise(s->step);
    const struct team_summary *worst = NULL;
    for (const struct team_summary *team = teams->all; team < teams->all + teams->count; team++)
        worst = !worst || team->idle_s > worst->idle_s ? team : worst;
    const char *sentence = !worst
                               ? ""
                               : say(s, " In %s, thread %s is busy for %s, and the mean for %s.",
                                     say_region(s, worst->threads->node), COUNT(worst->max_thread),
                                     TIME(worst->max_s), TIME(worst->mean_s));
    free(teams);
    return sentence;
}

/* The share of the threads' time outside MPI that no earlier rule explains. They idle while the
 * leading thread is blocked or in files, and wait at barriers for any that lacks a CPU. */
static double unexplained_loss(const struct survey *s, const struct openmp_efficiency *e)
{
    double loss = 1 - (s->booked_s[OF_CPU_WAIT] > 0 ? e->serial : e->parallel);
    if (!(s->booked_s[OF_STALLS] > 0))
        return loss;
    double stalled = share_of(s->losses.of[LOSS_FILES].own_s + s->losses.of[LOSS_BLOCKED].own_s,
                              s->digest->efficiency.mean_compute_s);
    return share_of(loss - stalled * (1 - 1 / (double)e->threads), 1 - stalled);
}

static void find_idle_threads(struct survey *s, struct finding_row *finding)
{
    const struct openmp_efficiency *e = openmp_digest(s->step);
    /* Threads that feed a GPU are meant to wait. */
    if (e->threads < 2 || !(e->region_share >= LEAST_REGION_SHARE) || !(e->parallel < 1) ||
        !s->digest->measured_mpi || s->is_pinned || s->uses_devices)
        return;
    double compute_s = fmin(s->digest->efficiency.mean_compute_s, s->unbooked_s);
    finding->stake_s = compute_s * unexplained_loss(s, e);
    bool is_serial =
        s->booked_s[OF_CPU_WAIT] > 0 || e->serial <= fmin(e->load_balance, e->scheduling);
    finding->evidence = say(
        s, "%s %s threads of a rank do useful work for %s of the time.%s%s",
        s->digest->uses_mpi ? "Outside MPI, the" : "The", COUNT(e->threads), PERCENT(e->parallel),
        is_serial ? say(s, " Parallel regions cover %s of the run.", PERCENT(e->region_share))
                  : say_worst_region(s),
        say_crowding(s));
    if (is_serial) {
        finding->title = "OpenMP threads idle while one runs serial code";
        finding->next_step = say(s, "%s, or put the regions with most self time under OpenMP too.",
                                 s->digest->uses_mpi ? "Run more ranks with fewer threads each"
                                                     : "Run with fewer threads and cores");
    } else if (e->load_balance <= e->scheduling) {
        finding->title = "OpenMP threads wait for a busier one";
        finding->next_step =
            "Try schedule(dynamic) or schedule(guided) there, or collapse a short outer loop.";
    } else {
        finding->title = "OpenMP threads spend their time in forks and barriers";
        finding->next_step =
            say(s, "Join small parallel regions and drop barriers with nowait.%s",
                s->has_split ? ""
                             : " Check that "
                               "each thread has a core: OMP_PROC_BIND=true, and srun's -c.");
    }
}

const struct rule openmp_rules[] = {
    {"idle_threads", find_idle_threads, STAGE_IDLE_CPUS, OF_RUN, 0.2},
    {0},
};
