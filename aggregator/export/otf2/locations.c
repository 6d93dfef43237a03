#include "export/otf2/locations.h"

#include "export/lanes.h"
#include "export/otf2/folder.h"
#include "sources/io/tables.h"
#include "util/alloc.h"
#include "util/demangle.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    BLOCK_EVENTS = 8192,
    LOCATION_SHIFT = 32, /* a location's id has its number in the rank above the rank's place */
};

/* A region that has been entered. `points` are those that are due at its end. */
struct visit {
    uint32_t region;
    int64_t end_ns;
    const struct point *points, *points_end;
};

/* A location that is being written. Its times are still the rank's own. */
struct lane_writing {
    struct archive_stream *stream;
    size_t row; /* of the locations */
    int64_t time_ns;
    struct table visits;
};

struct rank_writing {
    struct archive_writing *all;
    const struct archive_rank *rank;
    const struct rank_row *row;
    const struct table *file_calls;
    struct trace_reader *reader;
    struct table tracks, points;
    struct rank_outcome *outcome;
    uint32_t *regions; /* plus one, for the rows of the tree and then those of the calls on files */
    size_t first_device; /* of the processes, the first that may be one of its GPUs */
    uint64_t other_locations;
    bool *has_written; /* for each point that is the first of its thread */
    struct trace_event block[BLOCK_EVENTS];
};

struct track_writing {
    struct rank_writing *rank;
    const struct track_row *track;
    bool is_main;
    struct lane_writing lanes[MOST_LANES];
    size_t lane_count;
    const struct point *next, *end; /* the thread's that are yet to be written */
};

static const struct column process_columns[] = {TEXT_COLUMN(struct archive_process, name)},
                           location_columns[] = {TEXT_COLUMN(struct archive_location, name)},
                           region_columns[] = {TEXT_COLUMN(struct archive_region, name),
                                               TEXT_COLUMN(struct archive_region, backend)},
                           key_columns[] = {TEXT_COLUMN(struct tree_key, name)};
static const struct schema process_schema = SCHEMA_OF(struct archive_process, process_columns),
                           location_schema = SCHEMA_OF(struct archive_location, location_columns),
                           region_schema = SCHEMA_OF(struct archive_region, region_columns),
                           key_schema = SCHEMA_OF(struct tree_key, key_columns),
                           visit_schema = {.row_size = sizeof(struct visit)};

void archive_writing_init(struct archive_writing *writing, const struct archive_library *library)
{
    *writing = (struct archive_writing){
        .library = library,
        .partners = partners_create(),
        .processes.schema = &process_schema,
        .locations.schema = &location_schema,
        .regions.schema = &region_schema,
        .region_keys.schema = &key_schema,
        .region_index.tree = &writing->region_keys,
        .begin_ns = INT64_MAX,
    };
}

void archive_writing_destroy(struct archive_writing *writing)
{
    partners_destroy(writing->partners);
    tree_index_destroy(&writing->region_index);
    table_clear(&writing->region_keys);
    table_clear(&writing->regions);
    table_clear(&writing->locations);
    table_clear(&writing->processes);
}

static enum archive_region_kind kind_of(const struct tree_key *key)
{
    return key->kind == KIND_MPI            ? ARCHIVE_OF_MPI
           : key->kind == KIND_PMIX         ? ARCHIVE_OF_PMIX
           : kind_is_gpu_call(key->kind)    ? ARCHIVE_OF_GPU_CALL
           : key->kind == KIND_KERNEL       ? ARCHIVE_OF_KERNEL
           : kind_runs_on_device(key->kind) ? ARCHIVE_OF_COPY
                                            : ARCHIVE_OF_USER;
}

static uint32_t define_region(struct archive_writing *all, enum archive_region_kind kind,
                              const char *name, const char *backend)
{
    int64_t row = tree_index_row(&all->region_index, (struct tree_key){NOT_KNOWN, kind, name});
    if ((size_t)row == all->regions.count) {
        char *plain = kind == ARCHIVE_OF_KERNEL ? demangle(name) : xstrdup(name);
        char *valid = text_printable(plain);
        table_append(&all->regions,
                     &(struct archive_region){valid, kind, call_meaning(name).class, backend});
        free(valid);
        free(plain);
    }
    return (uint32_t)row;
}

