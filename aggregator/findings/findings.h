/* What to fix in a step, by the rules of docs/findings.md. */
#ifndef FINDINGS_FINDINGS_H
#define FINDINGS_FINDINGS_H

#include "analysis/analysis.h"
#include "analysis/usage.h"

/* Fills the digest's findings, by falling stakes, and its verdict. It runs while the step is
 * merged, so it has the rest of the digest and the tables that digest_compute has, and no others
 * that grow with the ranks. */
void findings_find(struct profile *step, const struct rank_analysis *ranks,
                   const struct node_usages *nodes);

/* One line: the all-clear, or why there is none. Never NULL. `digest->healthy` tells which. */
const char *findings_verdict(const struct analysis *analysis);

/* Whether the stake is time that is at risk. The stakes of the others are time that was lost, and
 * add up to no more than the elapsed time. */
bool finding_is_risk(const struct finding_row *finding);

#endif
