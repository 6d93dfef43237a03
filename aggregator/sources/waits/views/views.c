/* Waiting in the reports' tables. */
#include "analysis/efficiency.h"
#include "model/rank_tables.h"
#include "sources/waits/views/page.h"
#include "sources/waits/views/words.h"
#include "view/listing.h"
#include "view/source.h"

#include <stdlib.h>
#include <string.h>

/* Unless --top says otherwise, text leaves out a row with less of the ranks' time. */
#define LEAST_SHARE_IN_TEXT 0.001

enum {
    USUAL_ROWS = 8,
    PARTNERS_IN_JSON = 1000,
};

static const struct spread *if_known(const struct spread *spread)
{
    return isnan(spread->sum) ? NULL : spread;
}

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

static double share_of_windows(const struct analysis *a, double sum_s)
{
    return waits_digest(a->step) ? share_of(sum_s, waits_digest(a->step)->window_s) : NAN;
}

static void total_columns(struct listing *out, const void *item)
{
    const struct waits_digest *all = item;
    SHOW_STAT(out, "wait_s", &all->wait);
    SHOW_STAT(out, "transfer_s", &all->transfer);
    SHOW_TEXT(out, "method", wait_method_labels[all->method]);
    SHOW_STAT(out, "undecided_s", &all->undecided);
    SHOW_SECONDS(out, "wait_error_s", all->error_s);
    SHOW_STAT(out, "late_receiver_s", &all->late_receiver);
    SHOW_STAT(out, "sampled_wait_s", if_known(&all->sampled_wait));
    SHOW_COUNT(out, "measured_ranks", all->ranks);
    SHOW_SHARE(out, "wait_share", share_of_windows(out->a, all->wait.sum));
    SHOW_STAT(out, "caused_s", &all->caused);
    SHOW_SECONDS(out, "passed_on_s", all->passed_on_s);
    SHOW_SECONDS(out, "in_turn_s", all->in_turn_s);
    SHOW_SECONDS(out, "ideal_s", all->ideal_s);
    SHOW_SECONDS(out, "critical_path_s", all->path_s);
}

static void add_totals(struct listing *out)
{
    if (waits_digest(out->a->step))
        view_add(out, waits_digest(out->a->step));
}

static const struct view totals = {"waits", total_columns, .rows = add_totals, .only = IN_TABLE};

static const char *doing_key(const char *function, int64_t doing)
{
    return strcmp(function, OTHER_CAUSES) == 0 ? NULL : split_part_labels[doing];
}

static void cause_columns(struct listing *out, const void *item)
{
    const struct wait_cause *cause = item;
    SHOW_RANKS(out, "ranks", &cause->all_ranks);
    SHOW_PATH(out, "region", cause->region);
    SHOW_TEXT(out, "function", or_null(cause->function));
    SHOW_TEXT(out, "doing", doing_key(cause->function, cause->doing));
    SHOW_SECONDS(out, "caused_s", cause->caused_s);
    SHOW_SHARE(out, "share", share_of_windows(out->a, cause->caused_s));
    SHOW_SECONDS(out, "passed_on_s", cause->passed_on_s);
    SHOW_SECONDS(out, "in_turn_s", cause->in_turn_s);
    SHOW_NUMBER(out, "top_rank", cause->top_rank);
    SHOW_SECONDS(out, "top_rank_s", cause->top_rank_s);
    SHOW_TEXT(out, "waited_in", or_null(cause->call));
    SHOW_TEXT(out, "waited_at", or_null(cause->place));
}

static void add_causes(struct listing *out)
{
    FOR_EACH_ROW (const struct wait_cause, cause, all_wait_causes(out->sheet->ranks))
        view_add_top(out, cause);
}

static const struct view causes = {"wait_causes", cause_columns, .rows = add_causes,
                                   .only = IN_TABLE, .needs = NEEDS_RANK_ANALYSIS};

/* The sum of the call_waits_rows of one call, or of one region. */
struct wait_sum {
    struct call_waits_row row;
    const struct tree_key *call;
};