/* Returns false if the rank has no such name. */
static bool find_region(struct track_writing *t, uint32_t node, uint32_t *region)
{
    struct rank_writing *rank = t->rank;
    const struct table *tree = &rank->rank->profile->tree;
    size_t row = node & ~FILE_CALL_EVENT;
    bool is_of_file = node & FILE_CALL_EVENT;
    if (row >= (is_of_file ? rank->file_calls : tree)->count)
        return false;
    uint32_t *known = &rank->regions[is_of_file ? tree->count + row : row];
    if (!*known && is_of_file) {
        const struct file_label_row *call = table_row(rank->file_calls, row);
        *known = 1 + define_region(rank->all, ARCHIVE_OF_FILE, call->name, "");
    } else if (!*known) {
        const struct tree_key *key = table_row(tree, row);
        *known = 1 + define_region(rank->all, kind_of(key), key->name, t->track->backend);
    }
    *region = *known - 1;
    return true;
}

static uint32_t process_of(struct rank_writing *rank, const struct track_row *track)
{
    struct table *processes = &rank->all->processes;
    if (track->kind != TRACK_STREAM)
        return rank->rank->place;
    char *plain = xformat("%s GPU %" PRId64 " of rank %" PRId64, track->backend, track->device,
                          rank->row->rank);
    char *name = text_printable(plain);
    size_t row = rank->first_device;
    while (row < processes->count &&
           strcmp(((struct archive_process *)table_row(processes, row))->name, name) != 0)
        row++;
    if (row == processes->count) {
        const struct archive_process *own = table_row(processes, rank->rank->place);
        table_append(processes, &(struct archive_process){name, own->host, rank->rank->place});
    }
    free(name);
    free(plain);
    return (uint32_t)row;
}

static struct lane_writing *add_lane(struct track_writing *t)
{
    struct rank_writing *rank = t->rank;
    struct archive_writing *all = rank->all;
    uint64_t number = t->is_main ? 0 : ++rank->other_locations;
    char *track = track_name(t->track, rank->row->pid);
    char *name = t->lane_count ? xformat("%s (%zu)", track, t->lane_count + 1) : xstrdup(track);
    struct archive_location location = {name, number << LOCATION_SHIFT | rank->rank->place,
                                        process_of(rank, t->track)};
    table_append(&all->locations, &location);
    free(name);
    free(track);
    t->lanes[t->lane_count] =
        (struct lane_writing){all->library->open_stream(all->archive, location.id),
                              all->locations.count - 1,
                              0,
                              {&visit_schema}};
    return &t->lanes[t->lane_count++];
}

static void put(struct rank_writing *rank, struct lane_writing *lane, int64_t time_ns,
                const struct archive_event *event)
{
    struct archive_writing *all = rank->all;
    lane->time_ns = time_ns > lane->time_ns ? time_ns : lane->time_ns;
    int64_t aligned = clock_map_ns(rank->rank->map, lane->time_ns);
    if (__builtin_add_overflow(aligned, rank->rank->shift_ns, &aligned))
        aligned = rank->rank->shift_ns > 0 ? INT64_MAX : 0;
    aligned = aligned > 0 ? aligned : 0;
    all->library->write(lane->stream, aligned, event);
    all->begin_ns = aligned < all->begin_ns ? aligned : all->begin_ns;
    all->end_ns = aligned > all->end_ns ? aligned : all->end_ns;
    ((struct archive_location *)table_row(&all->locations, lane->row))->events++;
}

static const struct visit *innermost(const struct lane_writing *lane)
{
    return lane->visits.count ? table_row(&lane->visits, lane->visits.count - 1) : NULL;
}

static void leave_until(struct rank_writing *rank, struct lane_writing *lane, int64_t time_ns)
{
    for (const struct visit *visit; (visit = innermost(lane)) && visit->end_ns <= time_ns;) {
        for (const struct point *point = visit->points; point != visit->points_end; point++)
            put(rank, lane, visit->end_ns, &point->event);
        put(rank, lane, visit->end_ns,
            &(struct archive_event){ARCHIVE_LEAVE, .subject = visit->region});
        lane->visits.count--;
    }
}

static bool is_of_call(const struct point *point, int64_t begin_ns, int64_t end_ns, uint32_t node)
{
    return point->call.begin_ns == begin_ns && point->call.end_ns == end_ns &&
           (uint32_t)point->call.node == node;
}

