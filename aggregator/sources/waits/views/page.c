#include "sources/waits/views/page.h"

#include "analysis/efficiency.h"
#include "model/rank_tables.h"
#include "sources/waits/views/words.h"
#include "util/alloc.h"
#include "view/as_page.h"

#include <stdlib.h>

enum {
    MOST_BINS = 64,
    FEWEST_BINS = 8,
};

struct wait_matrix {
    struct rank_bins waiters, late; /* the selected ranks, and all */
    double *cells_s;                /* [waiter's bin * late.count + late rank's bin] */
    double others_s;                /* for partners that were too many to keep apart */
    int64_t *measured;              /* for each bin of waiters */
};

static void add_partners(const struct table *rows, void *context)
{
    struct wait_matrix *m = context;
    FOR_EACH_ROW (const struct wait_partner_row, row, rows)
        *(row->late_rank == NOT_KNOWN
              ? &m->others_s
              : &m->cells_s[rank_bin(&m->waiters, row->rank) * m->late.count +
                            rank_bin(&m->late, row->late_rank)]) += (double)row->wait_ns / 1e9;
}

static void count_measured(const struct table *rows, void *context)
{
    struct wait_matrix *m = context;
    FOR_EACH_ROW (const struct rank_waits_row, row, rows)
        m->measured[rank_bin(&m->waiters, row->rank)]++;
}

static void scan(struct sheet *sheet, const struct table *table, rows_visitor *visit,
                 struct wait_matrix *m)
{
    if (!sheet->is_damaged)
        sheet->is_damaged = step_scan(sheet->a->step, table, m->waiters.first, m->waiters.last,
                                      visit, m, &sheet->error) < 0;
}

/* It has only the cells with waiting, each as its index and its seconds. */
static json_t *matrix_json(struct sheet *sheet)
{
    const struct profile *step = sheet->a->step;
    size_t bins = MOST_BINS;
    while (bins > FEWEST_BINS && bins > sheet->limits->rows / 3)
        bins /= 2;
    struct wait_matrix m = {step_bins(step, bins),
                            rank_bins_of(0, profile_launch(step)->ranks - 1, bins)};
    m.cells_s = xcalloc(m.waiters.count * m.late.count, sizeof *m.cells_s);
    m.measured = xcalloc(m.waiters.count, sizeof *m.measured);
    scan(sheet, wait_partners_table(step), add_partners, &m);
    scan(sheet, rank_waits_table(step), count_measured, &m);
    json_t *cells = json_array(), *measured = json_array();
    for (size_t i = 0; i < m.waiters.count * m.late.count; i++)
        if (m.cells_s[i] > 0)
            json_array_append_new(cells,
                                  json_pack("[I, o]", (json_int_t)i, json_of_real(m.cells_s[i])));
    for (size_t i = 0; i < m.waiters.count; i++)
        json_array_append_new(measured, json_of_count(m.measured[i]));
    json_t *chart =
        json_pack("{s:o, s:o, s:o, s:o}", "cells", cells, "measured", measured, "lateWidth",
                  json_of_count(m.late.width), "others", json_of_real(m.others_s));
    page_put_bins(chart, step, &m.waiters);
    free(m.measured);
    free(m.cells_s);
    return chart;
}

static json_t *cause_json(const struct sheet *sheet, const struct wait_cause *cause)
{
    const struct profile *step = sheet->a->step;
    char *sentence = cause_sentence(sheet->a, cause);
    json_t *object =
        json_pack("{s:o, s:s, s:o}", "sentence", page_text(sentence, 4 * sheet->limits->name_bytes),
                  "doing", split_part_labels[cause->doing], "share",
                  json_of_real(share_of(cause->caused_s, waits_digest(step)->window_s)));
    free(sentence);
    return object;
}

/* Takes over `sentence`, which may be NULL. */
static void put_sentence(json_t *object, const char *key, char *sentence)
{
    json_put(object, key, sentence ? json_of_text(sentence) : json_null());
    free(sentence);
}

void waits_put_in_page(json_t *details, struct sheet *sheet)
{
    const struct profile *step = sheet->a->step;
    if (!waits_are_worth_telling(step))
        return;
    const struct waits_digest *all = waits_digest(step);
    json_t *waits = json_object(), *causes = json_array();
    FOR_EACH_ROW (const struct wait_cause, cause, causes_digest_table(step))
        if (json_array_size(causes) < page_rows(sheet, sheet->limits->rows))
            json_array_append_new(causes, cause_json(sheet, cause));
    json_put(waits, "isExact", json_boolean(all->method == WAITS_EXACT));
    json_put(waits, "waiting", json_of_real(all->wait.mean));
    json_put(waits, "transfer", json_of_real(all->transfer.mean));
    json_put(waits, "undecided", json_of_real(all->undecided.mean));
    json_put(waits, "error", json_of_real(waits_per_rank(step, all->error_s)));
    json_put(waits, "window", json_of_real(waits_per_rank(step, all->window_s)));
    json_put(waits, "causes", page_table(causes, (size_t)all->causes));
    put_sentence(waits, "uncaused", uncaused_sentence(step));
    put_sentence(waits, "onPath", path_sentence(step));
    json_put(waits, "matrix", matrix_json(sheet));
    json_put(details, "waits", waits);
}
