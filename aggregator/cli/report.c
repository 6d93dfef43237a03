/* `jobprof report` */
#include "report/report.h"

#include "cli/commands.h"
#include "config/values.h"
#include "export/input.h"
#include "export/output.h"
#include "launch/reading.h"
#include "merge/filter.h"
#include "util/text.h"
#include "util/user.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define NOT_FOR_A_TERMINAL "a web page is not for a terminal; name a file, as in -o report.html"

static const struct format {
    const char *name;
    report_printer *print;
} formats[] = {
    {"text", report_text}, {"json", report_json}, {"csv", report_table}, {"html", report_html}};

struct call {
    const char *format_name, *ranks;
    char *output; /* NULL for the standard output */
    report_printer *print;
    bool lists_tables;
    struct filter filter;
    struct report_options options;
};

/* A repeated option adds to its list. */
static void add_to_list(const char **list, const char *more)
{
    char *longer = *list ? xformat("%s,%s", *list, more) : xstrdup(more);
    free((char *)*list);
    *list = longer;
}

static void read_options(int argc, char **argv, struct call *call)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"table", required_argument, NULL, 't'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"step", required_argument, NULL, 's'},
                                            {"ranks", required_argument, NULL, 'r'},
                                            {"rank", required_argument, NULL, 'r'},
                                            {"region", required_argument, NULL, 'g'},
                                            {"top", required_argument, NULL, 'n'},
                                            {"list-tables", no_argument, NULL, 'l'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = next_option(&report_command, argc, argv, ":ho:", options)) != -1;) {
        if (option == 'f') {
            call->format_name = optarg;
        } else if (option == 't') {
            call->options.table = optarg;
        } else if (option == 'l') {
            call->lists_tables = true;
        } else if (option == 'n') {
            call->options.top = option_top(&report_command, optarg);
        } else if (option == 'g') {
            names_add(&call->filter.regions, xstrdup(optarg));
        } else if (option == 'o') {
            free(call->output);
            call->output = strcmp(optarg, "-") == 0 ? NULL : user_expand_home(optarg);
        } else {
            add_to_list(option == 's' ? &call->filter.steps : &call->ranks, optarg);
        }
    }
}

static void call_destroy(struct call *call)
{
    free(call->output);
    free((char *)call->ranks);
    free((char *)call->filter.steps);
    free((char *)call->filter.ranks);
    names_destroy(&call->filter.regions);
}

static const struct format *find_format(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(formats); i++)
        if (strcasecmp(name, formats[i].name) == 0)
            return &formats[i];
    return NULL;
}

static const struct format *implied_format(const struct call *call)
{
    const char *dot = call->output ? strrchr(call->output, '.') : NULL;
    const struct format *format = call->options.table ? find_format("csv")
                                  : dot               ? find_format(dot + 1)
                                                      : NULL;
    return format ? format : &formats[0];
}

static int check_format(struct call *call, struct error *error)
{
    const struct format *format =
        call->format_name ? find_format(call->format_name) : implied_format(call);
    if (!format)
        return fail(error, "unknown format \"%s\": use text, json, csv or html", call->format_name);
    call->options.is_json = call->options.table && format->print == report_json;
    call->print = call->options.is_json ? report_table : format->print;
    if (call->print == report_table)
        return report_check_table(call->options.table, error);
    if (call->options.table)
        return fail(error, "--table goes with --format csv or json");
    if (call->print == report_html && !call->output && isatty(STDOUT_FILENO))
        return fail(error, NOT_FOR_A_TERMINAL);
    return 0;
}

static int check_values(struct call *call, struct error *error)
{
    if (call->output && !*call->output)
        return fail(error, "-o needs a file's name");
    if (call->filter.steps && !*call->filter.steps)
        return fail(error, "--step needs a step's id");
    if (names_contain(&call->filter.regions, ""))
        return fail(error, "--region needs a name, a path or a pattern");
    struct error cause;
    if (call->ranks &&
        !(call->filter.ranks = value_normalise(&keys[KEY_COSTLY_RANKS], call->ranks, &cause)))
        return fail(error, "--ranks: %s", cause.text);
    if (call->ranks && strcmp(call->filter.ranks, "none") == 0)
        return fail(error, "--ranks needs at least one rank");
    return 0;
}

static ssize_t write_to_output(void *output, const char *bytes, size_t size)
{
    output_bytes(output, bytes, size);
    return (ssize_t)size;
}

static int print_to_file(const struct call *call, struct job *job, struct error *error)
{
    struct output output;
    if (output_open(&output, call->output, false, error) < 0)
        return -1;
    FILE *out = fopencookie(&output, "w", (cookie_io_functions_t){.write = write_to_output});
    int result = !out ? fail(error, "out of memory")
                 : call->print == report_html && isatty(output.fd)
                     ? fail(error, NOT_FOR_A_TERMINAL)
                     : call->print(out, job, &call->options, error);
    if (out)
        fclose(out);
    if (result == 0)
        return output_commit(&output, error);
    output_abandon(&output);
    return -1;
}

static int report(const struct call *call, const char *argument, struct error *error)
{
    if (call->output && export_input_claims(&(struct export_input){.path = argument}, call->output))
        return fail(error,
                    "%s would replace a file of a profile, or pass for one; give -o another name",
                    call->output);
    signal(SIGXFSZ, SIG_IGN);
    struct job job;
    int result = profile_read_live(argument, &job, error);
    if (result == 0)
        result = job_filter(&job, &call->filter, error);
    if (result == 0)
        result = call->output ? print_to_file(call, &job, error)
                              : call->print(stdout, &job, &call->options, error);
    job_destroy(&job);
    return result;
}

static int run(int argc, char **argv)
{
    struct call call = {0};
    struct error error;
    read_options(argc, argv, &call);
    int status = EXIT_SUCCESS;
    if (call.lists_tables && argc > 2) {
        status = wrong_call(&report_command, "--list-tables takes no profile and no other option");
    } else if (call.lists_tables) {
        report_list_tables(stdout);
    } else if (check_format(&call, &error) < 0 || check_values(&call, &error) < 0) {
        status = wrong_call(&report_command, "%s", error.text);
    } else if (argc - optind != 1) {
        status = wrong_call(&report_command,
                            "name one profile: its folder, its profile.h5, or its job's id");
    } else if (report(&call, argv[optind], &error) < 0) {
        tell_user("%s", error.text);
        status = EXIT_FAILURE;
    }
    call_destroy(&call);
    return status;
}

const struct command report_command = {
    .name = "report",
    .arguments = "[OPTION...] PATH",
    .purpose = "show a profile",
    .details =
        "Shows the profile at PATH: a job's or a step's folder, a profile.h5, a step.h5, or a "
        "job's\n"
        "id, as in 123, 123_4 or 123.0. It first merges whatever has not been merged yet.\n\n"
        "  --format FORMAT    text, json, csv or html (default: as FILE ends, or else text)\n"
        "  --table NAME       only this table, as CSV or with --format json\n"
        "  --list-tables      the tables with their columns and types, as JSON\n"
        "  -o, --output FILE  the file to write (default: the standard output)\n"
        "  --step ID          only this step, or these: 0,2\n"
        "  --ranks LIST       only these ranks of each step: 0-3,7 or 0-1023:64\n"
        "  --region PATTERN   only this region and what is inside it: solve, main/solve or "
        "'halo*'\n"
        "  --top N            only the N rows with most time in each table, or all\n",
    .run = run,
};
