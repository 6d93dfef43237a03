/* Call sites in the reports. */
#include "sources/samples/views/views.h"
#include "analysis/analysis.h"
#include "sources/sites/tables.h"
#include "util/text.h"
#include "view/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Unless --top says otherwise, text leaves out a site with less than this of the ranks' time. */
#define LEAST_SHARE 0.001
/* A site with this much is worth advice on how to get its line. */
#define TELLING_SHARE 0.01

enum {
    USUAL_SITES = 10,
    MOST_OPEN_SITES = 3,
};

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

/* A function with no name is called by its module and offset, which its place says better. */
static bool is_nameless(const struct site_key *key)
{
    return !*key->file && *key->module && text_starts_with(key->function, key->module) &&
           key->function[strlen(key->module)] == '+';
}

/* Free it. */
static char *label_of(const struct site_key *key, const char *before_function,
                      const char *before_place)
{
    char *place = site_place_text(key);
    char *label = xformat("%s%s%s%s%s", key->call, is_nameless(key) ? "" : before_function,
                          is_nameless(key) ? "" : key->function, *place ? before_place : "", place);
    free(place);
    return label;
}

static double share_of_run(const struct analysis *a, const struct site_row *site)
{
    return site->time.sum / a->digest->split.life.sum;
}

static double share_of_mpi(const struct analysis *a, const struct site_row *site)
{
    double mpi_s = 0;
    FOR_EACH_ROW (const struct merged_row, call, &a->step->calls)
        mpi_s += call->key.kind == KIND_MPI ? call->time.sum : 0;
    return site->key.kind == SITE_OF_MPI ? site->time.sum / mpi_s : NAN;
}

static void key_columns(struct listing *out, const void *item)
{
    const struct site_key *key = item;
    SHOW_TEXT(out, "call", key->call);
    SHOW_TEXT(out, "function", key->function);
    SHOW_TEXT(out, "file", or_null(key->file));
    SHOW_NUMBER(out, "line", key->line);
}

static void site_columns(struct listing *out, const void *item)
{
    const struct site_row *site = item;
    SHOW_TEXT(out, "label", view_keep(out, label_of(&site->key, "  ", "  ")), .only = IN_TEXT);
    SHOW_ALL(out, key_columns, &site->key);
    SHOW_COUNT(out, "calls", site->calls, .hint = "On all ranks. Only MPI calls are counted");
    SHOW_STAT(out, "time_s", &site->time, .title = "");
    SHOW_STAT(out, "wait_s", site->waits.ranks > 0 ? &site->waits.wait : NULL);
    SHOW_TEXT(out, "kind", site_kind_labels[site->key.kind]);
    SHOW_TEXT(out, "module", or_null(site->key.module));
    SHOW_NUMBER(out, "offset", site->key.offset);
    SHOW_TEXT(out, "naming", site_naming_labels[site->key.naming]);
    SHOW_COUNT(out, "ranks", site->ranks, .hint = "How many ranks made the call there");
    SHOW_SHARE(out, "share", share_of_run(out->a, site), .hint = "Of the ranks' whole time");
    SHOW_SHARE(out, "mpi_share", share_of_mpi(out->a, site), .title = "of MPI",
               .hint = "Of the time in all MPI calls");
    SHOW_SECONDS(out, "per_call_s", site->calls > 0 ? site->time.sum / (double)site->calls : NAN,
                 .title = "each");
    SHOW_BYTES(out, "bytes_sent", site->bytes_sent, .title = "sent");
    SHOW_COUNT(out, "open_ranks", site->open_ranks);
    SHOW_TEXT(out, "place", view_keep(out, site_place_text(&site->key)), .only = IN_PAGE,
              .title = "line");
    SHOW_STAT(out, "transfer_s", site->waits.ranks > 0 ? &site->waits.transfer : NULL);
    SHOW_SECONDS(out, "undecided_sum_s", site->waits.undecided_s);
    SHOW_SECONDS(out, "late_receiver_sum_s", site->waits.late_receiver_s);
    SHOW_SECONDS(out, "wait_error_s", hypot(site->waits.own_error_s, site->waits.shared_error_s));
}

/* Returns the sites' rows by falling time. Free it. */
static size_t *costliest_first(const struct table *sites)
{
    double *times = xcalloc(sites->count, sizeof *times);
    for (size_t i = 0; i < sites->count; i++)
        times[i] = fmax(site_at(sites, (int64_t)i)->time.sum, 0);
    size_t *order = falling_order(times, sites->count);
    free(times);
    return order;
}

/* Returns NULL unless a costly site lacks a line that the user can do something about. Free it. */
static char *advice_on_lines(const struct analysis *a)
{
    const struct site_row *worst = NULL;
    FOR_EACH_ROW (const struct site_row, site, sites_table(a->step))
        if ((site->key.naming == NAMED_WITHOUT_LINE || site->key.naming == NAMED_WITHOUT_FILE) &&
            (!worst || site->time.sum > worst->time.sum))
            worst = site;
    if (!worst || !(share_of_run(a, worst) >= TELLING_SHARE))
        return NULL;
    return worst->key.naming == NAMED_WITHOUT_LINE
               ? xformat("For source lines, compile %.40s with -g and do not strip it.",
                         worst->key.module)
               : xformat("%.30s has no lines: it was changed, out of reach, or too slow to read.",
                         worst->key.module);
}

