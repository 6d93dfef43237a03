/* `jobprof doctor` */
#include "cli/commands.h"
#include "doctor/checkup.h"

#include <stdlib.h>

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"site", required_argument, NULL, 's'},
                                            {"user", required_argument, NULL, 'u'},
                                            {"job-id", required_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct step_facts facts = {.job_id = getenv("SLURM_JOB_ID")};
    const char *site_path = NULL;
    facts_add_user(&facts);
    for (int option; (option = next_option(&doctor_command, argc, argv, "+:h", options)) != -1;) {
        site_path = option == 's' ? optarg : site_path;
        facts.job_id = option == 'j' ? optarg : facts.job_id;
        facts.user = option == 'u' ? optarg : facts.user;
        facts.home = option == 'u' ? NULL : facts.home;
    }

    struct checkup checkup = {0};
    struct slurm_files slurm;
    struct site site;
    slurm_files_read(&slurm);
    site_load(&site, site_path ? site_path : slurm.options.site);
    check_installation(&checkup, &slurm);
    check_site(&checkup, &site, &slurm);
    if (optind < argc && slurm.slurm_conf && !slurm.plugin)
        checkup_say(&checkup, GRADE_NOTE, "no command is profiled until then; with the plugin:");
    if (optind < argc)
        explain_command(&checkup, &site, facts, !slurm.options.keeps_arguments, argc - optind,
                        argv + optind);
    site_destroy(&site);
    slurm_files_destroy(&slurm);
    return checkup.counts[GRADE_PROBLEM] ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command doctor_command = {
    .name = "doctor",
    .arguments = "[--site FILE] [--user NAME] [--job-id ID] [-- COMMAND...]",
    .purpose = "check the installation; explain whether a command would be profiled",
    .details =
        "Checks the plugin against Slurm, and the paths, permissions and site file, as this host\n"
        "sees them. The status is 1 if there is a problem. Given a COMMAND, such as\n"
        "`srun -p debug -n 4 ./app`, it also says whether that would be profiled, and why. It\n"
        "runs and changes nothing.\n\n" SITE_OPTION_HELP
        "  --user NAME  as if this user ran COMMAND\n"
        "  --job-id ID  as if its job had this id, for a site that profiles a fraction\n",
    .run = run,
};
