#include "handover.h"

#include "arguments.h"
#include "job_variables.h"
#include "protocol.h"

#include <stdio.h>
#include <stdlib.h>

/* Set if sbatch saw no spec: the SLURM_PROFILE that it inherited, after a + if it named a folder
 * and else after a -. */
#define ENV_UNSPOKEN "SLURM_JOBPROF_UNSPOKEN"
/* sbatch exports the job control environment under this prefix, whatever else it exports. */
#define CARRIED_PREFIX "SLURM_SPANK_"

static const struct {
    const char *name, *carried;
} variables[] = {
    {ENV_REQUEST, CARRIED_PREFIX ENV_REQUEST},
    {ENV_UNSPOKEN, CARRIED_PREFIX ENV_UNSPOKEN},
    {ENV_JOB_HOME, CARRIED_PREFIX ENV_JOB_HOME},
    {ENV_JOB_INDEX, CARRIED_PREFIX ENV_JOB_INDEX},
};

void handover_send(spank_t spank, bool has_spec, bool has_folder, const char *slurm_profile)
{
    char unspoken[128];
    snprintf(unspoken, sizeof unspoken, "%c%s", has_folder ? '+' : '-',
             slurm_profile ? slurm_profile : "");
    if (has_spec || !getenv(ENV_REQUEST))
        unsetenv(ENV_UNSPOKEN);
    else
        setenv(ENV_UNSPOKEN, unspoken, 1);
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *value = getenv(variables[i].name);
        unsetenv(variables[i].carried);
        if (value)
            spank_job_control_setenv(spank, variables[i].name, value, 1);
    }
}

const char *handover_receive(spank_t spank)
{
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *value = job_variable(spank, variables[i].carried);
        if (value)
            set_job_variable(spank, variables[i].name, value);
        set_job_variable(spank, variables[i].carried, NULL);
    }
    const char *value = job_variable(spank, "SLURM_PROFILE");
    const char *unspoken = job_variable(spank, ENV_UNSPOKEN);
    bool is_news = value && (!job_variable(spank, ENV_REQUEST) ||
                             (unspoken && *unspoken && strcmp(unspoken + 1, value) != 0));
    const char *spec = is_news ? arguments_spec_of_slurm_value(value) : NULL;
    if (spec && unspoken && *unspoken == '-')
        set_job_variable(spank, ENV_REQUEST, NULL);
    set_job_variable(spank, ENV_UNSPOKEN, NULL);
    return spec;
}
