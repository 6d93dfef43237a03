/* Puts a job's data into the page that web/ holds, and shares out the page's size among steps. */
#include "report/report.h"

#include "report/html/data.h"
#include "view/time_split.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* web/embed.cmake makes it. */
extern const char html_page[];
#define DATA_MARK "@DATA@"

enum {
    DATA_BYTES = 2800000, /* which leaves the page under 3 MB */
    SUMMARY_BYTES = 900000,
    MOST_DETAILED_STEPS = 64,
    /* A step may take this part of what is left, so the longest get the finest pictures. */
    MOST_SHARERS = 8,
    LEAST_DETAIL_BYTES = 16000,
    ROWS_TO_READ = 2000000, /* for the trees' spreads, in all steps together */
    SPREAD_BINS = 64,
    SPREAD_ROWS = 400,
    FEWEST_ROWS = 6,
    FEWEST_NAME_BYTES = 80,
};

static const struct page_limits most = {
    .rows = 200, .tree_rows = 3200, .spreads = SPREAD_ROWS, .charts = 24, .name_bytes = 320};

/* JSON text; NULL for what the page leaves out. */
struct page_step {
    const struct profile *step;
    char *summary, *details;
};

struct page {
    const struct report_options *options;
    struct page_step *steps; /* by falling importance, until they are printed */
    size_t step_count, listed;
    size_t bytes;
};

/* Returns text that can stand in a <script>: with no "<" in it, nothing can end the element or open
 * a comment. Free it. */
static char *dump(const json_t *value)
{
    struct buffer plain, safe;
    json_dumpf(value, buffer_open(&plain), JSON_COMPACT | JSON_REAL_PRECISION(6));
    FILE *out = buffer_open(&safe);
    for (char *rest = buffer_close(&plain); rest;) {
        fputs(strsep(&rest, "<"), out);
        if (rest)
            fputs("\\u003c", out);
    }
    free(plain.text);
    return buffer_close(&safe);
}

static double weight_of(const struct profile *step)
{
    return fmax(step_digest(step)->elapsed_s * (double)profile_launch(step)->ranks, 0);
}

static int compare_by_start(const void *first, const void *second)
{
    return COMPARE(((const struct page_step *)first)->step,
                   ((const struct page_step *)second)->step);
}

/* A step that failed is what a reader came for, however short it was. */
static int compare_by_importance(const void *first, const void *second)
{
    const struct profile *a = ((const struct page_step *)first)->step;
    const struct profile *b = ((const struct page_step *)second)->step;
    int order = COMPARE(step_digest(a)->complete, step_digest(b)->complete);
    order = order ? order : COMPARE(weight_of(b), weight_of(a));
    return order ? order : compare_by_start(first, second);
}

static void add_summaries(struct page *page)
{
    while (page->listed < page->step_count && page->bytes < SUMMARY_BYTES) {
        struct page_step *entry = &page->steps[page->listed++];
        json_t *summary = html_summary(entry->step);
        entry->summary = dump(summary);
        page->bytes += strlen(entry->summary) + strlen("[,null],");
        json_decref(summary);
    }
}

static size_t at_most(size_t value, size_t top)
{
    return top && top < value ? top : value;
}

static void put_tables(json_t *details, struct sheet *sheet, const struct tree_spread *spread)
{
    json_t *tree = view_page_table(&html_tree_view, sheet, spread);
    page_put_bins(tree, sheet->a->step, &spread->bins);
    json_put(tree, "sampled", json_of_count(spread->sampled));
    json_t *tables = json_pack("{s:o}", html_tree_view.name, tree);
    const struct view *view;
    for (size_t i = 0; (view = view_at(i)); i++)
        if (view_appears(view, IN_PAGE | IN_CARD))
            json_put(tables, view->name, view_page_table(view, sheet, NULL));
    json_put(details, "tables", tables);
    SOURCES_CALL(views, page, details, sheet);
}