static const struct schema sum_schema = {.row_size = sizeof(struct wait_sum)};

static int compare_calls(const void *a, const void *b)
{
    return strcmp(((const struct wait_sum *)a)->call->name,
                  ((const struct wait_sum *)b)->call->name);
}

static int compare_regions(const void *a, const void *b)
{
    return COMPARE(((const struct wait_sum *)a)->call->parent,
                   ((const struct wait_sum *)b)->call->parent);
}

static bool add_to_sum(void *kept, const void *next)
{
    struct call_waits_row *sum = kept;
    const struct call_waits_row *more = next;
    sum->node = more->node < sum->node ? more->node : sum->node;
    sum->wait_us = add_counts(sum->wait_us, more->wait_us);
    sum->transfer_us = add_counts(sum->transfer_us, more->transfer_us);
    sum->undecided_us = add_counts(sum->undecided_us, more->undecided_us);
    sum->late_receiver_us = add_counts(sum->late_receiver_us, more->late_receiver_us);
    sum->shared_error_us = add_counts(sum->shared_error_us, more->shared_error_us);
    sum->own_variance = add_counts(sum->own_variance, more->own_variance);
    return true;
}

static bool fold_call(void *kept, const void *next)
{
    return compare_calls(kept, next) == 0 && add_to_sum(kept, next);
}

static bool fold_region(void *kept, const void *next)
{
    return compare_regions(kept, next) == 0 && add_to_sum(kept, next);
}

static int compare_longest_waits(const void *first, const void *second)
{
    const struct call_waits_row *a = first, *b = second;
    int order = COMPARE(b->wait_us, a->wait_us);
    order = order ? order : COMPARE(b->transfer_us, a->transfer_us);
    return order ? order : COMPARE(a->node, b->node);
}

static double seconds_of(int64_t us)
{
    return (double)us / 1e6;
}

static void add_sums(struct listing *out, int (*compare)(const void *, const void *),
                     bool (*fold)(void *, const void *))
{
    const struct profile *step = out->a->step;
    struct table sums = {&sum_schema};
    FOR_EACH_ROW (const struct call_waits_row, row, call_waits_table(step))
        table_append(&sums, &(struct wait_sum){*row, table_row(&step->tree, (size_t)row->node)});
    table_fold(&sums, compare, fold);
    table_sort(&sums, compare_longest_waits);
    FOR_EACH_ROW (const struct wait_sum, sum, &sums) {
        double all_s = seconds_of(sum->row.wait_us) + seconds_of(sum->row.transfer_us) +
                       seconds_of(sum->row.undecided_us);
        if (out->format == IN_TEXT && !out->sheet->top &&
            !(share_of_windows(out->a, all_s) >= LEAST_SHARE_IN_TEXT))
            continue;
        view_add_top(out, sum);
    }
    table_clear(&sums);
}

static double error_s(const struct call_waits_row *row)
{
    return hypot(seconds_of(row->shared_error_us),
                 sqrt((double)row->own_variance) * VARIANCE_UNIT_S);
}

