#include "report/json_findings.h"

void json_put_findings(json_t *step, const struct analysis *a)
{
    (void)a;
    json_put(step, "advice", json_array());
}
