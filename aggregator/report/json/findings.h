/* The findings of the JSON report. */
#ifndef REPORT_JSON_FINDINGS_H
#define REPORT_JSON_FINDINGS_H

#include "view/json_values.h"

/* Puts "healthy", "verdict", "advice" and "findings". */
void json_put_findings(json_t *step, const struct analysis *a);

#endif
