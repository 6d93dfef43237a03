#include "export/rank.h"

#include "export/arrows.h"
#include "export/lanes.h"
#include "export/series.h"
#include "model/warnings.h"
#include "sources/io/tables.h"
#include "sources/samples/tables.h"
#include "util/demangle.h"
#include "util/text.h"
#include "util/units.h"

#include <inttypes.h>
#include <stdlib.h>

/* That of the instants which we add ourselves. */
#define NOTE_CATEGORY "jobprof"
#define FILE_CATEGORY "io"

/* A note that is not due. */
#define NEVER INT64_MAX

struct rank_writing {
    struct canvas *canvas;
    const struct process *process;
    const struct table *tree;
    const struct call_paths *call_paths;
    const struct table *file_calls;
    struct label *labels; /* for the rows of those three, in that order */
    struct table tracks;
    int64_t main_pid;
    bool has_processes; /* more than one */
    bool is_declared;
    uint32_t last_label_id;
    struct arrows *arrows; /* NULL without streams */
    struct rank_messages *messages;
    struct rank_outcome *outcome;
    struct cursor cursor;
};

struct track_writing {
    struct rank_writing *rank;
    const struct track_row *track;
    struct lanes lanes;
    int64_t full_ns, cut_ns; /* when those notes are due */
    struct argument arguments[MOST_CALL_ARGUMENTS];
};

char *track_name(const struct track_row *track, int64_t main_pid)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    bool is_of_thread = track->kind == TRACK_THREAD || track->kind == TRACK_SAMPLES;
    fputs(track->kind == TRACK_SAMPLES ? "call paths of " : "", out);
    if (is_of_thread && track->tid == NOT_KNOWN)
        fputs("other threads", out);
    else if (is_of_thread && track->tid == track->pid)
        fputs("main thread", out);
    else if (is_of_thread)
        fprintf(out, "thread %" PRId64, track->tid);
    else if (track->kind != TRACK_STREAM)
        fputs("on any thread", out);
    else if (track->stream == NOT_KNOWN)
        fprintf(out, "%s GPU %" PRId64 " other streams", track->backend, track->device);
    else
        fprintf(out, "%s GPU %" PRId64 " stream %" PRId64, track->backend, track->device,
                track->stream);
    if (main_pid != NOT_KNOWN && track->pid != main_pid)
        fprintf(out, " of process %" PRId64, track->pid);
    char *name = buffer_close(&buffer), *valid = text_valid_utf8(name);
    free(name);
    return valid;
}

/* Labels are filled in at first use, since demangling is slow. */
static void fill_label(struct rank_writing *rank, struct label *label)
{
    if (label >= rank->cursor.file_labels) {
        const struct file_label_row *call =
            table_row(rank->file_calls, (size_t)(label - rank->cursor.file_labels));
        *label = (struct label){++rank->last_label_id, text_valid_utf8(call->name), FILE_CATEGORY};
        return;
    }
    size_t row = (size_t)(label - rank->labels);
    bool is_sampled = row >= rank->tree->count;
    const struct tree_key *key =
        !is_sampled ? table_row(rank->tree, row)
                    : &symbol_at(rank->call_paths, path_at(&rank->call_paths->paths,
                                                           (int64_t)(row - rank->tree->count))
                                                       ->key.symbol)
                           ->key;
    char *name = !is_sampled && key->kind == KIND_KERNEL ? demangle(key->name) : xstrdup(key->name);
    *label = (struct label){.id = ++rank->last_label_id,
                            .name = text_valid_utf8(name),
                            .category = is_sampled ? "sample" : kind_labels[key->kind]};
    free(name);
}

static void label_destroy(struct label *label)
{
    free(label->name);
    free(label->spelling);
}

/* Takes over `text`. */
static void write_note(struct track_writing *writing, int64_t time_ns, char *text)
{
    struct rank_writing *rank = writing->rank;
    struct label label = {.id = ++rank->last_label_id, .name = text, .category = NOTE_CATEGORY};
    lanes_add(&writing->lanes,
              &(struct slice){.label = &label, .begin_ns = time_ns, .end_ns = time_ns}, true);
    label_destroy(&label);
}

static void declare(struct track_writing *writing)
{
    struct rank_writing *rank = writing->rank;
    struct canvas *canvas = rank->canvas;
    canvas->writer->process(canvas->output, rank->process);
    rank->is_declared = true;
    /* Viewers count time from the first event, and users read --from and --to off their ruler. */
    int64_t from_ns = canvas->range.from_ns;
    if (!canvas->has_begun)
        write_note(writing, from_ns,
                   from_ns ? xformat("%.15g s into the timeline", (double)from_ns / 1e9)
                           : xstrdup("start of the timeline"));
    canvas->has_begun = true;
}

