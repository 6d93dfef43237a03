#include "report/json/findings.h"

#include "util/alloc.h"

#include <stdlib.h>

void json_put_findings(json_t *step, const struct analysis *a)
{
    json_t *advice = json_array(), *findings = json_array();
    FOR_EACH_ROW (const struct finding_row, row, &a->step->digest.findings) {
        char *text = xformat("%s. %s %s", row->title, row->evidence, row->next_step);
        json_array_append_new(advice, json_of_text(text));
        free(text);

        json_t *finding = json_object();
        json_put(finding, "rule", json_of_text(row->rule));
        json_put(finding, "title", json_of_text(row->title));
        json_put(finding, "evidence", json_of_text(row->evidence));
        json_put(finding, "next_step", json_of_text(row->next_step));
        json_put(finding, "stake_s", json_of_real(row->stake_s));
        json_put(finding, "share", json_of_real(row->share));
        json_put(finding, "is_risk", json_boolean(row->is_risk));
        json_array_append_new(findings, finding);
    }
    json_put(step, "healthy", json_boolean(a->digest->healthy));
    json_put(step, "verdict", json_of_text(a->digest->verdict));
    json_put(step, "advice", advice);
    json_put(step, "findings", findings);
}
