/* `jobprof site` */
#include "site/print.h"

#include "cli/commands.h"
#include "config/quantity.h"
#include "site/scan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

static const char *const format_names[] = {"text", "json", "csv"};
static site_printer *const printers[] = {site_text, site_json, site_csv};

static void add_table(struct site_options *options, enum grouping by)
{
    for (size_t i = 0; i < options->table_count; i++)
        if (options->tables[i] == by)
            return;
    options->tables[options->table_count++] = by;
}

static void add_tables(struct site_options *options, char *list)
{
    while (list)
        add_table(options, option_choice(&site_command, "--by", strsep(&list, ","), grouping_labels,
                                         GROUPINGS));
}

static bool read_date(const char *text, double *unix_s)
{
    static const char *const forms[] = {"%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S",
                                        "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S"};
    for (size_t i = 0; i < LENGTH_OF(forms); i++) {
        struct tm local = {.tm_isdst = -1};
        const char *end = strptime(text, forms[i], &local);
        if (!end || *end)
            continue;
        int day = local.tm_mday;
        *unix_s = (double)mktime(&local);
        return local.tm_mday == day && *unix_s >= 0; /* not 30 February, nor the year 26 */
    }
    return false;
}

/* A bare 30 would be seconds, and 6m minutes, and either would leave next to nothing. */
static bool read_age(const char *text, double *unix_s)
{
    const char *unit = text + strspn(text, "0123456789.eE+- ");
    double age_s;
    if (!*unit || strcasecmp(unit, "m") == 0 ||
        quantity_parse(QUANTITY_DURATION, text, &age_s, &(struct error){{0}}) < 0)
        return false;
    *unix_s = fmax((double)time(NULL) - age_s, 0);
    return true;
}

static double read_moment(const char *option, const char *text)
{
    double unix_s;
    if (!read_date(text, &unix_s) && !read_age(text, &unix_s))
        exit(wrong_call(&site_command,
                        "%s: \"%s\" is not a date, such as 2026-01-31 or 2026-01-31T08:00, or an "
                        "age, such as 30d or 90min",
                        option, text));
    return unix_s;
}

static int show(struct site_sums *site, site_printer *print, const struct site_options *options)
{
    struct site_steps found;
    struct error error;
    site_steps_init(&found);
    int result = site_scan(site->folder, &found, &error);
    if (result == 0) {
        site->found = &found;
        site_sums_add_up(site);
        print(stdout, site, options);
        if (print == site_csv)
            site_print_skipped(stderr, site, 0);
        site_sums_destroy(site);
        site->found = NULL;
    } else {
        tell_user("%s", error.text);
    }
    site_steps_destroy(&found);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
    static const struct option known[] = {{"format", required_argument, NULL, 'f'},
                                          {"by", required_argument, NULL, 'b'},
                                          {"top", required_argument, NULL, 't'},
                                          {"since", required_argument, NULL, 's'},
                                          {"until", required_argument, NULL, 'u'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct site_sums site = {.since_unix_s = -INFINITY, .until_unix_s = INFINITY};
    struct site_options options = {0};
    site_printer *print = site_text;
    for (int option; (option = next_option(&site_command, argc, argv, ":h", known)) != -1;) {
        if (option == 'f')
            print = printers[option_choice(&site_command, "--format", optarg, format_names,
                                           LENGTH_OF(format_names))];
        else if (option == 'b')
            add_tables(&options, optarg);
        else if (option == 't')
            options.top = option_top(&site_command, optarg);
        else if (option == 's')
            site.since_unix_s = read_moment("--since", optarg);
        else
            site.until_unix_s = read_moment("--until", optarg);
    }
    if (argc - optind != 1)
        return wrong_call(&site_command, "name one folder");
    if (site.until_unix_s <= site.since_unix_s)
        return wrong_call(&site_command, "--until is not after --since");
    if (print == site_csv && options.table_count > 1)
        return wrong_call(&site_command, "CSV holds one table, so give --by one name");
    if (!options.table_count)
        for (enum grouping by = 0; by < GROUPINGS; by++)
            add_table(&options, by);
    site.folder = argv[optind];
    return show(&site, print, &options);
}

const struct command site_command = {
    .name = "site",
    .arguments = "[OPTION...] DIR",
    .purpose = "rank many jobs' users, accounts and programs by core-hours lost",
    .details =
        "Adds up all profiles under DIR, at any depth. It writes nothing and follows no link.\n"
        "Profiles that cannot be read are counted and named.\n\n"
        "  --by LIST        the tables: user, account, executable, job, finding (default: all,\n"
        "                   and for CSV, user)\n"
        "  --top N          the first N rows of each (default: 10 in text, else all)\n"
        "  --since WHEN     only steps that started then or later: 2026-01-31, 2026-01-31T08:00,\n"
        "                   or an age such as 30d\n"
        "  --until WHEN     and before then\n"
        "  --format FORMAT  text (the default), json or csv\n",
    .run = run,
};
