/* What is known about a step when its settings are worked out. */
#ifndef CONFIG_FACTS_H
#define CONFIG_FACTS_H

#include <stdint.h>

/* What is not known is NULL, or 0 tasks. No rule is held against it. */
struct step_facts {
    const char *cluster, *job_id, *job_name, *array_id, *array_index;
    const char *user, *home, *account, *partition;
    const char *submit_folder;
    const char *job_home, *index_parent; /* as the job's variables have them */
    const char *program;                 /* without its folder */
    int64_t tasks;
};

/* Fills in the user and home of this process. */
void facts_add_user(struct step_facts *facts);

/* Fills in `job_home` and `index_parent`. Each of the others does so too. */
void facts_add_places(struct step_facts *facts, const char *(*get)(void *context, const char *name),
                      void *context);

/* Fills in the job from Slurm's variables, which `get` looks up. */
void facts_add_job(struct step_facts *facts, const char *(*get)(void *context, const char *name),
                   void *context);

#endif
