#include "analysis/findings.h"

void findings_find(const struct profile *step, const struct rank_analysis *ranks,
                   struct table *findings)
{
    (void)step, (void)ranks, (void)findings;
}
