/* `jobprof merge` */
#include "cli/commands.h"
#include "merge/launcher.h"
#include "merge/rebuild.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int merge_in_parallel(char *folder, const struct launcher *launcher)
{
    char *program = path_installed("lib/jobprof/jobprof-merge-mpi");
    execv(program, (char *[]){program, folder, NULL});
    if (launcher->rank == 0)
        tell_user("cannot merge in parallel: %s: %s; run it without a launcher", program,
                  strerror(errno));
    free(program);
    return EXIT_FAILURE;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    next_option(&merge_command, argc, argv, ":h", options);
    if (argc - optind != 1)
        return wrong_call(&merge_command, "name one profile's folder");
    ignore_write_signals();
    struct launcher launcher = launcher_detect();
    if (launcher.size > 1)
        return merge_in_parallel(argv[optind], &launcher);
    return rebuild_profile(argv[optind], sources_read_alone, 1);
}

const struct command merge_command = {
    .name = "merge",
    .arguments = "DIR",
    .purpose = "rebuild a profile from its rank files",
    .details =
        "Rebuilds each step.h5 and the profile.h5 in DIR from the rank files. Under srun or\n"
        "mpirun it works in parallel. A step is never replaced by one with fewer ranks.\n",
    .run = run,
};
