/* The environment of a step's tasks, as slurmstepd holds it. */
#ifndef SPANK_JOB_VARIABLES_H
#define SPANK_JOB_VARIABLES_H

#include <slurm/spank.h>
#include <string.h>

/* Returns the job's variable, uncopied, or NULL. */
static inline const char *job_variable(void *spank, const char *name)
{
    char **environment = NULL;
    size_t length = strlen(name);
    spank_get_item(spank, S_JOB_ENV, &environment);
    for (char **entry = environment; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

/* NULL unsets it. */
static inline void set_job_variable(void *spank, const char *name, const char *value)
{
    if (value)
        spank_setenv(spank, name, value, 1);
    else
        spank_unsetenv(spank, name);
}

#endif
