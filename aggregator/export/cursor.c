#include "export/cursor.h"

/* Bisects the track, down to a block. What cannot be read is taken to be late enough. */
static int64_t find_near(const struct cursor *cursor)
{
    const struct time_range *range = &cursor->range;
    int64_t low = cursor->next, high = cursor->end;
    int64_t reach_ns = cursor->map ? 2 * TRACE_LONG_NS : TRACE_LONG_NS; /* a map may stretch them */
    while (range->from_ns > reach_ns && high - low > CURSOR_BLOCK_EVENTS) {
        int64_t middle = low + (high - low) / 2;
        struct trace_event event;
        if (trace_read(cursor->reader, middle, 1, &event, &(struct error){{0}}) == 0 &&
            event.begin_unix_ns >= 0 &&
            clock_map_ns(cursor->map, event.begin_unix_ns) - range->origin_unix_ns <
                range->from_ns - reach_ns)
            low = middle;
        else
            high = middle;
    }
    return low;
}

void cursor_start(struct cursor *cursor, int64_t first, int64_t count)
{
    cursor->next = first;
    cursor->end = first + count;
    cursor->used = cursor->held = 0;
    cursor->invalid = cursor->previous_ns = 0;
    cursor->near = find_near(cursor);
}

static bool refill(struct cursor *cursor)
{
    if (cursor->next < cursor->near) {
        int64_t next_long = trace_next_long(cursor->reader, cursor->next);
        cursor->next = next_long < cursor->near ? next_long : cursor->near;
    }
    if (cursor->has_failed || cursor->next == cursor->end)
        return false;
    int64_t count = CURSOR_BLOCK_EVENTS - cursor->next % CURSOR_BLOCK_EVENTS;
    if (cursor->next < cursor->near)
        count = 1;
    else if (count > cursor->end - cursor->next)
        count = cursor->end - cursor->next;
    cursor->has_failed =
        trace_read(cursor->reader, cursor->next, (size_t)count, cursor->block, cursor->error) < 0;
    cursor->next += count;
    cursor->used = 0;
    cursor->held = cursor->has_failed ? 0 : (size_t)count;
    return !cursor->has_failed;
}

/* NULL if there is none. */
static struct label *label_of(const struct cursor *cursor, uint32_t node)
{
    uint32_t row = node & ~FILE_CALL_EVENT;
    if (node & FILE_CALL_EVENT)
        return row < cursor->file_label_count ? &cursor->file_labels[row] : NULL;
    return row < cursor->label_count ? &cursor->labels[row] : NULL;
}

bool cursor_next(struct cursor *cursor, struct slice *slice, uint64_t *flow)
{
    const struct time_range *range = &cursor->range;
    while (cursor->used < cursor->held || refill(cursor)) {
        const struct trace_event *event = &cursor->block[cursor->used++];
        struct label *label = label_of(cursor, event->node);
        int64_t begin_ns, end_ns;
        if (event->begin_unix_ns < cursor->previous_ns || event->duration_ns < 0 || !label ||
            __builtin_add_overflow(event->begin_unix_ns, event->duration_ns, &end_ns)) {
            cursor->invalid++;
            continue;
        }
        cursor->previous_ns = event->begin_unix_ns;
        begin_ns = event->begin_unix_ns;
        if (cursor->map) {
            begin_ns = clock_map_ns(cursor->map, begin_ns);
            end_ns = clock_map_ns(cursor->map, end_ns);
        }
        cursor->begin_ns = begin_ns -= range->origin_unix_ns;
        cursor->end_ns = end_ns -= range->origin_unix_ns;
        if (begin_ns >= range->to_ns)
            break;
        if (begin_ns < range->from_ns && end_ns <= range->from_ns) {
            cursor->invalid += end_ns <= 0; /* it would be in no range at all */
            continue;
        }
        *slice = (struct slice){
            .label = label,
            .begin_ns = begin_ns > range->from_ns ? begin_ns : range->from_ns,
            .end_ns = end_ns < range->to_ns ? end_ns : range->to_ns,
            .is_cut = event->is_cut,
            .is_clipped = begin_ns < range->from_ns || end_ns > range->to_ns,
        };
        *flow = event->flow;
        return true;
    }
    cursor->next = cursor->end;
    cursor->held = 0;
    return false;
}