/* Takes the thread's next points, if they are of this visit. */
static void enter(struct track_writing *t, struct lane_writing *lane, uint32_t node,
                  uint32_t region, int64_t begin_ns, int64_t end_ns)
{
    leave_until(t->rank, lane, begin_ns);
    const struct visit *outer = innermost(lane);
    struct visit visit = {region, outer && outer->end_ns < end_ns ? outer->end_ns : end_ns};
    put(t->rank, lane, begin_ns, &(struct archive_event){ARCHIVE_ENTER, .subject = region});
    for (; t->next != t->end && is_of_call(t->next, begin_ns, end_ns, node) && !t->next->is_at_end;
         t->next++)
        put(t->rank, lane, begin_ns, &t->next->event);
    visit.points = t->next;
    while (t->next != t->end && is_of_call(t->next, begin_ns, end_ns, node))
        t->next++;
    visit.points_end = t->next;
    table_append(&lane->visits, &visit);
    t->rank->outcome->events++;
}

/* Exchanges have a buffer of their own, and so may go on after their calls' events have stopped. */
static void enter_calls_before(struct track_writing *t, int64_t time_ns)
{
    while (t->next && t->next != t->end && t->next->call.begin_ns < time_ns) {
        struct exchange_call call = t->next->call;
        uint32_t region = 0;
        find_region(t, (uint32_t)call.node, &region);
        enter(t, t->lanes, (uint32_t)call.node, region, call.begin_ns, call.end_ns);
    }
}

/* Elsewhere than on a thread, events may overlap, and one within another is no part of it. */
static struct lane_writing *free_lane(struct track_writing *t, int64_t begin_ns)
{
    for (size_t i = 0; i < t->lane_count; i++) {
        const struct visit *visit = innermost(&t->lanes[i]);
        if (t->track->kind == TRACK_THREAD || !visit || visit->end_ns <= begin_ns)
            return &t->lanes[i];
    }
    return t->lane_count < MOST_LANES ? add_lane(t) : NULL;
}

/* MPI's start makes such calls, and they would give every rank a second thread that it never had.
 */
static bool is_detached_pmix(const struct track_writing *t, uint32_t node)
{
    const struct table *tree = &t->rank->rank->profile->tree;
    return t->track->kind == TRACK_DETACHED && node < tree->count &&
           ((const struct tree_key *)table_row(tree, node))->kind == KIND_PMIX;
}

static void write_event(struct track_writing *t, const struct trace_event *event)
{
    struct rank_outcome *outcome = t->rank->outcome;
    int64_t begin_ns = event->begin_unix_ns, end_ns;
    uint32_t region;
    if (is_detached_pmix(t, event->node))
        return;
    if (begin_ns < 0 || event->duration_ns < 0 ||
        __builtin_add_overflow(begin_ns, event->duration_ns, &end_ns) ||
        !find_region(t, event->node, &region)) {
        outcome->invalid++;
        return;
    }
    struct lane_writing *lane = free_lane(t, begin_ns);
    if (!lane) {
        outcome->crowded_out++;
        return;
    }
    enter_calls_before(t, begin_ns);
    enter(t, lane, event->node, region, begin_ns, end_ns);
    outcome->cut += event->is_cut;
}

static bool goes_on(const struct rank_writing *rank)
{
    return !rank->all->library->failure() && !archive_folder_is_interrupted();
}

static void take_points(struct track_writing *t)
{
    struct rank_writing *rank = t->rank;
    const struct point *points = rank->points.rows;
    size_t first = 0, count = rank->points.count;
    for (size_t high = count; first < high;) {
        size_t middle = first + (high - first) / 2;
        if (points[middle].call.tid < t->track->tid)
            first = middle + 1;
        else
            high = middle;
    }
    if (t->track->kind != TRACK_THREAD || first == count ||
        points[first].call.tid != t->track->tid || rank->has_written[first])
        return;
    rank->has_written[first] = true;
    t->next = t->end = points + first;
    while (t->end < points + count && t->end->call.tid == t->track->tid)
        t->end++;
}