static void add_sites(struct listing *out)
{
    const struct table *sites = sites_table(out->a->step);
    size_t *order = costliest_first(sites);
    for (size_t i = 0; i < sites->count; i++) {
        const struct site_row *site = site_at(sites, (int64_t)order[i]);
        if (!site->ranks) /* a filter has left none of its uses */
            continue;
        bool is_slight = site->key.kind != SITE_OF_MPI ? share_of_run(out->a, site) < TELLING_SHARE
                                                       : share_of_run(out->a, site) < LEAST_SHARE;
        if (out->format == IN_TEXT && !out->sheet->top && is_slight)
            out->left_out++;
        else
            view_add_top(out, site);
    }
    free(order);
}

#define SITES_IN_TEXT                                                              \
    "label calls:11 share:7 time_mean_s:9:mean time_min_s:9:min time_max_s:9:max " \
    "time_max_rank:9:max_rank"

static const struct view call_sites = {
    "call_sites",
    site_columns,
    .rows = add_sites,
    .only = IN_TABLE | IN_JSON | IN_PAGE,
    .title = "Call sites (time per rank)",
    .text = SITES_IN_TEXT,
    .usual_rows = USUAL_SITES,
    .page = "call function place kind calls share mpi_share time_mean_s time_min_s time_max_s "
            "time_max_rank per_call_s bytes_sent wait_mean_s",
};

static void use_columns(struct listing *out, const void *item)
{
    const struct site_use_row *use = item;
    const struct site_key *key =
        VIEW_PART(out, &site_at(sites_table(out->a->step), use->site)->key);
    SHOW_NUMBER(out, "rank", use->rank);
    SHOW_PATH(out, "region", use->region);
    SHOW_ALL(out, key_columns, key);
    SHOW_TEXT(out, "module", or_null(key->module));
    SHOW_NUMBER(out, "offset", key->offset);
    SHOW_COUNT(out, "calls", use->calls);
    SHOW_SECONDS(out, "time_s", use->time_s);
    SHOW_BYTES(out, "bytes_sent", use->bytes_sent);
    SHOW_SECONDS(out, "wait_s", use->waits.wait_s);
    SHOW_SECONDS(out, "transfer_s", use_transfer_s(use));
    SHOW_SECONDS(out, "undecided_s", use->waits.undecided_s);
    SHOW_SECONDS(out, "late_receiver_s", use->waits.late_receiver_s);
    SHOW_SECONDS(out, "wait_error_s", hypot(use->waits.own_error_s, use->waits.shared_error_s));
}

static const struct view rank_call_sites = {"rank_call_sites", use_columns, site_uses_table,
                                            .only = IN_TABLE};

static void print_tables(FILE *out, struct sheet *sheet)
{
    struct view view = call_sites;
    FOR_EACH_ROW (const struct site_row, site, sites_table(sheet->a->step))
        if (site->waits.wait.sum > 0)
            view.text = SITES_IN_TEXT " wait_mean_s:9:waiting";
    view_print(out, &view, sheet);
    char *advice = advice_on_lines(sheet->a);
    if (advice)
        print_shortened(out, REPORT_COLUMNS, "  %s", advice);
    free(advice);
    print_costly_paths(out, sheet);
}

static int compare_open_sites(const void *first, const void *second)
{
    const struct site_row *a = *(const struct site_row *const *)first,
                          *b = *(const struct site_row *const *)second;
    return a->first_open_rank != b->first_open_rank
               ? COMPARE(a->first_open_rank, b->first_open_rank)
               : COMPARE(a, b);
}

/* The lines of the calls that a kill or a checkpoint found ranks in. */
static void print_open_calls(FILE *out, struct sheet *sheet)
{
    const struct table *sites = sites_table(sheet->a->step);
    const struct site_row **open = xcalloc(sites->count, sizeof(struct site_row *));
    size_t count = 0;
    FOR_EACH_ROW (const struct site_row, site, sites)
        if (site->open_ranks > 0 && site->key.naming != NAMED_NOT_AT_ALL)
            open[count++] = site;
    qsort(open, count, sizeof(struct site_row *), compare_open_sites);
    for (size_t i = 0; i < count && i < MOST_OPEN_SITES; i++) {
        char *label = label_of(&open[i]->key, " in ", " at ");
        int64_t more = open[i]->open_ranks - 1;
        char *others = more ? xformat(" and %s more", figure_count(more).text) : xstrdup("");
        print_line(out, i ? "" : "Last call", "rank %" PRId64 "%s: %s", open[i]->first_open_rank,
                   others, label);
        free(others);
        free(label);
    }
    if (count > MOST_OPEN_SITES)
        print_line(out, "", "and %zu more; see open_ranks in --table call_sites",
                   count - MOST_OPEN_SITES);
    free(open);
}

static void put_in_page(json_t *details, struct sheet *sheet)
{
    char *advice = advice_on_lines(sheet->a);
    if (advice)
        json_put(details, "site_advice", json_of_text(advice));
    free(advice);
}

const struct source_views sites_views = {
    VIEWS(&call_sites, &rank_call_sites),
    .text = {[LINES_AFTER_EFFICIENCY] = print_open_calls, [TABLES_AFTER_CALLS] = print_tables},
    .page = put_in_page,
};
