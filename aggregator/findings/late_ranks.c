/* The rules on ranks that wait for each other's work although their totals are level: they are late
 * in turn, or work one after another. */
#include "findings/rules.h"
#include "findings/waiting.h"

#include <math.h>
#include <string.h>

/* Of the waiting for work, for it to be a matter of order and not of balance. */
#define SERIAL_SHARE 0.5
/* Of the stake, for a cause to be named. */
#define LEAST_CAUSE_SHARE 0.25
#define NOTABLE_SHARE 0.2

static const struct wait_cause *main_cause(const struct survey *s)
{
    const struct wait_cause *cause = top_cause(s, LOSS_KINDS);
    return cause && cause->caused_s >= LEAST_CAUSE_SHARE * s->waiting.for_work_s * s->roles.workers
               ? cause
               : NULL;
}

static bool has_function(const struct wait_cause *cause)
{
    return *cause->function && strcmp(cause->function, OTHER_CAUSES) != 0;
}

/* As "in "chemistry", in react"; "" if neither is known. */
static const char *say_cause_place(struct survey *s, const struct wait_cause *cause)
{
    const char *text = "";
    if (cause && cause->region != NOT_KNOWN) {
        const struct tree_key *region = table_row(&s->step->tree, (size_t)cause->region);
        text = say(s, "in \"%s\"", say_name(s, region->name));
    }
    if (cause && has_function(cause))
        text = say(s, "%s%sin %s", text, *text ? ", " : "", say_name(s, cause->function));
    return text;
}

static const char *say_cause(struct survey *s, const struct wait_cause *cause)
{
    if (!cause)
        return " No one place has much of it.";
    const struct waits_digest *all = waits_digest(s->step);
    const char *doing = cause->doing == SPLIT_GPU_WAIT      ? "waits for its GPU"
                        : cause->doing == SPLIT_HELPERS     ? "waits for its own threads"
                        : cause->doing == SPLIT_UNEXPLAINED ? "is outside MPI"
                                                            : "computes";
    const char *text =
        say(s, " %s of the waiting starts with %s%s, which %s for longer%s%s.",
            PERCENT(fmin(cause->caused_s / all->wait.sum, 1)),
            cause->rank_count > 1 ? "one of " : "", say_ranks(s, &cause->all_ranks), doing,
            cause->region == NOT_KNOWN ? "" : say(s, " in %s", say_region(s, cause->region)),
            has_function(cause) ? say(s, ", in %s", say_name(s, cause->function)) : "");
    if (cause->passed_on_s < NOTABLE_SHARE * cause->caused_s)
        return text;
    return say(s, "%s Ranks that wait for it then hold up others, which makes %s of that.", text,
               PERCENT(fmin(cause->passed_on_s / cause->caused_s, 1)));
}

static const char *say_evidence(struct survey *s, const struct wait_cause *cause)
{
    const struct waits_digest *all = waits_digest(s->step);
    double error_s = all->error_s / (double)all->ranks;
    return say(s, "A rank waits %s%s for other ranks, on average, and transfers take %s.%s%s",
               TIME(all->wait.mean),
               all->method == WAITS_SAMPLED && error_s >= 0.01 * all->wait.mean
                   ? say(s, " (give or take %s)", TIME(error_s))
                   : "",
               TIME(all->transfer.mean), say_cause(s, cause), say_crowding(s));
}

static const char *say_how_to_find(const struct survey *s, const char *place)
{
    return *place ? ""
           : survey_had(s, FEATURE_SAMPLE)
               ? " jobprof report --table wait_causes lists what the late ranks do."
               : " To see what the late rank does, run with --profile=sample.";
}

static bool can_judge(const struct survey *s)
{
    return s->waiting.for_work_s > 0 && survey_knows_compute(s);
}

static void find_moving_imbalance(struct survey *s, struct finding_row *finding)
{
    if (!can_judge(s) || s->waiting.in_turn_share >= SERIAL_SHARE)
        return;
    const struct wait_cause *cause = main_cause(s);
    const char *place = say_cause_place(s, cause), *at = say_waiting_place(s, cause);
    finding->stake_s = s->waiting.for_work_s;
    if (cause && cause->rank_count == 1 && *place)
        finding->title = say(s, "Ranks are late in different phases: the others wait%s for %s %s",
                             at, say_ranks(s, &cause->all_ranks), place);
    else
        finding->title = say(s, "Ranks wait%s for a rank that changes from step to step%s%s", at,
                             *place ? "; it is " : "", place);
    finding->evidence = say_evidence(s, cause);
    const char *own = program_advice(s, TROUBLE_IMBALANCE);
    finding->next_step =
        say(s, "%s A faster network would not help.%s",
            own ? own
                : "Even out the work within each step, or let the ranks run further before they "
                  "meet, so that their delays cancel.",
            own ? "" : say_how_to_find(s, place));
}

static void find_serialisation(struct survey *s, struct finding_row *finding)
{
    if (!can_judge(s) || s->waiting.in_turn_share < SERIAL_SHARE)
        return;
    const struct wait_cause *cause = main_cause(s);
    const char *place = say_cause_place(s, cause);
    finding->stake_s = s->waiting.for_work_s;
    finding->title = say(s, "The ranks work one after another%s%s, and wait%s for their turn",
                         *place ? " " : "", place, say_waiting_place(s, cause));
    finding->evidence = say_evidence(s, cause);
    finding->next_step =
        say(s,
            "More ranks or a faster network would not help. In the source, send before computing, "
            "or pass the work on in smaller pieces, so that the ranks work at once.%s",
            say_how_to_find(s, place));
}

const struct rule late_rank_rules[] = {
    {"moving_imbalance", find_moving_imbalance, STAGE_BALANCE, OF_LATENESS, 0.1},
    {"serialisation", find_serialisation, STAGE_BALANCE, OF_LATENESS, 0.1},
    {0},
};
