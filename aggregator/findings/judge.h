/* Runs every rule on a step, books lost time to one cause each, and ranks the findings. */
#ifndef FINDINGS_JUDGE_H
#define FINDINGS_JUDGE_H

#include "analysis/analysis.h"
#include "analysis/usage.h"

/* Fills the digest's findings, by falling stakes, and its verdict. It runs while the step is
 * merged, so it has the rest of the digest and the tables that digest_compute has, and no others
 * that grow with the ranks. */
void judge_step(struct profile *step, const struct rank_analysis *ranks,
                const struct node_usages *nodes);

#endif
