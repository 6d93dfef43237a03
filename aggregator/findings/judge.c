#include "findings/judge.h"

#include "analysis/source.h"
#include "findings/rules.h"
#include "findings/waiting.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Returns whether the finding is worth telling, and if so takes its stake off what is left. */
static bool book(struct survey *s, const struct rule *rule, struct finding_row *finding)
{
    if (!(finding->stake_s > 0) || !isfinite(finding->stake_s))
        return false;
    if (rule->account == AT_RISK)
        return true;
    double stake_s = fmin(finding->stake_s, s->unbooked_s);
    bool is_in_mpi = rule->account == OF_MPI || rule->account == OF_FLOOD;
    if (is_in_mpi)
        stake_s = fmin(stake_s, s->mpi_left_s);
    /* A lack of CPUs draws the run out, and must not hide what is wrong with the work itself. */
    bool is_of_work =
        rule->account == OF_KERNEL || rule->account == OF_SKEW || rule->account == OF_LATENESS;
    double whole_s = s->recorded_s - (is_of_work ? s->booked_s[OF_CPU_WAIT] : 0);
    if (rule->account == OF_IMPORTS) /* which comes before the rule on CPUs */
        whole_s -= s->losses.of[LOSS_CPU_WAIT].own_s;
    if (stake_s < LEAST_STAKE_S || stake_s < rule->least_share * whole_s)
        return false;
    finding->stake_s = stake_s;
    s->unbooked_s -= stake_s;
    s->mpi_left_s -= is_in_mpi ? stake_s : 0;
    s->booked_s[rule->account] += stake_s;
    s->is_pinned |= rule->account == OF_BINDING;
    return true;
}

static int compare_findings(const void *first, const void *second)
{
    const struct finding_row *a = first, *b = second;
    int order = COMPARE(b->stake_s, a->stake_s);
    return order ? order : strcmp(a->rule, b->rule);
}

static void set_verdict(struct digest_row *digest, struct survey *s, size_t findings)
{
    bool is_healthy = false;
    const char *verdict =
        findings ? "Not healthy: the findings say what to fix." : survey_verdict(s, &is_healthy);
    free((char *)digest->verdict);
    digest->verdict = xstrdup(verdict);
    digest->healthy = is_healthy;
}

/* Adds the findings of those of `rules` that belong to the stage. */
static void apply(struct survey *s, const struct rule *rules, enum stage stage, struct table *found)
{
    /* Ranks that were saved at different times would look uneven. */
    int64_t unfinished = s->digest->checkpoint_ranks;
    bool is_comparable = !unfinished || unfinished == s->digest->ranks;
    bool judges_time = s->recorded_s >= LEAST_JUDGED_S && is_comparable && !s->is_interactive;
    for (const struct rule *rule = rules; rule && rule->name; rule++) {
        struct finding_row finding = {rule->name, .is_risk = rule->account == AT_RISK};
        if (rule->stage == stage && (finding.is_risk || judges_time))
            rule->find(s, &finding);
        if (book(s, rule, &finding)) {
            finding.share = finding.stake_s / s->run_s;
            table_append(found, &finding);
        }
    }
}

void judge_step(struct profile *step, const struct rank_analysis *ranks,
                const struct node_usages *nodes)
{
    static const struct rule *const own[] = {resource_rules,  import_rules,  cpu_rules,
                                             file_rules,      blocked_rules, balance_rules,
                                             late_rank_rules, mpi_rules};
    struct survey survey;
    survey_create(&survey, step, ranks, nodes);
    waiting_share_out(&survey);
    struct table found = {&finding_schema};
    for (enum stage stage = 0; stage < STAGES; stage++) {
        for (size_t i = 0; i < source_count; i++)
            apply(&survey, SOURCE_HOOK(i, analysis, rules), stage, &found);
        for (size_t i = 0; i < LENGTH_OF(own); i++)
            apply(&survey, own[i], stage, &found);
    }
    table_sort(&found, compare_findings);
    for (size_t i = 0; i < found.count && i < MOST_FINDINGS; i++)
        table_append(&step->digest.findings, table_row(&found, i));
    set_verdict(step->digest.overview.rows, &survey, found.count);
    table_clear(&found);
    survey_destroy(&survey);
}
