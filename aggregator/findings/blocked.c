/* The rule on ranks that sleep, or wait for something that is not at work in the rank. */
#include "findings/loss.h"
#include "findings/rules.h"
#include "sources/samples/seal/timed_calls.h"

#include <math.h>

/* A page that comes from a disk or a file server takes about this long at most, and no fault that
 * is rarer can be what the rank waits for. */
#define LONGEST_MAJOR_FAULT_S 10e-3
/* A sleep that is shorter is the pause of a loop that looks for something again and again. */
#define POLLING_SLEEP_S 0.05

enum cause {
    CAUSE_SLEEP,
    CAUSE_CHILD,
    CAUSE_PAGING,
    CAUSE_OTHER,
};

static enum cause cause_on(const struct rank_row *rank)
{
    const struct split_evidence *evidence = &rank->evidence;
    double half_s = rank_part_s(rank, SPLIT_BLOCKED) / 2;
    if (evidence->sleep_call_s >= half_s)
        return CAUSE_SLEEP;
    if (evidence->child_wait_s >= half_s)
        return CAUSE_CHILD;
    bool is_paging = (double)evidence->major_faults * LONGEST_MAJOR_FAULT_S >= half_s &&
                     evidence->major_faults >= evidence->sleeps / 2;
    return is_paging ? CAUSE_PAGING : CAUSE_OTHER;
}

static const char *sleep_advice(struct survey *s, const struct rank_row *rank, const char *there)
{
    int64_t sleeps = rank->evidence.sleeps;
    if (cause_on(rank) == CAUSE_SLEEP && sleeps > 0 &&
        rank->evidence.sleep_call_s / (double)sleeps < POLLING_SLEEP_S)
        return say(s,
                   "It sleeps %s times, as a loop does that waits for something. Shorten or remove "
                   "the sleep%s, or speed up what it waits for.",
                   COUNT(sleeps), there);
    return say(s,
               "Shorten or remove the sleep%s. If it waits for another job, submit this one with "
               "sbatch --dependency=afterok:JOBID, so that it holds no cores meanwhile.",
               there);
}

static const char *advice_for(struct survey *s, enum cause cause, const char *there)
{
    switch (cause) {
    case CAUSE_SLEEP:
        return sleep_advice(s, s->losses.of[LOSS_BLOCKED].worst, there);
    case CAUSE_CHILD:
        return say(s,
                   "See what the command that is started%s waits for, such as a sleep, a download "
                   "or a server. Do that before the job, or beside other work.",
                   there);
    case CAUSE_PAGING:
        return "Copy files that are mapped into memory to the node's own disk, or read them in "
               "large blocks. If the node swaps, ask for more memory with --mem.";
    default:
        return say(s,
                   "Find what it waits for%s: a lock, a pipe, or a server on the network. Speed "
                   "that up, or do other work meanwhile.%s",
                   there,
                   survey_had(s, FEATURE_IO) ? ""
                                             : " To see if it is files, run with --profile=io.");
    }
}

static void find_blocked(struct survey *s, struct finding_row *finding)
{
    static const struct {
        const char *one, *many, *doing;
    } words[] = {
        [CAUSE_SLEEP] = {"sleeps", "sleep", "asleep"},
        [CAUSE_CHILD] = {"waits for an idle child process", "wait for idle child processes",
                         "waiting for child processes that do not compute either"},
        [CAUSE_PAGING] = {"waits for pages from disk", "wait for pages from disk",
                          "blocked, with none of its threads at work"},
        [CAUSE_OTHER] = {"is blocked", "are blocked", "blocked, with none of its threads at work"},
    };
    const struct rank_row *worst = s->losses.of[LOSS_BLOCKED].worst;
    if (!worst)
        return;
    enum cause cause = cause_on(worst);
    struct where where;
    const char *at = "", *detail = "";
    if (cause == CAUSE_PAGING) {
        detail = say(s, " Rank %lld has %s major page faults.", (long long)worst->rank,
                     COUNT(worst->evidence.major_faults));
    } else if (find_site(s, SITE_OF_BLOCKING, NULL, loss_sum_s(s, LOSS_BLOCKED), &where)) {
        /* The evidence is the leading thread's, which may wait for workers that sleep. */
        if (call_is_sleep(where.call) && where.time_s >= loss_sum_s(s, LOSS_BLOCKED) / 2)
            cause = CAUSE_SLEEP;
        at = *where.file ? say(s, " at %s", say_line(s, &where)) : "";
        detail = say(s, " The call that waits longest is %s, in %s.", say_name(s, where.call),
                     say_site(s, &where));
    }
    finding->stake_s = loss_stake_s(s, LOSS_BLOCKED);
    finding->title = say(s, "%s%s%s", say_who(s, LOSS_BLOCKED, words[cause].one, words[cause].many),
                         at, say_others_wait(s, LOSS_BLOCKED));
    finding->evidence = say(s, "%s%s%s", say_loss(s, LOSS_BLOCKED, words[cause].doing), detail,
                            say_loss_region(s, SPLIT_BLOCKED));
    finding->next_step = advice_for(s, cause, at);
}

const struct rule blocked_rules[] = {
    {"blocked", find_blocked, STAGE_LOSSES, OF_STALLS, 0.1},
    {0},
};
