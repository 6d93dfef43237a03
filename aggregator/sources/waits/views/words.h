/* Waiting and its causes in sentences, the same in text and in the page. They need only the digest.
 */
#ifndef SOURCES_WAITS_VIEWS_WORDS_H
#define SOURCES_WAITS_VIEWS_WORDS_H

#include "sources/waits/summary.h"
#include "view/sheet.h"

#include <stdio.h>

/* A lone rank has nobody to wait for. */
bool waits_are_worth_telling(const struct profile *step);

/* As "Ranks wait 41.0 s (34.0%) at solver.f90:212 for rank 2; it is in chemistry". Free it. */
char *cause_sentence(const struct analysis *a, const struct wait_cause *cause);

/* Returns NULL unless much of the waiting has no cause. Free it. */
char *uncaused_sentence(const struct profile *step);

/* Names the rank that is longest on the critical path, or returns NULL. Free it. */
char *path_sentence(const struct profile *step);

/* For the overview and the summary. */
void waits_print_lines(FILE *out, struct sheet *sheet);
void waits_print_if_unmeasured(FILE *out, struct sheet *sheet);

void waits_print_causes(FILE *out, struct sheet *sheet);

#endif