static int write_track(struct rank_writing *rank, const struct track_row *track, int64_t first,
                       bool is_main, struct error *error)
{
    struct track_writing *t = xcalloc(1, sizeof *t);
    t->rank = rank;
    t->track = track;
    t->is_main = is_main;
    take_points(t);
    if (is_main || t->next)
        add_lane(t);
    int result = 0;
    for (int64_t done = 0; result == 0 && done < track->events && goes_on(rank);) {
        int64_t count = BLOCK_EVENTS - (first + done) % BLOCK_EVENTS;
        count = count < track->events - done ? count : track->events - done;
        result = trace_read(rank->reader, first + done, (size_t)count, rank->block, error);
        for (int64_t i = 0; result == 0 && i < count; i++)
            write_event(t, &rank->block[i]);
        done += count;
    }
    enter_calls_before(t, INT64_MAX);
    for (struct lane_writing *lane = t->lanes; lane < t->lanes + t->lane_count; lane++) {
        leave_until(rank, lane, INT64_MAX);
        rank->all->library->close_stream(rank->all->archive, lane->stream);
        table_clear(&lane->visits);
    }
    rank->outcome->dropped =
        add_counts(rank->outcome->dropped, track->dropped > 0 ? track->dropped : 0);
    free(t);
    return result;
}

/* The main thread of the process that uses MPI, which may be a child of the rank's first. */
static const struct track_row *find_main(const struct rank_writing *rank)
{
    int64_t pid = rank->row->pid;
    const struct point *point = rank->points.count ? rank->points.rows : NULL;
    FOR_EACH_ROW (const struct track_row, track, &rank->tracks)
        if (point && track->kind == TRACK_THREAD && track->tid == point->call.tid)
            pid = track->pid;
    FOR_EACH_ROW (const struct track_row, track, &rank->tracks)
        if (track->kind == TRACK_THREAD && track->pid == pid && track->tid == pid)
            return track;
    return NULL;
}

static struct track_row empty_thread(const struct rank_writing *rank, int64_t tid)
{
    return (struct track_row){TRACK_THREAD, rank->row->pid, tid, ""};
}

static int write_tracks(struct rank_writing *rank, struct error *error)
{
    const struct track_row *main_track = find_main(rank);
    struct track_row stand_in = empty_thread(rank, rank->row->pid);
    int result = main_track ? 0 : write_track(rank, &stand_in, 0, true, error);
    for (int is_main = 1; is_main >= 0; is_main--) {
        int64_t first = 0;
        FOR_EACH_ROW (const struct track_row, track, &rank->tracks) {
            if (track->kind != TRACK_SAMPLES && (track == main_track) == is_main &&
                write_track(rank, track, first, is_main, error) < 0)
                result = -1;
            first += track->events;
        }
    }
    const struct point *points = rank->points.rows;
    for (size_t i = 0; i < rank->points.count; i++) {
        if (rank->has_written[i] || (i && points[i].call.tid == points[i - 1].call.tid))
            continue;
        stand_in = empty_thread(rank, points[i].call.tid);
        write_track(rank, &stand_in, 0, false, error);
    }
    return result;
}

int locations_write(struct archive_writing *writing, const struct archive_rank *archived,
                    struct rank_outcome *outcome, struct error *error)
{
    const struct profile *profile = archived->profile;
    struct rank_writing *rank = xcalloc(1, sizeof *rank);
    rank->all = writing;
    rank->rank = archived;
    rank->row = profile->ranks.rows;
    rank->file_calls = io_table(profile, FILE_LABELS_TABLE);
    rank->tracks.schema = &track_schema;
    rank->outcome = outcome;
    rank->regions = xcalloc(profile->tree.count + rank->file_calls->count, sizeof *rank->regions);
    rank->first_device = writing->processes.count;
    *outcome = (struct rank_outcome){.was_traced = true};

    int result = points_read(archived->path, profile, writing->partners, writing->library,
                             &rank->points, &writing->counts, error);
    rank->has_written = xcalloc(rank->points.count, sizeof *rank->has_written);
    rank->reader = trace_open(archived->path, rank->row->rank, &rank->tracks, error);
    if (rank->reader)
        outcome->clock_is_adrift = !trace_clock_of(rank->reader).synchronized;
    if (write_tracks(rank, error) < 0 || !rank->reader)
        result = -1;
    trace_close(rank->reader);
    table_clear(&rank->tracks);
    table_clear(&rank->points);
    free(rank->has_written);
    free(rank->regions);
    free(rank);
    return result;
}
