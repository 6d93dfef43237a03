/* What the rules on losses share: their stake, and the words for who loses the time and where. */
#ifndef FINDINGS_LOSS_H
#define FINDINGS_LOSS_H

#include "analysis/survey.h"
#include "sources/sites/where.h"

/* What the host does costs nothing while its device is at work, so this is the part that is left.
 */
double stake_beside_gpus_s(const struct survey *s, double stake_s);

/* The workers' own time and the wait that it causes, without the share of imports in it. */
double loss_stake_s(const struct survey *s, enum loss_kind kind);

/* The subject of a sentence, with the form of a verb that goes with it: "The program sleeps",
 * "The ranks sleep", "Rank 0 sleeps". */
const char *say_who(struct survey *s, enum loss_kind kind, const char *one, const char *many);

/* Whether much of the stake is waiting that arises as the ranks have the loss at different times.
 */
bool loss_is_in_turn(const struct survey *s, enum loss_kind kind);

/* As ", and the others wait" if that is much of the stake; else "". */
const char *say_others_wait(const struct survey *s, enum loss_kind kind);

/* Sentences on how long the ranks are `doing`, as "in file calls", and on the wait that follows. */
const char *say_loss(struct survey *s, enum loss_kind kind, const char *doing);

/* A sentence, after a space, on the region that has most of the part; "" if none has much. */
const char *say_loss_region(struct survey *s, enum split_part part);

/* Finds the line with most time in such calls, if that is a good part of `sum_s`. */
bool find_site(const struct survey *s, enum site_kind kind, const char *call, double sum_s,
               struct where *where);

/* As "write_checkpoint (heat.c:42)". */
const char *say_site(struct survey *s, const struct where *where);

/* As "heat.c:42", for a site whose file is known. */
const char *say_line(struct survey *s, const struct where *where);

#endif