/* Halves the tables until they fit. Returns NULL if they never do. */
static char *fit_details(json_t *details, struct sheet *sheet, const struct tree_spread *spread,
                         struct page_limits *limits)
{
    for (sheet->limits = limits; limits->rows >= FEWEST_ROWS;) {
        html_put_facts(details, sheet);
        put_tables(details, sheet, spread);
        char *text = dump(details);
        if (strlen(text) <= limits->bytes)
            return text;
        free(text);
        limits->rows /= 2;
        limits->tree_rows /= 2;
        limits->spreads /= 2;
        limits->charts /= 2;
        if (limits->name_bytes > FEWEST_NAME_BYTES)
            limits->name_bytes /= 2;
    }
    return NULL;
}

static int add_details(struct page *page, struct page_step *entry, size_t most_bytes,
                       size_t rows_to_read, struct error *error)
{
    json_t *details = json_object();
    struct tree_spread spread;
    struct spread_limits limits = {SPREAD_ROWS, SPREAD_BINS, rows_to_read};
    int result = tree_spread_create(entry->step, limits, &spread, error);
    if (result == 0)
        result = html_put_ranks(details, entry->step, most_bytes / 2, error);
    if (result == 0) {
        struct analysis analysis;
        struct sheet sheet;
        struct page_limits room = most;
        room.bytes = most_bytes;
        analysis_create(entry->step, &analysis);
        sheet_create(&analysis, page->options->top, &sheet);
        entry->details = fit_details(details, &sheet, &spread, &room);
        page->bytes += entry->details ? strlen(entry->details) : 0;
        result = sheet_finish(&sheet, error);
        analysis_destroy(&analysis);
    }
    tree_spread_destroy(&spread);
    json_decref(details);
    return result;
}

static int add_all_details(struct page *page, struct error *error)
{
    size_t count = at_most(page->listed, MOST_DETAILED_STEPS);
    for (size_t i = 0; i < count; i++) {
        size_t most_bytes = (DATA_BYTES - page->bytes) / at_most(count - i, MOST_SHARERS);
        if (most_bytes < LEAST_DETAIL_BYTES)
            break;
        if (add_details(page, &page->steps[i], most_bytes, ROWS_TO_READ / count, error) < 0)
            return -1;
    }
    return 0;
}

/* Takes over `value`. */
static void print_json(FILE *out, json_t *value)
{
    char *text = dump(value);
    fputs(text, out);
    free(text);
    json_decref(value);
}

static void print_views(FILE *out)
{
    json_t *views = json_pack("{s:o}", html_tree_view.name, view_page_description(&html_tree_view));
    const struct view *view;
    for (size_t i = 0; (view = view_at(i)); i++)
        if (view_appears(view, IN_PAGE | IN_CARD))
            json_put(views, view->name, view_page_description(view));
    print_json(out, views);
}

static void print_page(FILE *out, struct page *page)
{
    const struct profile *foremost = page->steps[0].step;
    qsort(page->steps, page->listed, sizeof *page->steps, compare_by_start);
    const char *mark = strstr(html_page, DATA_MARK);
    fwrite(html_page, 1, (size_t)(mark - html_page), out);
    fputs("{\"views\":", out);
    print_views(out);
    fputs(",\"parts\":", out);
    print_json(out, page_parts());
    fputs(",\"steps\":[", out);
    size_t opens_at = 0;
    for (size_t i = 0; i < page->listed; i++) {
        const struct page_step *entry = &page->steps[i];
        fprintf(out, "%s[%s,%s]", i ? "," : "", entry->summary,
                entry->details ? entry->details : "null");
        if (entry->step == foremost)
            opens_at = i;
    }
    fprintf(out, "],\"allSteps\":%zu,\"opensAt\":%zu}", page->step_count, opens_at);
    fputs(mark + strlen(DATA_MARK), out);
}

int report_html(FILE *out, struct job *job, const struct report_options *options,
                struct error *error)
{
    if (!job->step_count)
        return fail(error, "there is no step to show");
    struct page page = {options, xcalloc(job->step_count, sizeof *page.steps), job->step_count};
    for (size_t i = 0; i < job->step_count; i++)
        page.steps[i].step = &job->steps[i];
    qsort(page.steps, page.step_count, sizeof *page.steps, compare_by_importance);
    add_summaries(&page);
    int result = add_all_details(&page, error);
    if (result == 0)
        print_page(out, &page);
    for (size_t i = 0; i < page.listed; i++) {
        free(page.steps[i].summary);
        free(page.steps[i].details);
    }
    free(page.steps);
    return result;
}