static void write_notes_before(struct track_writing *writing, int64_t time_ns)
{
    while (writing->full_ns < time_ns || writing->cut_ns < time_ns) {
        bool is_full = writing->full_ns <= writing->cut_ns;
        int64_t *due_ns = is_full ? &writing->full_ns : &writing->cut_ns;
        int64_t dropped = writing->track->dropped;
        write_note(writing, *due_ns,
                   is_full ? xformat("trace buffer full: %s later event%s dropped",
                                     figure_count(dropped).text, plural(dropped))
                           : xstrdup("cut off: still open when the process ended"));
        *due_ns = NEVER;
    }
}

/* A range that begins after a buffer filled has the note at its start. */
static int64_t when_full(const struct cursor *cursor, const struct track_row *track)
{
    const struct time_range *range = &cursor->range;
    if (track->dropped <= 0)
        return NEVER;
    int64_t full_ns = track->full_unix_ns > 0
                          ? clock_map_ns(cursor->map, track->full_unix_ns) - range->origin_unix_ns
                          : 0;
    return full_ns >= range->to_ns ? NEVER : full_ns > range->from_ns ? full_ns : range->from_ns;
}

static size_t place_of(const struct rank_writing *rank, const struct track_row *track)
{
    return (size_t)(track - (const struct track_row *)rank->tracks.rows);
}

static void write_slice(struct track_writing *writing, struct slice *slice, uint64_t flow)
{
    struct rank_writing *rank = writing->rank;
    if (!rank->is_declared)
        declare(writing);
    write_notes_before(writing, slice->begin_ns);
    if (!slice->label->name)
        fill_label(rank, slice->label);
    if (writing->lanes.is_thread && slice->label->category == kind_labels[KIND_MPI]) {
        slice->arguments = writing->arguments;
        slice->argument_count = rank_messages_describe(
            rank->messages, place_of(rank, writing->track), slice->label - rank->labels,
            rank->cursor.begin_ns, rank->cursor.end_ns, writing->arguments);
    }
    if (flow && rank->arrows && writing->track->kind == TRACK_STREAM)
        slice->arriving_arrow = arrows_arrive(rank->arrows, flow);
    else if (flow && rank->arrows)
        slice->arrows = arrows_leave(rank->arrows, flow, &slice->first_arrow);
    /* Elsewhere than on a thread, one that lies within another is no part of it. */
    if (!lanes_add(&writing->lanes, slice,
                   writing->lanes.is_thread || writing->track->kind == TRACK_SAMPLES)) {
        rank->outcome->crowded_out++;
        return;
    }
    rank->outcome->events++;
    rank->outcome->cut += slice->is_cut;
    if (slice->is_cut && writing->cut_ns == NEVER && slice->end_ns < rank->canvas->range.to_ns)
        writing->cut_ns = slice->end_ns;
}

static void write_messages(struct rank_writing *rank, size_t place, const char *thread)
{
    if (!rank_messages_seek_lane(rank->messages, place))
        return;
    struct canvas *canvas = rank->canvas;
    char *name = xformat("messages of %s", thread);
    struct track_writing writing = {rank, .lanes = {canvas->writer, canvas->output, rank->process,
                                                    name, false, &canvas->last_lane_id}};
    if (!rank->is_declared)
        declare(&writing);
    for (struct slice slice;
         !canvas->output->cause && rank_messages_next(rank->messages, &slice);) {
        if (!slice.label->id)
            slice.label->id = ++rank->last_label_id;
        rank->outcome->crowded_out += !lanes_add(&writing.lanes, &slice, true);
    }
    lanes_finish(&writing.lanes);
    free(name);
}

static void write_track(struct rank_writing *rank, const struct track_row *track)
{
    struct canvas *canvas = rank->canvas;
    char *name = track_name(track, rank->has_processes ? rank->main_pid : NOT_KNOWN);
    struct track_writing writing = {
        .rank = rank,
        .track = track,
        .lanes = {canvas->writer, canvas->output, rank->process, name, track->kind == TRACK_THREAD,
                  &canvas->last_lane_id},
        .full_ns = when_full(&rank->cursor, track),
        .cut_ns = NEVER,
    };
    if (writing.full_ns != NEVER)
        rank->outcome->dropped = add_counts(rank->outcome->dropped, track->dropped);
    struct slice slice;
    for (uint64_t flow; !canvas->output->cause && cursor_next(&rank->cursor, &slice, &flow);)
        write_slice(&writing, &slice, flow);
    rank->outcome->invalid += rank->cursor.invalid;
    if (!rank->is_declared && writing.full_ns != NEVER)
        declare(&writing);
    write_notes_before(&writing, NEVER);
    lanes_finish(&writing.lanes);
    if (track->kind == TRACK_THREAD)
        write_messages(rank, place_of(rank, track), name);
    free(name);
}

