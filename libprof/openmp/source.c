/* OpenMP as a source. */
#include "core/rules.h"
#include "openmp/gomp.h"
#include "openmp/records.h"

static const struct record_rules records[] = {
    {RECORD_TEAM_MEMBER,
     {{RULE_REFERS, FIELD(journal_team_member, region)},
      {RULE_SAME, SPAN(journal_team_member, number, phase)},
      {RULE_ADD, FIELD(journal_team_member, calls)},
      {RULE_CLOCK, SPAN(journal_team_member, busy_ticks, region_ticks)}}},
    {0},
};

const struct source_hooks openmp_hooks = {
    .features = FEATURE_REGIONS | FEATURE_SAMPLE,
    .bindings = {&gomp_binding},
    .records = records,
};
