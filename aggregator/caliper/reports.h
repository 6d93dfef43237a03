/* The configs that print: each is a choice among the tables of the text report. */
#ifndef CALIPER_REPORTS_H
#define CALIPER_REPORTS_H

#include "caliper/options.h"
#include "model/profile.h"

#include <stdio.h>

void reports_print(FILE *out, const struct flush *flush, const struct profile *step);

#endif
