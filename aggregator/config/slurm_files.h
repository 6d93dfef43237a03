/* What Slurm's own configuration says about jobprof. It reads files, and asks no daemon. */
#ifndef CONFIG_SLURM_FILES_H
#define CONFIG_SLURM_FILES_H

#include "options.h"
#include "util/files.h"

/* What is not there is NULL. */
struct slurm_files {
    char *slurm_conf, *plugstack_conf;
    char *cluster; /* in lower case, as Slurm has it */
    char *plugin;  /* this and the next three are from jobprof's line in plugstack.conf */
    struct plugin_options options;
    struct names ignored_arguments;
    bool is_required;
    bool has_private_tmp; /* job_container/tmpfs, or its later name */
};

void slurm_files_read(struct slurm_files *files);
void slurm_files_destroy(struct slurm_files *files);

/* Returns the cluster that this machine belongs to, or NULL. */
char *slurm_own_cluster(void);

#endif
