/* `jobprof merge` */
#include "cli/commands.h"
#include "launch/rebuild.h"
#include "merge/launcher.h"
#include "merge/progress.h"
#include "util/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_PROCESSES = 1024
};

static int merge_in_parallel(char *profile, bool shows_progress, const struct launcher *launcher)
{
    char *program = path_installed("lib/jobprof/jobprof-merge-mpi");
    execv(program, (char *[]){program, profile, shows_progress ? "progress" : "quiet", NULL});
    if (launcher->rank == 0)
        tell_user("cannot merge in parallel: %s: %s; run it without a launcher", program,
                  strerror(errno));
    free(program);
    return EXIT_FAILURE;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"processes", required_argument, NULL, 'j'},
                                            {"progress", no_argument, NULL, 'p'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    int64_t processes = 0;
    bool shows_progress = false;
    for (int option; (option = next_option(&merge_command, argc, argv, ":hj:", options)) != -1;) {
        shows_progress |= option == 'p';
        if (option == 'j' &&
            (!text_to_integer(optarg, &processes) || processes < 1 || processes > MOST_PROCESSES))
            return wrong_call(&merge_command, "--processes takes a number from 1 to %d, not \"%s\"",
                              MOST_PROCESSES, optarg);
    }
    if (argc - optind != 1)
        return wrong_call(&merge_command, "name one profile's folder");
    ignore_write_signals();
    struct launcher launcher = launcher_detect();
    if (launcher.size > 1 && processes)
        return wrong_call(&merge_command, "%s sets the number of processes; leave --processes out",
                          launcher.name);
    struct merge_means means = merge_means_of_user(shows_progress);
    if (processes) {
        means.processes = (int)processes;
        means.as_needed = false;
    }
    return launcher.size > 1 ? merge_in_parallel(argv[optind], shows_progress, &launcher)
                             : rebuild_profile(argv[optind], means);
}

const struct command merge_command = {
    .name = "merge",
    .arguments = "[OPTION...] DIR",
    .purpose = "rebuild a profile from its rank files",
    .details =
        "Rebuilds each step.h5 and the profile.h5 in DIR from the rank files. Under srun or\n"
        "mpirun, their processes share the work. A step is never replaced by one with fewer\n"
        "ranks. A job's id serves as DIR too.\n\n"
        "  -j, --processes N  with no launcher: use this many (default: up to one for each core)\n"
        "  --progress         show progress even if stderr is no terminal\n",
    .run = run,
};