static void sum_columns(struct listing *out, const void *item)
{
    const struct call_waits_row *row = item;
    const unsigned for_programs = IN_TABLE | IN_JSON, for_people = IN_TEXT | IN_PAGE;
    const struct analysis *a = out->a;
    SHOW_SECONDS(out, "wait_sum_s", seconds_of(row->wait_us), .only = for_programs);
    SHOW_SECONDS(out, "transfer_sum_s", seconds_of(row->transfer_us), .only = for_programs);
    SHOW_SECONDS(out, "undecided_sum_s", seconds_of(row->undecided_us), .only = for_programs);
    SHOW_SECONDS(out, "late_receiver_sum_s", seconds_of(row->late_receiver_us),
                 .only = for_programs);
    SHOW_SECONDS(out, "wait_error_s", error_s(row), .only = for_programs);
    SHOW_SHARE(out, "wait_share", share_of_windows(a, seconds_of(row->wait_us)), .title = "of run",
               .hint = "Waiting, as a share of the ranks\u2019 time from MPI_Init to MPI_Finalize");
    SHOW_SECONDS(out, "waiting", waits_per_rank(a->step, seconds_of(row->wait_us)),
                 .only = for_people, .hint = "For a partner that had not begun its side");
    SHOW_SECONDS(out, "error", waits_per_rank(a->step, error_s(row)), .only = for_people,
                 .title = "+/-", .hint = "The standard error of the waiting",
                 .is_blank = out->writer && !(error_s(row) > 0));
    SHOW_SECONDS(out, "transfer", waits_per_rank(a->step, seconds_of(row->transfer_us)),
                 .only = for_people);
    SHOW_SECONDS(out, "undecided", waits_per_rank(a->step, seconds_of(row->undecided_us)),
                 .only = for_people, .hint = "Waiting or transfer; it cannot be told which");
}

#define SUMS_IN_TEXT " waiting:10 error:10 wait_share:8 transfer:10 undecided:11"

static void call_columns(struct listing *out, const void *item)
{
    const struct wait_sum *sum = item;
    SHOW_TEXT(out, "name", sum->call->name, .title = "call");
    sum_columns(out, sum);
}

static void add_calls(struct listing *out)
{
    add_sums(out, compare_calls, fold_call);
}

static const struct view calls = {
    "call_waits",
    call_columns,
    call_waits_table,
    add_calls,
    .only = IN_TABLE | IN_PAGE,
    .title = "Waiting by call (time per rank)",
    .text = "name" SUMS_IN_TEXT,
    .usual_rows = USUAL_ROWS,
};

static const char *region_label(struct listing *out, int64_t region)
{
    return view_keep(out, region == NOT_KNOWN ? xstrdup("(outside regions)")
                                              : path_end(out->a, region, " > "));
}

static void region_columns(struct listing *out, const void *item)
{
    const struct wait_sum *sum = item;
    SHOW_TEXT(out, "label", region_label(out, sum->call->parent), .only = IN_TEXT | IN_PAGE,
              .title = "region");
    SHOW_PATH(out, "region", sum->call->parent, .only = IN_TABLE | IN_JSON);
    sum_columns(out, sum);
}

static void add_regions(struct listing *out)
{
    add_sums(out, compare_regions, fold_region);
}

static const struct view regions = {
    "region_waits",
    region_columns,
    call_waits_table,
    add_regions,
    .only = IN_TABLE | IN_PAGE,
    .title = "Waiting by region (time per rank)",
    .text = "label" SUMS_IN_TEXT,
    .usual_rows = USUAL_ROWS,
};

/* What the mean rank spends in a region itself, outside MPI. */
static double mean_outside_s(const struct analysis *a, int64_t region)
{
    if (region != NOT_KNOWN)
        return ((const struct merged_row *)table_row(&a->step->tree, (size_t)region))->compute.mean;
    double in_regions_s = 0;
    FOR_EACH_ROW (const struct merged_row, row, &a->step->tree)
        if (row->key.kind == KIND_REGION && row->key.parent == NOT_KNOWN)
            in_regions_s += row->time.mean - row->mpi.mean;
    /* Regions that reach beyond MPI_Init or MPI_Finalize, or that threads share, can have more. */
    double rest_s = a->digest->efficiency.mean_compute_s - in_regions_s;
    return rest_s >= 0 ? rest_s : NAN;
}

