/* The table of rules, the booking of lost time to one cause each, and the ranking. */
#include "analysis/survey.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Causes come before their symptoms. */
static const struct rule {
    const char *name;
    finding_rule *find;
    enum account account;
    double least_share; /* of the recorded time */
} rules[] = {
    {"memory", find_memory_near_limit, AT_RISK, 0},
    {"memory_growth", find_memory_growth, AT_RISK, 0},
    {"pinned_ranks", find_pinned_ranks, OF_BINDING, 0.1},
    {"slow_startup", find_slow_startup, OF_RUN, 0.1},
    {"slow_node", find_slow_node, OF_SKEW, 0.1},
    {"load_imbalance", find_imbalance, OF_SKEW, 0.1},
    {"mpi_io", find_file_io, OF_MPI, 0.1},
    {"tiny_messages", find_tiny_messages, OF_FLOOD, 0.1},
    {"collectives", find_collective_waits, OF_MPI, 0.15},
    {"point_to_point", find_point_to_point_waits, OF_MPI, 0.15},
    {"gpu_transfers", find_gpu_transfers, OF_TRANSFERS, 0.1},
    {"slowing_loop", find_slowing_loop, OF_RUN, 0.1},
    {"gpu_idle", find_idle_gpus, OF_RUN, 0.2},
    {"idle_threads", find_idle_threads, OF_RUN, 0.2},
    {"idle_cores", find_idle_cores, OF_RUN, 0.1},
    {"below_roof", find_loops_below_roofs, OF_RUN, 0.1},
};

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
    if (stake_s < LEAST_STAKE_S || stake_s < rule->least_share * s->recorded_s)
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

static void set_verdict(struct digest_row *digest, const struct survey *s, size_t findings)
{
    bool is_healthy = false;
    const char *verdict =
        findings ? "Not healthy: the findings say what to fix." : survey_verdict(s, &is_healthy);
    free((char *)digest->verdict);
    digest->verdict = xstrdup(verdict);
    digest->healthy = is_healthy;
}

void findings_find(struct profile *step, const struct rank_analysis *ranks,
                   const struct node_usages *nodes)
{
    struct survey survey;
    survey_create(&survey, step, ranks, nodes);
    struct finding_row found[LENGTH_OF(rules)];
    size_t count = 0;
    /* Ranks that were saved at different times would look uneven. */
    int64_t unfinished = survey.digest->checkpoint_ranks;
    bool is_comparable = !unfinished || unfinished == survey.digest->ranks;
    for (const struct rule *rule = rules; rule < rules + LENGTH_OF(rules); rule++) {
        found[count] = (struct finding_row){.rule = rule->name};
        if ((survey.recorded_s >= LEAST_JUDGED_S && is_comparable) || rule->account == AT_RISK)
            rule->find(&survey, &found[count]);
        count += book(&survey, rule, &found[count]);
    }
    qsort(found, count, sizeof *found, compare_findings);
    for (size_t i = 0; i < count && i < MOST_FINDINGS; i++) {
        found[i].share = found[i].stake_s / step_digest(step)->elapsed_s;
        table_append(&step->digest.findings, &found[i]);
    }
    set_verdict(step->digest.overview.rows, &survey, count);
    survey_destroy(&survey);
}

const char *findings_verdict(const struct analysis *analysis)
{
    return analysis->digest->verdict;
}

bool finding_is_risk(const struct finding_row *finding)
{
    for (const struct rule *rule = rules; rule < rules + LENGTH_OF(rules); rule++)
        if (strcmp(rule->name, finding->rule) == 0)
            return rule->account == AT_RISK;
    return false;
}
