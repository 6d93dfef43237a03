/* The reports on a job, one function for each format. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "model/profile.h"

#include <stdio.h>

void report_text(FILE *out, const struct job *job);
void report_json(FILE *out, const struct job *job);

#endif
