#include "sources/waits/exact/chains/history.h"

#include "model/table.h"
#include "util/alloc.h"

#include <stdlib.h>

/* Where the latest searches in a history ended. */
struct history_hints {
    int64_t call, stretch;
};

void histories_open(struct histories *histories, const char *folder, const struct history *all,
                    size_t count)
{
    *histories =
        (struct histories){all, count, pages_open(folder, "calls", sizeof(struct past_call), count),
                           pages_open(folder, "work", sizeof(struct stretch), count),
                           xcalloc(count, sizeof *histories->hints)};
}

bool histories_close(struct histories *histories, bool keeps)
{
    bool (*close)(struct pages *) = keeps ? pages_close : pages_abandon;
    bool has_calls = close(histories->calls);
    free(histories->hints);
    return close(histories->stretches) && has_calls;
}

int64_t histories_find(const struct histories *histories, int64_t rank)
{
    if ((uint64_t)rank < histories->count && histories->all[rank].rank == rank)
        return rank;
    const struct history *found =
        bsearch(&rank, histories->all, histories->count, sizeof *found, compare_integers);
    return found ? found - histories->all : NOT_KNOWN;
}

static bool is_below(struct pages *pages, int64_t file, int64_t record, int64_t value)
{
    return *(const int64_t *)pages_get(pages, file, record) < value;
}

/* Returns the first of the records from `low` to `high` whose first field is at least `value`, or
 * else `high`. It looks near `hint` first, in steps that double. */
static int64_t search(struct pages *pages, int64_t file, int64_t low, int64_t high, int64_t value,
                      int64_t hint)
{
    int64_t at = hint < low ? low : hint < high ? hint : high - 1;
    for (int64_t step = 1; low <= at && at < high; step *= 2) {
        if (is_below(pages, file, at, value))
            low = at + 1, at += step;
        else
            high = at, at -= step;
    }
    while (low < high) {
        at = low + (high - low) / 2;
        if (is_below(pages, file, at, value))
            low = at + 1;
        else
            high = at;
    }
    return low;
}

struct moment history_moment(struct histories *histories, int64_t index, int64_t time_ns)
{
    const struct history *history = &histories->all[index];
    int64_t *hint = &histories->hints[index].call;
    time_ns = time_ns < history->end_ns ? time_ns : history->end_ns;
    *hint = search(histories->calls, history->file, history->first_call + 1, history->end_call,
                   time_ns, *hint);
    const struct past_call *call = history_call(histories, index, *hint - 1);
    struct moment moment = {*hint - 1, call->work_ns, call->waited_ns};
    int64_t still_to_wait_ns = call->partner_posted_ns - time_ns;
    if (time_ns > call->end_ns)
        moment.work_ns += time_ns - call->end_ns;
    else if (still_to_wait_ns > 0)
        moment.waited_ns -= still_to_wait_ns < call->wait_ns ? still_to_wait_ns : call->wait_ns;
    return moment;
}

static const struct stretch *stretch_at(struct histories *histories, const struct history *history,
                                        int64_t at)
{
    return pages_get(histories->stretches, history->file, at);
}

static void add(struct sums *sums, const struct stretch *stretch, int64_t ns)
{
    if (ns)
        sums_row(sums, (struct sum_key){.place = stretch->place, .function = stretch->function})
            ->ns[0] += ns;
}

/* Adds `sign` times all work up to `work_ns`, which lies in the stretch `last`. */
static void add_all_until(struct histories *histories, const struct history *history, int64_t last,
                          int64_t work_ns, int sign, struct sums *sums)
{
    int64_t done_ns = 0, first = stretch_at(histories, history, last)->totals;
    for (int64_t at = first > history->first_stretch ? first : history->first_stretch; at <= last;
         at++) {
        const struct stretch *stretch = stretch_at(histories, history, at);
        int64_t until_ns = at == last ? work_ns : stretch->until_work_ns;
        add(sums, stretch, sign * (stretch->total_ns ? stretch->total_ns : until_ns - done_ns));
        done_ns = until_ns;
    }
}

void history_add_work(struct histories *histories, int64_t index, int64_t from_work_ns,
                      int64_t to_work_ns, struct sums *sums)
{
    const struct history *history = &histories->all[index];
    int64_t *hint = &histories->hints[index].stretch;
    if (from_work_ns >= to_work_ns)
        return;
    int64_t last = search(histories->stretches, history->file, history->first_stretch,
                          history->end_stretch, to_work_ns, *hint);
    int64_t first = *hint = search(histories->stretches, history->file, history->first_stretch,
                                   last, from_work_ns + 1, last);
    int64_t first_totals = stretch_at(histories, history, first)->totals;
    if (stretch_at(histories, history, last)->totals - first > first - first_totals) {
        add_all_until(histories, history, last, to_work_ns, 1, sums);
        add_all_until(histories, history, first, from_work_ns, -1, sums);
        return;
    }
    for (int64_t at = first; at <= last; at++) {
        const struct stretch *stretch = stretch_at(histories, history, at);
        int64_t until_ns = at == last ? to_work_ns : stretch->until_work_ns;
        add(sums, stretch, until_ns - from_work_ns);
        from_work_ns = until_ns;
    }
}
