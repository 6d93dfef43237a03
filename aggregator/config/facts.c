#include "config/facts.h"

#include "protocol.h"
#include "util/user.h"
#include "variables.h"

#include <string.h>

void facts_add_places(struct step_facts *facts, const char *(*get)(void *context, const char *name),
                      void *context)
{
    const char *home = get(context, get(context, ENV_JOB_HOME) ? ENV_JOB_HOME : "HOME");
    facts->job_home = home && *home == '/' ? home : NULL;
    facts->index_parent = get(context, ENV_JOB_INDEX);
}

void facts_add_user(struct step_facts *facts)
{
    facts->user = user_name();
    facts->home = user_home();
    facts_add_places(facts, own_variables.get, NULL);
}

void facts_add_job(struct step_facts *facts, const char *(*get)(void *context, const char *name),
                   void *context)
{
    const char *account = get(context, "SLURM_JOB_ACCOUNT");
    const char *partition = get(context, "SLURM_JOB_PARTITION");
    const char *own_name = get(context, ENV_JOB_NAME);
    facts->cluster = get(context, "SLURM_CLUSTER_NAME");
    facts->job_id = get(context, "SLURM_JOB_ID");
    facts->job_name = own_name ? own_name : get(context, "SLURM_JOB_NAME");
    const char *array = get(context, "SLURM_ARRAY_JOB_ID"),
               *parents = get(context, ENV_PARENT_ARRAY);
    if (array && !(parents && strcmp(parents, array) == 0)) {
        facts->array_id = array;
        facts->array_index = get(context, "SLURM_ARRAY_TASK_ID");
    }
    facts->account = account ? account : "";
    facts->partition = partition ? partition : "";
    facts->submit_folder = get(context, "SLURM_SUBMIT_DIR");
    facts_add_places(facts, get, context);
}
