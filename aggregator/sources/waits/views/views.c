/* Waiting in the reports' tables. */
#include "analysis/efficiency.h"
#include "model/tree.h"
#include "sources/waits/summary.h"
#include "view/source.h"
#include "view/time_split.h"

#include <stdlib.h>
#include <string.h>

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
    SHOW_SECONDS(out, "late_receiver_s", all->late_receiver_s);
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
    SHOW_RANKS(out, "ranks", &cause->all_ranks, .only = IN_TABLE | IN_JSON);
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

static void stream_json(struct json_stream *stream, struct sheet *sheet)
{
    const struct waits_digest *all = waits_digest(sheet->a->step);
    if (!all) {
        json_stream_put(stream, "waits", json_null());
        return;
    }
    json_stream_open(stream, "waits", '{');
    json_stream_put_members(stream, view_object(total_columns, sheet, all));
    view_stream(stream, "causes", &causes, sheet);
    json_stream_close(stream, '}');
}

const struct source_views waits_views = {
    VIEWS(&totals, &causes),
    .json = stream_json,
};
