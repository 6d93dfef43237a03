/* `jobprof report` */
#include "report/report.h"

#include "cli/commands.h"
#include "launch/reading.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static const struct format {
    const char *name;
    report_printer *print;
} formats[] = {{"text", report_text}, {"json", report_json}};

static const struct format *find_format(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(formats); i++)
        if (strcmp(name, formats[i].name) == 0)
            return &formats[i];
    return NULL;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'}, {"help", no_argument, NULL, 'h'}, {0}};
    const struct format *format = &formats[0];
    while (next_option(&report_command, argc, argv, ":h", options) != -1)
        if (!(format = find_format(optarg)))
            return wrong_call(&report_command, "unknown format \"%s\": use text or json", optarg);
    if (argc - optind != 1)
        return wrong_call(&report_command, "name one profile: its folder, or its profile.h5");

    signal(SIGXFSZ, SIG_IGN);
    const char *path = argv[optind];
    struct gather gather = gather_to_read(path);
    struct error error;
    int result = profile_gather(&gather, path, &error);
    if (result == 0)
        result = format->print(stdout, &gather.job, &(struct report_options){0}, &error);
    if (result < 0)
        tell_user("%s", error.text);
    gather_destroy(&gather);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command report_command = {
    .name = "report",
    .arguments = "[--format text|json] PATH",
    .purpose = "show a profile",
    .details = "Shows the profile at PATH: a job's or a step's folder, a profile.h5 or a step.h5.\n"
               "Given a folder, it first merges whatever has not been merged yet.\n",
    .run = run,
};
