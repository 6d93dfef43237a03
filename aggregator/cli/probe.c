/* `jobprof probe JOB[,JOB...] glance|checkpoint`: what `top` and `report` run on each node. It
 * answers each line on its input, and ends with that. */
#include "live/probe.h"
#include "cli/commands.h"
#include "config/site.h"
#include "live/watcher.h"
#include "seal/seal.h"

#include <stdlib.h>
#include <string.h>

#define CHECKPOINT_SECONDS 60

static int run(int argc, char **argv)
{
    if (argc != 3)
        return wrong_call(NULL, "`jobprof probe` is for `jobprof top`");
    struct site site;
    site_find(&site, NULL);
    struct probe_request request = {settings_text(&site.settings, KEY_SPOOL),
                                    .node = getenv("SLURMD_NODENAME"),
                                    .writes_checkpoints = strcmp(argv[2], "checkpoint") == 0};
    for (char *rest = argv[1]; rest;)
        names_add(&request.job_ids, xstrdup(strsep(&rest, ",")));
    offer_to_oom_killer();
    tell_to(AUDIENCE_NOBODY);
    seal_set_deadline(request.writes_checkpoints ? CHECKPOINT_SECONDS : 0);
    int64_t number = 0;
    for (int letter; (letter = getchar()) != EOF && !ferror(stdout);) {
        if (letter != '\n')
            continue;
        struct glance glance;
        glance_init(&glance);
        probe_node(&request, &glance);
        glance_print(stdout, &glance, ++number);
        fflush(stdout);
        glance_destroy(&glance);
    }
    names_destroy(&request.job_ids);
    split_memory_destroy(&request.memory);
    site_destroy(&site);
    return EXIT_SUCCESS;
}

const struct command probe_command = {.name = "probe", .run = run};
