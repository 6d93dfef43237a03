#include "store/trace/writer.h"

#include "store/dataset.h"
#include "store/file_ids.h"
#include "store/trace/format.h"
#include "util/alloc.h"

#include <stdlib.h>

struct trace_store {
    struct store_writer *writer;
    hid_t group, type, events, flows;
    struct table long_rows;
    size_t written, held, chunk_rows;
    bool holds_flow, failed;
    struct stored_event held_events[CHUNK_EVENTS];
    uint32_t held_flows[CHUNK_EVENTS];
};

struct trace_store *trace_store_create(struct store_writer *writer, int64_t rank)
{
    struct trace_store *store = xcalloc(1, sizeof *store);
    store->writer = writer;
    store->group = store_rank_group(writer, rank);
    store->type = stored_event_type();
    store->events = store->flows = H5I_INVALID_HID;
    store->long_rows.schema = &long_schema;
    return store;
}

static void note(struct trace_store *store, bool succeeded)
{
    store->failed |= !succeeded;
    store_note_outcome(store->writer, succeeded);
}

static bool create_events(struct trace_store *store)
{
    static const struct column columns[] = {{.unit = "ns"}, {.unit = "ns"}, {.unit = NULL}};
    store->chunk_rows = store->held ? store->held : 1; /* a short trace is one short chunk */
    store->events = create_growing(store->group, EVENTS_DATASET, store->type, store->chunk_rows);
    return dataset_write_units(store->events,
                               &(struct schema)SCHEMA_OF(struct stored_event, columns)) == 0;
}

/* A chunk of flows that is never written takes no space, and reads as zeros. */
static bool write_held(struct trace_store *store)
{
    hsize_t first = store->written, count = store->held, total = first + count;
    if (store->events < 0 && !create_events(store))
        return false;
    if (store->holds_flow && store->flows < 0)
        store->flows =
            create_growing(store->group, FLOWS_DATASET, H5T_NATIVE_UINT32, store->chunk_rows);
    return !count ||
           (H5Dset_extent(store->events, &total) >= 0 &&
            transfer_rows(store->events, store->type, first, count, store->held_events, true) &&
            (store->flows < 0 || H5Dset_extent(store->flows, &total) >= 0) &&
            (!store->holds_flow || transfer_rows(store->flows, H5T_NATIVE_UINT32, first, count,
                                                 store->held_flows, true)));
}

static void flush(struct trace_store *store)
{
    if (!store->failed)
        note(store, write_held(store));
    store->written += store->held;
    store->held = 0;
    store->holds_flow = false;
}

void trace_store_add(struct trace_store *store, const struct trace_event *events, size_t count)
{
    for (const struct trace_event *event = events; event < END_OF(events, count); event++) {
        bool is_long = event->is_cut || event->duration_ns >= SEE_LONG_ROW;
        if (is_long)
            table_append(&store->long_rows,
                         &(struct long_row){(int64_t)(store->written + store->held),
                                            event->duration_ns, event->is_cut});
        store->held_events[store->held] = (struct stored_event){
            event->begin_unix_ns, is_long ? SEE_LONG_ROW : (uint32_t)event->duration_ns,
            event->node};
        store->held_flows[store->held] = (uint32_t)event->flow;
        store->holds_flow |= event->flow != 0;
        if (++store->held == CHUNK_EVENTS)
            flush(store);
    }
}

void trace_store_finish(struct trace_store *store, const struct table *tracks,
                        struct trace_clock_row clock)
{
    flush(store);
    const struct table clocks = {&trace_clock_schema, &clock, 1, 1};
    if (!store->failed)
        note(store, dataset_write(store->group, TRACKS_DATASET, tracks) == 0 &&
                        dataset_write(store->group, LONG_DATASET, &store->long_rows) == 0 &&
                        dataset_write(store->group, CLOCK_DATASET, &clocks) == 0);
    hid_release(store->flows);
    hid_release(store->events);
    hid_release(store->type);
    hid_release(store->group);
    table_clear(&store->long_rows);
    free(store);
}
