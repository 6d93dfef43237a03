/* Shares out the measured waiting that the ranks' totals do not explain, before any rule runs. */
#ifndef FINDINGS_WAITING_H
#define FINDINGS_WAITING_H

#include "analysis/survey.h"
#include "sources/waits/summary.h"

/* Fills `survey->waiting` and the families' waits, and adds to what each loss has caused. */
void waiting_share_out(struct survey *survey);

/* Returns the loss that a late rank's part of the time split is, or LOSS_KINDS if it is work. */
enum loss_kind loss_of_part(const struct survey *survey, int64_t part);

/* Returns the costliest cause that is that loss, or with LOSS_KINDS work; or NULL. What the rank
 * that is slowest overall causes by that is left out. */
const struct wait_cause *top_cause(const struct survey *survey, enum loss_kind kind);

/* Returns the costliest cause in which that rank has most part, or NULL. */
const struct wait_cause *top_cause_of_rank(const struct survey *survey, int64_t rank);

/* As " at solver.f90:212" or " in MPI_Recv", if the others wait mostly at one site; else "". */
const char *say_waiting_place(struct survey *survey, const struct wait_cause *cause);

#endif