static void path_columns(struct listing *out, const void *item)
{
    const struct critical_path_row *row = item;
    SHOW_TEXT(out, "label", region_label(out, row->region), .only = IN_TEXT | IN_PAGE,
              .title = "region");
    SHOW_PATH(out, "region", row->region, .only = IN_TABLE | IN_JSON);
    SHOW_SECONDS(out, "time_s", (double)row->time_ns / 1e9, .title = "on path");
    SHOW_SHARE(out, "share",
               share_of((double)row->time_ns / 1e9, out->a->digest->efficiency.window_s),
               .title = "of run");
    SHOW_SECONDS(out, "mpi_s", (double)row->mpi_ns / 1e9, .title = "in MPI");
    SHOW_SECONDS(out, "compute_s", fmax((double)(row->time_ns - row->mpi_ns) / 1e9, 0),
                 .title = "outside MPI");
    SHOW_SECONDS(out, "mean_compute_s", mean_outside_s(out->a, row->region), .title = "mean rank",
                 .hint = "Its time outside MPI in that region. If the path has more, the work is "
                         "uneven or serial");
}

static void add_path(struct listing *out)
{
    const struct table *table = critical_path_table(out->a->step);
    const struct critical_path_row *rows = table->rows;
    double *times = xcalloc(table->count, sizeof *times);
    for (size_t i = 0; i < table->count; i++)
        times[i] = (double)rows[i].time_ns;
    size_t *order = falling_order(times, table->count);
    for (size_t i = 0; i < table->count; i++)
        view_add_top(out, &rows[order[i]]);
    free(order);
    free(times);
}

static const struct view path = {
    "critical_path",
    path_columns,
    critical_path_table,
    add_path,
    .only = IN_TABLE | IN_PAGE,
    .title = "Critical path",
    .subject = "The critical path is",
    .text = "label share:8 time_s:10 mpi_s:10 compute_s:13 mean_compute_s:11",
    .usual_rows = USUAL_ROWS,
};

static void rank_columns(struct listing *out, const void *item)
{
    const struct rank_waits_row *row = item;
    SHOW_NUMBER(out, "rank", row->rank);
    SHOW_TEXT(out, "method", wait_method_labels[row->method]);
    SHOW_SECONDS(out, "wait_s", row->waits.wait_s);
    SHOW_SECONDS(out, "transfer_s", row->transfer_s);
    SHOW_SECONDS(out, "undecided_s", row->waits.undecided_s);
    SHOW_SECONDS(out, "late_receiver_s", row->waits.late_receiver_s);
    SHOW_SECONDS(out, "wait_error_s", hypot(row->waits.own_error_s, row->waits.shared_error_s));
    SHOW_SECONDS(out, "sampled_wait_s", row->sampled_wait_s);
    SHOW_SECONDS(out, "caused_s", row->caused_s);
    SHOW_SECONDS(out, "passed_on_s", row->passed_on_s);
    SHOW_SECONDS(out, "in_turn_s", row->in_turn_s);
    SHOW_SECONDS(out, "critical_path_s", row->path_s);
}

/* It names no table, as that has no region and is narrowed to --region all the same. */
static void add_ranks(struct listing *out)
{
    view_scan(out, rank_waits_table(out->a->step), 0, INT64_MAX, view_add);
}

static const struct view ranks = {"rank_waits", rank_columns, .rows = add_ranks, .only = IN_TABLE};

static void partner_columns(struct listing *out, const void *item)
{
    const struct wait_partner_row *row = item;
    SHOW_NUMBER(out, "rank", row->rank);
    SHOW_PATH(out, "region", row->region);
    SHOW_NUMBER(out, "waited_for", row->late_rank);
    SHOW_SECONDS(out, "wait_s", (double)row->wait_ns / 1e9);
}

static int compare_longest_partners(const void *first, const void *second)
{
    const struct wait_partner_row *a = first, *b = second;
    int order = COMPARE(b->wait_ns, a->wait_ns);
    order = order ? order : COMPARE(a->rank, b->rank);
    order = order ? order : COMPARE(a->region, b->region);
    return order ? order : COMPARE(a->late_rank, b->late_rank);
}

static void keep_longest_partners(const struct table *rows, void *longest)
{
    struct table *kept = longest;
    int64_t least_ns =
        kept->count < PARTNERS_IN_JSON
            ? 0
            : ((const struct wait_partner_row *)table_row(kept, kept->count - 1))->wait_ns;
    FOR_EACH_ROW (const struct wait_partner_row, row, rows)
        if (row->wait_ns > least_ns)
            table_append(kept, row);
    table_sort(kept, compare_longest_partners);
    kept->count = kept->count < PARTNERS_IN_JSON ? kept->count : PARTNERS_IN_JSON;
}

