#include "seal/trace/order.h"

#include "util/alloc.h"

#include <stdlib.h>

enum {
    /* More than any tree, in which a call with no room may be filed at the top. */
    MOST_NESTING = 512
};

static int compare_events(const void *first, const void *second)
{
    const struct trace_event *a = first, *b = second;
    int order = COMPARE(a->begin_unix_ns, b->begin_unix_ns);
    if (!order)
        order = COMPARE(b->duration_ns, a->duration_ns);
    return order ? order : COMPARE(a->node, b->node);
}

void order_by_begin(struct trace_event *events, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (compare_events(&events[i - 1], &events[i]) > 0) {
            qsort(events, count, sizeof *events, compare_events);
            return;
        }
    }
}

static bool lay_inside(const struct trace_event *earlier, const struct trace_event *later,
                       const uint8_t *depths)
{
    if (earlier->begin_unix_ns != later->begin_unix_ns)
        return earlier->begin_unix_ns > later->begin_unix_ns;
    return earlier->duration_ns || depths[earlier->node] > depths[later->node];
}

/* From the end, each event waits until all that lay inside it has been placed. */
static void put_parents_first(struct trace_event *events, size_t count, const uint8_t *depths)
{
    struct trace_event waiting[MOST_NESTING];
    size_t depth = 0, placed = count;
    for (size_t i = count; i--;) {
        struct trace_event event = events[i];
        while (depth && (depth == MOST_NESTING || !lay_inside(&event, &waiting[depth - 1], depths)))
            events[--placed] = waiting[--depth];
        waiting[depth++] = event;
    }
    while (depth)
        events[--placed] = waiting[--depth];
}

static bool begins_in_order(const struct trace_event *events, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (events[i].begin_unix_ns < events[i - 1].begin_unix_ns)
            return false;
    return true;
}

/* A thread that moves between cores may read counters that differ slightly. */
static void shorten_to_nest(struct trace_event *events, size_t count)
{
    int64_t ends[MOST_NESTING];
    size_t depth = 0;
    for (struct trace_event *event = events; event < END_OF(events, count); event++) {
        while (depth && ends[depth - 1] <= event->begin_unix_ns)
            depth--;
        if (depth && event->duration_ns > ends[depth - 1] - event->begin_unix_ns)
            event->duration_ns = ends[depth - 1] - event->begin_unix_ns;
        if (depth == MOST_NESTING)
            event->duration_ns = 0;
        else
            ends[depth++] = event->begin_unix_ns + event->duration_ns;
    }
}

void order_nested(struct trace_event *events, size_t count, const uint8_t *depths)
{
    if (!count)
        return;
    put_parents_first(events, count, depths);
    if (!begins_in_order(events, count))
        order_by_begin(events, count);
    shorten_to_nest(events, count);
}
