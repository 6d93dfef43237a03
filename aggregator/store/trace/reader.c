#include "store/trace/reader.h"

#include "store/dataset.h"
#include "store/file_ids.h"
#include "store/open.h"
#include "store/trace/format.h"
#include "util/alloc.h"

#include <stdlib.h>

struct trace_reader {
    char *path;
    int64_t rank, event_count;
    hid_t file, group, type, events, flows;
    struct table long_rows;
    struct trace_clock_row clock;
    struct stored_event read_events[CHUNK_EVENTS];
    uint32_t read_flows[CHUNK_EVENTS];
};

static int refuse(const struct trace_reader *reader, struct error *error)
{
    return fail(error, "%s: damaged: the trace of rank %" PRId64 " cannot be read", reader->path,
                reader->rank);
}

static bool has(const struct trace_reader *reader, const char *name)
{
    return H5Lexists(reader->group, name, H5P_DEFAULT) != 0;
}

static bool read_clock(struct trace_reader *reader)
{
    struct table clocks = {.schema = &trace_clock_schema};
    bool valid = dataset_read(reader->group, CLOCK_DATASET, &clocks) == 0 && clocks.count == 1;
    if (valid)
        reader->clock = *(const struct trace_clock_row *)clocks.rows;
    table_clear(&clocks);
    return valid;
}

static bool open_datasets(struct trace_reader *reader, struct table *tracks)
{
    if (dataset_read(reader->group, TRACKS_DATASET, tracks) < 0 ||
        dataset_read(reader->group, LONG_DATASET, &reader->long_rows) < 0 || !read_clock(reader))
        return false;
    FOR_EACH_ROW (const struct track_row, track, tracks)
        reader->event_count = add_counts(reader->event_count, track->events);
    reader->events = H5Dopen2(reader->group, EVENTS_DATASET, H5P_DEFAULT);
    if (has(reader, FLOWS_DATASET)) {
        reader->flows = H5Dopen2(reader->group, FLOWS_DATASET, H5P_DEFAULT);
        if (rows_in(reader->flows) != reader->event_count)
            return false;
    }
    /* A row count that no bytes back is damage, and would keep a reader busy for ever. */
    return reader->event_count >= 0 && rows_in(reader->events) == reader->event_count &&
           (hsize_t)reader->event_count / 1024 <= H5Dget_storage_size(reader->events);
}

struct trace_reader *trace_open(const char *path, int64_t rank, struct table *tracks,
                                struct error *error)
{
    struct trace_reader *reader = xcalloc(1, sizeof *reader);
    reader->path = xstrdup(path);
    reader->rank = rank;
    reader->file = reader->group = reader->type = reader->events = reader->flows = H5I_INVALID_HID;
    reader->long_rows.schema = &long_schema;
    reader->clock = (struct trace_clock_row){false, NOT_KNOWN, NOT_KNOWN};
    if (store_open(path, false, &reader->file, error) != STORE_OK) {
        trace_close(reader);
        return NULL;
    }
    reader->type = stored_event_type();

    struct table own = {.schema = &track_schema};
    if (open_trace_group(reader->file, rank, &reader->group) &&
        (reader->group < 0 || !has(reader, TRACKS_DATASET) || open_datasets(reader, &own))) {
        table_take(tracks, &own);
    } else {
        refuse(reader, error);
        trace_close(reader);
        reader = NULL;
    }
    table_clear(&own);
    return reader;
}

static int compare_to_long_row(const void *event, const void *row)
{
    return COMPARE(*(const int64_t *)event, ((const struct long_row *)row)->event);
}

static bool read_some(struct trace_reader *reader, int64_t first, size_t count,
                      struct trace_event *events)
{
    if (!transfer_rows(reader->events, reader->type, (hsize_t)first, count, reader->read_events,
                       false) ||
        (reader->flows >= 0 && !transfer_rows(reader->flows, H5T_NATIVE_UINT32, (hsize_t)first,
                                              count, reader->read_flows, false)))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct stored_event *stored = &reader->read_events[i];
        events[i] = (struct trace_event){stored->begin_unix_ns, stored->duration_ns,
                                         reader->read_flows[i], stored->node, false};
        if (stored->duration_ns != SEE_LONG_ROW)
            continue;
        const struct long_row *row =
            reader->long_rows.count
                ? bsearch(&(int64_t){first + (int64_t)i}, reader->long_rows.rows,
                          reader->long_rows.count, sizeof *row, compare_to_long_row)
                : NULL;
        if (!row)
            return false;
        events[i].duration_ns = row->duration_ns;
        events[i].is_cut = row->is_cut != 0;
    }
    return true;
}

int trace_read(struct trace_reader *reader, int64_t first, size_t count, struct trace_event *events,
               struct error *error)
{
    if (first < 0 || first > reader->event_count || count > (uint64_t)(reader->event_count - first))
        return refuse(reader, error);
    while (count) {
        size_t some = CHUNK_EVENTS - (size_t)first % CHUNK_EVENTS;
        some = some < count ? some : count;
        if (!read_some(reader, first, some, events))
            return refuse(reader, error);
        first += (int64_t)some;
        events += some;
        count -= some;
    }
    return 0;
}

int64_t trace_next_long(const struct trace_reader *reader, int64_t first)
{
    _Static_assert(TRACE_LONG_NS == SEE_LONG_ROW, "the long rows are the index");
    const struct long_row *rows = reader->long_rows.rows;
    size_t low = 0;
    for (size_t high = reader->long_rows.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (rows[middle].event < first)
            low = middle + 1;
        else
            high = middle;
    }
    return low < reader->long_rows.count ? rows[low].event : INT64_MAX;
}

struct trace_clock_row trace_clock_of(const struct trace_reader *reader)
{
    return reader->clock;
}

void trace_close(struct trace_reader *reader)
{
    if (!reader)
        return;
    hid_release(reader->flows);
    hid_release(reader->events);
    hid_release(reader->type);
    hid_release(reader->group);
    hid_release(reader->file);
    table_clear(&reader->long_rows);
    free(reader->path);
    free(reader);
}
