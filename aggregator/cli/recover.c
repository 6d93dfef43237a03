/* `jobprof recover` */
#include "cli/commands.h"
#include "launch/finish.h"
#include "launch/spool.h"

#include <stdlib.h>

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    next_option(&recover_command, argc, argv, ":h", options);
    if (optind != argc)
        return wrong_call(&recover_command, "it takes no argument");
    ignore_write_signals();

    struct names spools;
    spool_list_abandoned(&spools);
    if (!spools.count)
        tell_user("nothing to recover on this node");
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < spools.count; i++) {
        struct names sealed = {0};
        bool recovered = finish_node(spools.items[i], NULL, &sealed);
        for (size_t step = 0; recovered && step < sealed.count; step++)
            tell_user("recovered this node's ranks into %s", sealed.items[step]);
        if (!recovered)
            status = EXIT_FAILURE;
        names_destroy(&sealed);
    }
    names_destroy(&spools);
    return status;
}

const struct command recover_command = {
    .name = "recover",
    .arguments = "",
    .purpose = "save the journals that a failed write left on this node",
    .details =
        "Writes out your journals on this node whose steps ended while the profile's folder\n"
        "could not be written. Use `srun -w NODES jobprof recover` for compute nodes.\n",
    .run = run,
};
