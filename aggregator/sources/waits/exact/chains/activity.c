#include "sources/waits/exact/chains/activity.h"

#include "sources/samples/tables.h"
#include "util/alloc.h"

#include <stdlib.h>

enum {
    BLOCK = 4096,
    MOST_DEPTH = MOST_PATH_DEPTH,
};

struct open_visit {
    int64_t end_ns;
    uint64_t label;
};

/* A track of events that nest. */
struct track {
    int64_t next, end; /* among the rank's events */
    size_t taken, read, depth;
    int64_t known_until_ns;
    bool has_visit;
    struct visit visit;
    struct trace_event block[BLOCK];
    struct open_visit open[MOST_DEPTH];
};

struct activity {
    struct trace_reader *reader;
    const struct labels *labels;
    const struct clock_map *map;
    struct track events, samples;
};

static int64_t aligned(const struct activity *activity, int64_t ns)
{
    ns = ns_within(ns, 0, LATEST_NS - 1);
    return activity->map ? ns_within(clock_map_ns(activity->map, ns), 0, LATEST_NS - 1) : ns;
}

/* Of the tracks of that kind, it takes the one with the most events, and prefers `tid`'s. */
static const struct track_row *find_track(const struct table *tracks, int64_t kind, int64_t tid,
                                          int64_t *first)
{
    const struct track_row *best = NULL;
    int64_t events = 0;
    FOR_EACH_ROW (const struct track_row, row, tracks) {
        int more_fitting = best ? (row->tid == tid) - (best->tid == tid) : 1;
        if (row->kind == kind && (more_fitting ? more_fitting > 0 : row->events > best->events)) {
            best = row;
            *first = events;
        }
        events = add_counts(events, row->events);
    }
    return best;
}

static void start_track(const struct activity *activity, struct track *track,
                        const struct track_row *row, int64_t first)
{
    track->next = row ? first : 0;
    track->end = row ? first + row->events : 0;
    track->taken = track->read = track->depth = 0;
    track->has_visit = false;
    track->visit = (struct visit){0};
    track->known_until_ns = row && row->dropped > 0 && row->full_unix_ns != NOT_KNOWN
                                ? aligned(activity, row->full_unix_ns)
                                : LATEST_NS;
}

struct activity *activity_open(struct trace_reader *reader, const struct table *tracks, int64_t tid,
                               const struct labels *labels, const struct clock_map *map)
{
    int64_t first = 0;
    const struct track_row *thread = find_track(tracks, TRACK_THREAD, tid, &first);
    if (!thread)
        return NULL;
    struct activity *activity = xreallocarray(NULL, 1, sizeof *activity);
    activity->reader = reader;
    activity->labels = labels;
    activity->map = map;
    start_track(activity, &activity->events, thread, first);
    const struct track_row *samples = find_track(tracks, TRACK_SAMPLES, thread->tid, &first);
    start_track(activity, &activity->samples,
                samples && samples->tid == thread->tid ? samples : NULL, first);
    return activity;
}

static bool read_block(struct activity *activity, struct track *track)
{
    size_t count = (size_t)ns_within(track->end - track->next, 0, BLOCK);
    if (count &&
        trace_read(activity->reader, track->next, count, track->block, &(struct error){{0}}) < 0) {
        track->known_until_ns = ns_within(track->visit.begin_ns, 0, track->known_until_ns);
        track->end = track->next;
        count = 0;
    }
    track->next += (int64_t)count;
    track->taken = 0;
    track->read = count;
    return count;
}

static const struct visit *peek(struct activity *activity, struct track *track)
{
    if (track->has_visit)
        return &track->visit;
    if (track->taken == track->read && !read_block(activity, track))
        return NULL;
    const struct trace_event *event = &track->block[track->taken++];
    int64_t begin_ns = ns_within(event->begin_unix_ns, 0, LATEST_NS - 1);
    int64_t end_ns = begin_ns + ns_within(event->duration_ns, 0, LATEST_NS - 1);
    track->visit =
        (struct visit){aligned(activity, begin_ns), aligned(activity, end_ns), event->node};
    track->has_visit = true;
    return &track->visit;
}

/* Returns the innermost visit that is open at that time, or NULL. */
static const struct open_visit *innermost(struct track *track, int64_t time_ns)
{
    while (track->depth && track->open[track->depth - 1].end_ns <= time_ns)
        track->depth--;
    return track->depth ? &track->open[track->depth - 1] : NULL;
}

static void enter(struct track *track, uint64_t label)
{
    innermost(track, track->visit.begin_ns);
    if (track->depth < MOST_DEPTH)
        track->open[track->depth++] = (struct open_visit){track->visit.end_ns, label};
}

const struct visit *activity_peek(struct activity *activity)
{
    return peek(activity, &activity->events);
}

void activity_take(struct activity *activity, bool enters)
{
    struct track *track = &activity->events;
    uint32_t node = track->visit.node;
    track->has_visit = false;
    if (enters && node & FILE_CALL_EVENT) {
        const struct open_visit *outer = innermost(track, track->visit.begin_ns);
        enter(track, (outer ? place_region(outer->label) : 0) | SPLIT_FILE_IO);
    } else if (enters && node < activity->labels->node_count) {
        enter(track, activity->labels->nodes[node].place);
    }
}

static void find_function(struct activity *activity, int64_t time_ns, struct doing *doing)
{
    const struct labels *labels = activity->labels;
    struct track *track = &activity->samples;
    const struct visit *next;
    while ((next = peek(activity, track)) && next->begin_ns <= time_ns) {
        enter(track, next->node < labels->path_count ? labels->functions[next->node] : NO_FUNCTION);
        track->has_visit = false;
    }
    const struct open_visit *frame = innermost(track, time_ns);
    if (next && next->begin_ns < doing->until_ns)
        doing->until_ns = next->begin_ns;
    if (frame && frame->end_ns < doing->until_ns)
        doing->until_ns = frame->end_ns;
    doing->function = frame ? frame->label : NO_FUNCTION;
}

struct doing activity_at(struct activity *activity, int64_t time_ns)
{
    const struct open_visit *visit = innermost(&activity->events, time_ns);
    struct doing doing = {visit ? visit->label : SPLIT_PROGRAM, NO_FUNCTION,
                          visit ? visit->end_ns : LATEST_NS};
    if (activity->samples.end && place_part(doing.place) == SPLIT_PROGRAM)
        find_function(activity, time_ns, &doing);
    return doing;
}

int64_t activity_known_until(const struct activity *activity)
{
    return activity->events.known_until_ns;
}

void activity_close(struct activity *activity)
{
    free(activity);
}