static void count_operations(struct rank_writing *rank, const struct track_row *track)
{
    (void)track;
    if (!rank->arrows)
        rank->arrows = arrows_create(rank->canvas->last_arrow_id);
    struct slice slice;
    for (uint64_t flow; cursor_next(&rank->cursor, &slice, &flow);)
        if (flow)
            arrows_count(rank->arrows, flow);
}

/* Visits the streams, or all the other tracks. */
static void visit_tracks(struct rank_writing *rank, bool streams,
                         void (*visit)(struct rank_writing *rank, const struct track_row *track))
{
    int64_t first = 0;
    FOR_EACH_ROW (const struct track_row, track, &rank->tracks) {
        if ((track->kind == TRACK_STREAM) == streams) {
            bool is_sampled = track->kind == TRACK_SAMPLES;
            rank->cursor.labels = rank->labels + (is_sampled ? rank->tree->count : 0);
            rank->cursor.label_count =
                is_sampled ? rank->call_paths->paths.count : rank->tree->count;
            cursor_start(&rank->cursor, first, track->events);
            visit(rank, track);
        }
        first += track->events;
    }
}

static int check_tracks(struct rank_writing *rank, const char *path, struct error *error)
{
    const struct track_row *first = rank->tracks.rows;
    int64_t events = 0;
    FOR_EACH_ROW (const struct track_row, track, &rank->tracks) {
        if (track->events < 0 || __builtin_add_overflow(events, track->events, &events))
            return fail(error, "%s: damaged: a track has an impossible number of events", path);
        rank->has_processes |= track->pid != first->pid;
    }
    return 0;
}

static int write_tracks(struct rank_writing *rank)
{
    struct cursor *cursor = &rank->cursor;
    cursor->range = rank->canvas->range;
    cursor->file_label_count = rank->file_calls->count;
    size_t label_count =
        rank->tree->count + rank->call_paths->paths.count + cursor->file_label_count;
    rank->labels = xcalloc(label_count, sizeof *rank->labels);
    cursor->file_labels = rank->labels + label_count - cursor->file_label_count;
    /* A stream that cannot be read need not cost the threads. */
    visit_tracks(rank, true, count_operations);
    cursor->has_failed = false;
    visit_tracks(rank, false, write_track);
    write_messages(rank, rank->tracks.count, "other threads");
    visit_tracks(rank, true, write_track);
    if (rank->arrows) {
        rank->outcome->arrow_trouble = arrows_trouble(rank->arrows);
        rank->canvas->last_arrow_id = arrows_destroy(rank->arrows);
    }
    for (size_t i = 0; i < label_count; i++)
        label_destroy(&rank->labels[i]);
    free(rank->labels);
    return cursor->has_failed ? -1 : 0;
}

unsigned rank_trace_gaps(const struct profile *rank)
{
    unsigned gaps = 0;
    for (enum trace_gap gap = 0; gap < TRACE_GAP_COUNT; gap++)
        gaps |= warnings_count(&rank->warnings, trace_gaps[gap]) ? 1U << gap : 0;
    return gaps;
}

int rank_export(struct canvas *canvas, struct step_messages *messages,
                const struct process *process, const char *path, const struct profile *rank,
                struct rank_outcome *outcome, struct error *error)
{
    *outcome = (struct rank_outcome){.gaps = rank_trace_gaps(rank)};
    struct rank_writing *writing = xcalloc(1, sizeof *writing);
    writing->canvas = canvas;
    writing->process = process;
    writing->tree = &rank->tree;
    writing->call_paths = call_paths_in(rank);
    writing->file_calls = io_table(rank, FILE_LABELS_TABLE);
    writing->tracks.schema = &track_schema;
    writing->outcome = outcome;
    writing->cursor.error = error;
    const struct rank_row *row = rank->ranks.rows;
    writing->main_pid = row->pid;
    writing->cursor.map = step_matches_map(messages->matches, row);
    writing->cursor.reader = trace_open(path, row->rank, &writing->tracks, error);
    int result = writing->cursor.reader ? check_tracks(writing, path, error) : -1;
    outcome->was_traced = result == 0 && writing->tracks.count;
    if (outcome->was_traced) {
        outcome->clock_is_adrift = !trace_clock_of(writing->cursor.reader).synchronized &&
                                   !step_matches_align(messages->matches, row);
        writing->messages = rank_messages_create(messages, canvas, row->rank, &writing->tracks);
        result = write_tracks(writing);
        rank_messages_destroy(writing->messages);
        if (writing->is_declared)
            series_export(canvas, process, rank, writing->cursor.map);
    }
    trace_close(writing->cursor.reader);
    table_clear(&writing->tracks);
    free(writing);
    return result;
}
