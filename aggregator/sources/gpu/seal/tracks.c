#include "sources/gpu/seal/tracks.h"

#include "gpu/records.h"
#include "seal/trace/decoder.h"
#include "seal/trace/order.h"

#include <stdlib.h>

/* The totals of one stream, or until they are folded, one record of those. */
struct stream {
    uint32_t device, totals;
    int64_t stream, operations;
};

static int compare_streams(const void *first, const void *second)
{
    const struct stream *a = first, *b = second;
    return a->device != b->device ? COMPARE(a->device, b->device) : COMPARE(a->stream, b->stream);
}

/* `of_totals` gets the stream of each record of totals, at its place in the journal. */
static struct table list_streams(const struct making *m, uint32_t *of_totals)
{
    static const struct schema schema = {.row_size = sizeof(struct stream)};
    struct table all = {.schema = &schema}, streams = all;
    const struct journal_gpu_totals *totals;
    for (uint32_t at = 0; (totals = journal_next(m->journal, &at, RECORD_GPU_TOTALS));)
        table_append(&all,
                     &(struct stream){totals->device, at, totals->stream, count_of(totals->count)});
    table_sort(&all, compare_streams);
    struct stream *last = NULL;
    FOR_EACH_ROW (const struct stream, one, &all) {
        if (last && compare_streams(last, one) == 0)
            last->operations = add_counts(last->operations, one->operations);
        else
            last = table_append(&streams, one);
        of_totals[one->totals / JOURNAL_ALIGN] = (uint32_t)streams.count - 1;
    }
    table_clear(&all);
    return streams;
}

static int compare_launches(const void *first, const void *second)
{
    return COMPARE(((const struct pair *)first)->first, ((const struct pair *)second)->first);
}

static uint32_t flow_of(const struct making *m, uint64_t number)
{
    const struct pair *launch = m->launches.count
                                    ? bsearch(&(struct pair){(int64_t)number}, m->launches.rows,
                                              m->launches.count, sizeof *launch, compare_launches)
                                    : NULL;
    return launch ? (uint32_t)launch->second : 0;
}

/* Returns when the buffer was full, or NOT_KNOWN. */
static int64_t add_operations(struct making *m)
{
    const struct trace_clock *clock = m->rank->clock;
    struct trace_decoder decoder = {.origin = bounded_time(m->journal->header->start_monotonic_ns)};
    struct trace_item item;
    spooled_buffer_open(&decoder.buffer, m->trace, m->trace->header.buffers[BUFFER_GPU]);
    table_sort(&m->launches, compare_launches);
    while (decoder_next(&decoder, &item)) {
        if (!tracks_have_record(m, item.record, RECORD_GPU_TOTALS))
            continue;
        if (item.is_launch)
            m->notes[item.record / JOURNAL_ALIGN].flow = flow_of(m, item.number);
        if (item.is_event)
            track_add_event(m, item.record, trace_clock_unix_ns(clock, item.begin),
                            trace_clock_unix_ns(clock, item.end), false);
    }
    m->rank->unsealed += m->unsealed;
    m->unsealed = 0;
    const struct trace_buffer *head = &decoder.buffer.head;
    return head->is_full ? trace_clock_unix_ns(clock, head->full_at) : NOT_KNOWN;
}

static int compare_by_stream(const void *first, const void *second, void *of_totals)
{
    const struct trace_event *a = first, *b = second;
    const uint32_t *all = of_totals;
    return COMPARE(all[a->node], all[b->node]);
}

/* All streams share a buffer. What each has lost is what its totals have beyond its events. */
void gpu_add_tracks(struct making *m)
{
    struct event_array *held = m->rank->held;
    uint32_t *of_totals = xcalloc(m->journal->size / JOURNAL_ALIGN, sizeof *of_totals);
    struct table streams = list_streams(m, of_totals);
    int64_t full_unix_ns = add_operations(m);
    if (streams.count > 1 && held->count)
        qsort_r(held->events, held->count, sizeof *held->events, compare_by_stream, of_totals);
    for (size_t i = 0, first = 0, end = 0; i < streams.count; i++, first = end) {
        const struct stream *stream = table_row(&streams, i);
        const struct journal_gpu_device *device =
            journal_record_at(m->journal, stream->device, RECORD_GPU_DEVICE);
        while (end < held->count && of_totals[held->events[end].node] == i)
            end++;
        track_begin(m, TRACK_STREAM, NOT_KNOWN);
        m->track.backend = device->backend;
        m->track.device = device->index;
        m->track.stream = stream->stream;
        if (stream->operations > (int64_t)(end - first))
            track_note_dropped(m, stream->operations - (int64_t)(end - first), full_unix_ns);
        struct trace_event *events = end > first ? held->events + first : NULL;
        order_by_begin(events, end - first);
        track_write(m, events, end - first);
    }
    held->count = 0;
    table_clear(&streams);
    free(of_totals);
}
