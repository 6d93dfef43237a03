#include "split/interval.h"

enum {
    IN_PROGRAM,
    IN_FILES,
    IN_CALLS,
    CPU_USERS,
    WHOLE = 1024,
    GUESS_WEIGHT_NS = 40000000,
    DENSE_FAULTS_NS = 20000, /* with a page fault this often, they are much of the time */
};

/* Hands `amount` out to the places in that order, as far as each has room. */
static void hand_out(int64_t amount, const enum place *order, int64_t *room, int64_t *got)
{
    for (int i = 0; i < PLACES; i++) {
        int64_t part = within(amount, room[order[i]]);
        room[order[i]] -= part;
        got[order[i]] += part;
        amount -= part;
    }
}

/* A tick does not say where in the interval it fell. It is shared out by each user's CPU time, and
 * by how much of that has been in the kernel so far. Intervals with one user teach that. */
static void share_ticks(const struct interval *interval, const int64_t *cpu,
                        struct thread_reading *history, struct causes *causes)
{
    int64_t faults = interval->counts[0] + interval->counts[1];
    bool has_dense_faults = faults > 0 && interval->cpu_ns / faults < DENSE_FAULTS_NS;
    const int64_t guess[CPU_USERS] = {has_dense_faults ? WHOLE * 3 / 4 : WHOLE / 32,
                                      WHOLE * 15 / 16, WHOLE / 4};
    int64_t kernel[CPU_USERS], user[CPU_USERS], all_kernel = 0, all_user = 0;
    for (int i = 0; i < CPU_USERS; i++) {
        int64_t in_kernel =
            1 + share_of(WHOLE - 2,
                         history->kernel_ticks_seen[i] + GUESS_WEIGHT_NS / WHOLE * guess[i],
                         history->ticks_seen[i] + GUESS_WEIGHT_NS);
        all_kernel += kernel[i] = cpu[i] * in_kernel / WHOLE;
        all_user += user[i] = cpu[i] - kernel[i];
    }
    for (int i = 0; i < CPU_USERS; i++) {
        int64_t kernel_ns = share_of(interval->kernel_ticks_ns, kernel[i], all_kernel);
        int64_t all_ns = kernel_ns + share_of(interval->user_ticks_ns, user[i], all_user);
        history->kernel_ticks_seen[i] += kernel_ns;
        history->ticks_seen[i] += all_ns;
        if (i == IN_PROGRAM) {
            causes->ns[SPENT_KERNEL_TICKS] = kernel_ns;
            causes->ns[SPENT_TICKS] = all_ns;
        }
    }
}

static int64_t outside_calls(const int64_t *each)
{
    return each[PLACE_ASLEEP] + each[PLACE_FOR_CHILD] + each[PLACE_WAITING] + each[PLACE_PROGRAM];
}

static int64_t in_all(const int64_t *each)
{
    return outside_calls(each) + each[PLACE_FILES] + each[PLACE_CALLS];
}

struct causes interval_explain(const struct interval *interval, struct thread_reading *history)
{
    /* A thread sleeps in the calls that are made for it. One that loses its CPU does so for long
     * enough that a look is due when that stretch ends. */
    static const enum place sleeps_in[PLACES] = {PLACE_ASLEEP, PLACE_FOR_CHILD, PLACE_WAITING,
                                                 PLACE_FILES,  PLACE_PROGRAM,   PLACE_CALLS};
    int64_t cpu[PLACES], ready[PLACES] = {0}, off[PLACES] = {0};
    memcpy(cpu, interval->in, sizeof cpu);
    int64_t length = in_all(cpu), off_ns = within(length - interval->cpu_ns, length);
    int64_t ready_ns = within(interval->ready_ns, off_ns), asleep_ns = off_ns - ready_ns;
    enum place last = interval->last_place;
    int64_t last_ns = within(interval->last_ns, cpu[last]);
    ready[last] = least(ready_ns, last_ns);
    /* What the CPU time cannot cover of a long stretch was spent in that one for certain. */
    int64_t late_cpu_ns = within(length - off_ns - interval->earlier_cpu_ns, length);
    off[last] = within(last_ns - ready[last] - late_cpu_ns, asleep_ns);
    cpu[last] -= ready[last] + off[last];
    hand_out(asleep_ns - off[last], sleeps_in, cpu, off);
    hand_out(ready_ns - ready[last], sleeps_in, cpu, ready);

    struct causes causes = {{0}};
    int64_t *ns = causes.ns, idle_ns = outside_calls(off);
    ns[SPENT_RUNNING] = outside_calls(cpu);
    ns[SPENT_IN_FILES] = interval->in[PLACE_FILES];
    ns[SPENT_IN_CALLS] = interval->in[PLACE_CALLS];
    ns[SPENT_READY] = outside_calls(ready);
    ns[SPENT_HELPED] = within(interval->company_ns, idle_ns);
    ns[SPENT_BLOCKED] = idle_ns - ns[SPENT_HELPED];
    ns[SPENT_ASLEEP] = share_of(ns[SPENT_BLOCKED], off[PLACE_ASLEEP], idle_ns);
    ns[SPENT_FOR_CHILD] = share_of(ns[SPENT_BLOCKED], off[PLACE_FOR_CHILD], idle_ns);
    ns[SPENT_ANY_CPU] = length - off_ns;
    ns[SPENT_ANY_READY] = ready_ns;
    causes.off_in_waits_ns = idle_ns - off[PLACE_PROGRAM];
    causes.cpu_in_calls_ns = cpu[PLACE_FILES] + cpu[PLACE_CALLS];

    const int64_t *const spread_as[SPENT_COUNTS] = {cpu, interval->in, off, ready};
    for (int i = 0; i < SPENT_COUNTS; i++) {
        int64_t whole = in_all(spread_as[i]);
        ns[SPENT_MINOR_FAULTS + i] =
            (share_of(2 * interval->counts[i], outside_calls(spread_as[i]), whole) + 1) / 2;
    }
    if (interval->user_ticks_ns || interval->kernel_ticks_ns)
        share_ticks(interval, (int64_t[]){ns[SPENT_RUNNING], cpu[PLACE_FILES], cpu[PLACE_CALLS]},
                    history, &causes);
    return causes;
}
