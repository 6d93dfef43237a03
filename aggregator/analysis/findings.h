/* What to fix in a step, by the rules of docs/findings.md. */
#ifndef ANALYSIS_FINDINGS_H
#define ANALYSIS_FINDINGS_H

#include "analysis/analysis.h"

/* Appends a finding_row for each rule that holds, by falling stakes. It runs while the step is
 * merged, so it has the digest's overview and the tables that digest_compute has, and no others
 * that grow with the ranks. */
void findings_find(const struct profile *step, const struct rank_analysis *ranks,
                   struct table *findings);

#endif
