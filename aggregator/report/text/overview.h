/* The opening of a step's report: the answer, in labelled lines. */
#ifndef REPORT_TEXT_OVERVIEW_H
#define REPORT_TEXT_OVERVIEW_H

#include "view/sheet.h"

#include <stdio.h>

void overview_print(FILE *out, struct sheet *sheet);

/* Parts of it. */
void overview_print_efficiency(FILE *out, const struct analysis *a);
void overview_print_metadata(FILE *out, const struct analysis *a);
void overview_print_warnings(FILE *out, const struct analysis *a);

/* One, if there is anything to tell. */
void overview_print_hang(FILE *out, const struct hang *hang);

/* Two labelled lines: the efficiencies, and the slowest rank. None without MPI, as nobody waits. */
void overview_print_balance(FILE *out, const struct efficiency *e);

/* About ten lines for the end of a step: the overview in brief, and where the profile is. */
void overview_print_summary(FILE *out, const struct profile *step, const char *folder);

#endif
