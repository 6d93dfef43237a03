/* The checks of `jobprof doctor`, which print one line for each thing that they look at. */
#ifndef DOCTOR_CHECKUP_H
#define DOCTOR_CHECKUP_H

#include "config/facts.h"
#include "config/site.h"
#include "config/slurm_files.h"

enum grade {
    GRADE_OK,
    GRADE_NOTE,
    GRADE_WARNING,
    GRADE_PROBLEM,
    GRADE_COUNT
};

struct checkup {
    size_t counts[GRADE_COUNT];
};

/* Prints the sentence on stdout, safe for a terminal, and counts it. */
void checkup_say(struct checkup *checkup, enum grade grade, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* jobprof's own files, and the plugin against Slurm's configuration and version. */
void check_installation(struct checkup *checkup, const struct slurm_files *slurm);

/* The site's file, its spool and its folder for profiles. */
void check_site(struct checkup *checkup, const struct site *site, const struct slurm_files *slurm);

/* Says why a command would or would not be profiled. `argv` is a call of srun, sbatch or salloc, or
 * a program as srun would be given it. `facts` has the user, and may have a job id. Nothing is run.
 */
void explain_command(struct checkup *checkup, const struct site *site, struct step_facts facts,
                     bool rewrite, int argc, char **argv);

/* Returns NULL unless systemd-logind runs here and has RemoveIPC on. Otherwise returns the file
 * that says so, or "" if that is its default; free it. */
char *logind_removes_ipc(void);

#endif
