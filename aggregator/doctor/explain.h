/* Says why a command would or would not be profiled, by the code that decides it on a node. */
#ifndef DOCTOR_EXPLAIN_H
#define DOCTOR_EXPLAIN_H

#include "config/facts.h"
#include "config/site.h"
#include "doctor/checkup.h"

/* `argv` is a call of srun, sbatch or salloc, or a program as srun would be given it. `facts` has
 * the user, and may have a job id. Nothing is run. */
void explain_command(struct checkup *checkup, const struct site *site, struct step_facts facts,
                     bool rewrite, int argc, char **argv);

#endif