/* The table has them all, and the JSON report the longest. */
static void add_partners(struct listing *out)
{
    const struct table *all = wait_partners_table(out->a->step);
    if (out->format == IN_TABLE) {
        view_scan(out, all, 0, INT64_MAX, view_add);
        return;
    }
    struct table longest = {all->schema};
    struct sheet *sheet = out->sheet;
    if (!sheet->is_damaged)
        sheet->is_damaged = step_scan(out->a->step, all, 0, INT64_MAX, keep_longest_partners,
                                      &longest, &sheet->error) < 0;
    FOR_EACH_ROW (const struct wait_partner_row, row, &longest)
        view_add_top(out, row);
    table_clear(&longest);
}

static const struct view partners = {"wait_partners", partner_columns, wait_partners_table,
                                     add_partners, .only = IN_TABLE};

static void rank_cause_columns(struct listing *out, const void *item)
{
    const struct rank_cause_row *row = item;
    SHOW_NUMBER(out, "rank", row->rank);
    SHOW_PATH(out, "region", row->region);
    SHOW_TEXT(out, "function", or_null(row->function));
    SHOW_TEXT(out, "doing", doing_key(row->function, row->doing));
    SHOW_SECONDS(out, "caused_s", row->caused_s);
    SHOW_SECONDS(out, "passed_on_s", row->passed_on_s);
    SHOW_SECONDS(out, "in_turn_s", row->in_turn_s);
}

static const struct view rank_causes = {"rank_wait_causes", rank_cause_columns, rank_causes_table,
                                        .only = IN_TABLE};

static void stream_json(struct json_stream *stream, struct sheet *sheet)
{
    const struct profile *step = sheet->a->step;
    if (!waits_digest(step)) {
        json_stream_put(stream, "waits", json_null());
        return;
    }
    json_stream_open(stream, "waits", '{');
    json_stream_put_members(stream, view_object(total_columns, sheet, waits_digest(step)));
    view_stream(stream, "causes", &causes, sheet);
    view_stream(stream, "calls", &calls, sheet);
    view_stream(stream, "regions", &regions, sheet);
    if (waits_digest(step)->path_s > 0 || critical_path_table(step)->count)
        view_stream(stream, "critical_path", &path, sheet);
    else
        json_stream_put(stream, "critical_path", json_null());
    view_stream(stream, "per_rank", &ranks, sheet);
    view_stream(stream, "partners", &partners, sheet);
    json_stream_close(stream, '}');
}

static bool has_waits_in_regions(const struct profile *step)
{
    FOR_EACH_ROW (const struct call_waits_row, row, call_waits_table(step))
        if (((const struct tree_key *)table_row(&step->tree, (size_t)row->node))->parent !=
            NOT_KNOWN)
            return true;
    return false;
}

static void print_tables(FILE *out, struct sheet *sheet)
{
    const struct profile *step = sheet->a->step;
    if (!waits_are_worth_telling(step))
        return;
    view_print(out, &calls, sheet);
    if (has_waits_in_regions(step))
        view_print(out, &regions, sheet);
    waits_print_causes(out, sheet);
    view_print(out, &path, sheet);
    char *sentence = path_sentence(step);
    if (sentence)
        fprintf(out, "  %s\n", sentence);
    free(sentence);
}

const struct source_views waits_views = {
    VIEWS(&totals, &causes, &calls, &regions, &path, &ranks, &partners, &rank_causes),
    .text = {[LINES_AFTER_EFFICIENCY] = waits_print_lines,
             [LINES_BEFORE_RESOURCES] = waits_print_if_unmeasured,
             [TABLES_AFTER_CALLS] = print_tables},
    .json = stream_json,
    .page = waits_put_in_page,
};
