#include "sources/waits/exact/settling.h"

#include "sources/waits/exact/offers.h"
#include "util/files.h"

#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_ROWS = 4096
};

/* Rows of the file that have been read and not yet written back. They start with a call's first. */
struct window {
    struct settling *settling;
    const struct answer *answer; /* the next */
    struct matched *rows;
    size_t count, room;
    uint64_t first;
};

static bool is_later(const struct answer *answer, const struct matched *row)
{
    return answer->partner_posted_ns != row->partner_posted_ns
               ? answer->partner_posted_ns > row->partner_posted_ns
               : answer->partner > row->partner;
}

/* Returns up to when the exchange may have waited for somebody else than its partner. */
static int64_t take_answers(struct window *window, size_t index)
{
    struct matched *row = &window->rows[index];
    int64_t unanswered = row->unanswered, doubt_until_ns = 0;
    row->unanswered = 0;
    for (const struct answer *answer;
         (answer = window->answer) && answer->row <= window->first + index;
         window->answer = sorter_next(window->settling->answers)) {
        unanswered--;
        row->flags |= answer->flags;
        if (answer->doubt_until_ns > doubt_until_ns)
            doubt_until_ns = answer->doubt_until_ns;
        if (is_later(answer, row)) {
            row->partner_posted_ns = answer->partner_posted_ns;
            row->partner_exchange = answer->partner_exchange;
            row->partner = answer->partner;
            row->wait_kind = answer->wait_kind;
        }
    }
    if (unanswered > 0)
        row->flags |= MATCHED_LACKS_PARTNER;
    return row->flags & MATCHED_LACKS_PARTNER ? INT64_MAX : doubt_until_ns;
}

/* Of `ns` that is spread evenly over a span, returns the part before `time_ns`. */
static int64_t part_before(int64_t ns, int64_t from_ns, int64_t to_ns, int64_t time_ns)
{
    if (time_ns <= from_ns)
        return 0;
    if (time_ns >= to_ns)
        return ns;
    if (ns == to_ns - from_ns)
        return time_ns - from_ns;
    return (int64_t)((__int128)ns * (time_ns - from_ns) / (to_ns - from_ns));
}

/* A call's time lies from its `begin_ns` on, but for that of earlier polls. */
struct portions {
    int64_t in_call_ns, in_polls_ns;
};

static struct portions time_before(const struct matched *call, int64_t time_ns)
{
    int64_t in_call_ns = call->call_ns, span_ns = call->end_ns - call->begin_ns;
    if (call->polled_from_ns < call->begin_ns && in_call_ns > span_ns)
        in_call_ns = span_ns;
    return (struct portions){
        part_before(in_call_ns, call->begin_ns, call->end_ns, time_ns),
        part_before(call->call_ns - in_call_ns, call->polled_from_ns, call->begin_ns, time_ns)};
}

static int64_t all_before(const struct matched *call, int64_t time_ns)
{
    struct portions before = time_before(call, time_ns);
    return before.in_call_ns + before.in_polls_ns;
}

/* A partner that gives and takes at one moment counts as a sender. */
static bool holds_longer(const struct matched *row, const struct matched *last)
{
    if (!last || row->partner_posted_ns != last->partner_posted_ns)
        return !last || row->partner_posted_ns > last->partner_posted_ns;
    return last->wait_kind == WAIT_LATE_RECEIVER && row->wait_kind != WAIT_LATE_RECEIVER;
}

static void settle_call(struct window *window, size_t first, size_t end)
{
    struct matched *call = &window->rows[first], *last = NULL;
    int64_t doubt_until_ns = 0, data_ns = 0;
    unsigned flags = 0;
    for (size_t i = first; i < end; i++) {
        struct matched *row = &window->rows[i];
        int64_t until_ns = take_answers(window, i);
        doubt_until_ns = until_ns > doubt_until_ns ? until_ns : doubt_until_ns;
        flags |= row->flags;
        if (row->wait_kind == WAIT_NONE)
            continue;
        last = holds_longer(row, last) ? row : last;
        if (row->wait_kind != WAIT_LATE_RECEIVER && row->partner_posted_ns > data_ns)
            data_ns = row->partner_posted_ns;
    }
    int64_t waited_ns = 0;
    if (last) {
        struct portions waited = time_before(call, last->partner_posted_ns);
        waited_ns = waited.in_call_ns + waited.in_polls_ns;
        last->wait_ns = waited.in_call_ns;
        last->polled_wait_ns = waited.in_polls_ns;
        last->late_receiver_ns = waited_ns - all_before(call, data_ns);
        last->flags |= flags & MATCHED_LACKS_PARTNER ? MATCHED_WAIT_IS_PARTIAL : 0;
    }
    int64_t doubted_ns = all_before(call, doubt_until_ns);
    call->undecided_ns = doubted_ns > waited_ns ? doubted_ns - waited_ns : 0;
}

static void align(struct matched *rows, size_t count, const struct clock_map *map)
{
    for (struct matched *row = rows; map && row < rows + count; row++) {
        row->posted_ns = clock_map_ns(map, row->posted_ns);
        row->polled_from_ns = clock_map_ns(map, row->polled_from_ns);
        row->begin_ns = clock_map_ns(map, row->begin_ns);
        row->end_ns = clock_map_ns(map, row->end_ns);
    }
}

/* Returns how many rows it has settled: all, or all but those of the last call. */
static size_t settle_window(struct window *window, bool is_last)
{
    size_t first = 0;
    for (size_t i = 1; i <= window->count; i++) {
        if (i == window->count ? is_last : window->rows[i].flags & MATCHED_STARTS_CALL) {
            settle_call(window, first, i);
            first = i;
        }
    }
    return first;
}

static bool settle_rank(struct window *window, const struct matched_rank *rank)
{
    struct settling *settling = window->settling;
    const struct clock_map *map = clocks_map(settling->clocks, rank->clock);
    const size_t size = sizeof *window->rows;
    window->first = (uint64_t)rank->first;
    for (uint64_t left = (uint64_t)rank->exchanges; left && !settling->has_failed;) {
        if (window->count == window->room) {
            window->room = window->room ? 2 * window->room : BLOCK_ROWS;
            window->rows = xreallocarray(window->rows, window->room, size);
        }
        size_t more = window->room - window->count < left ? window->room - window->count : left;
        struct matched *added = window->rows + window->count;
        if (file_read_at(settling->fd, added, more * size, (window->first + window->count) * size) <
            0) {
            settling->has_failed = true;
            break;
        }
        align(added, more, map);
        window->count += more;
        left -= more;

        size_t settled = settle_window(window, !left);
        settling->has_failed =
            file_write_at(settling->fd, window->rows, settled * size, window->first * size) < 0;
        window->first += settled;
        window->count -= settled;
        memmove(window->rows, window->rows + settled, window->count * size);
        if (!settling->conference->goes_on(settling->conference))
            return false;
    }
    return true;
}

bool settle_streams(struct settling *settling)
{
    if (!sorter_rewind(settling->answers, settling->conference))
        return false;
    struct window window = {settling, sorter_next(settling->answers)};
    bool goes_on = true;
    FOR_EACH_ROW (const struct matched_rank, rank, settling->ranks)
        goes_on = goes_on && settle_rank(&window, rank);
    free(window.rows);
    return goes_on;
}
