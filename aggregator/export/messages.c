#include "export/messages.h"

#include "journal/filters.h"
#include "model/trace.h"
#include "sources/waits/exact/sorter.h"
#include "util/text.h"
#include "util/units.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    BLOCK_EXCHANGES = 1024,
    PARTNER_BLOCKS = 64,
    PARTNER_BLOCK_EXCHANGES = 32,
    RUN_MARKS = 1 << 16,
    LABELS = 1024,
    /* A mark's key is its track, whether it is for the lane, its time, and a bit for ties. */
    TIME_BITS = 51,
    OTHER_THREADS = (1 << (62 - TIME_BITS)) - 1,
};

#define LONGEST_RANGE_NS ((INT64_C(1) << TIME_BITS) - 1)

enum mark_kind {
    MARK_OF_CALL,
    MARK_OF_WAIT,
    MARK_OF_POLLS, /* with other work between them */
    MARK_OF_SEND,
    MARK_OF_RECEIVE,
};

/* Times count from the timeline's origin. */
struct mark {
    uint64_t key;
    int64_t time_ns; /* of a call's: a moment within the call */
    int64_t length_ns, wait_ns;
    int64_t bytes;
    uint64_t arrow;
    int32_t peer, tag, node, late_rank;
    uint8_t kind;
    bool is_message, is_partial, is_clipped;
};

struct partner_block {
    int64_t rank, first;
    size_t count;
    struct matched rows[PARTNER_BLOCK_EXCHANGES];
};

struct thread_track {
    int64_t tid, track;
};

struct rank_messages {
    struct step_messages *step;
    struct matching *matching;
    struct time_range range;
    int64_t rank;
    size_t track_count;
    struct table threads; /* by tid */
    struct sorter *sorter;
    const struct mark *next; /* or NULL */
    uint64_t lane;           /* as keys begin */
    struct argument arguments[3];
    struct {
        int64_t kind, rank;
        struct label label;
    } labels[LABELS];
    struct partner_block partners[PARTNER_BLOCKS];
};

void step_messages_init(struct step_messages *step, struct step_matches *matches, const char *ranks,
                        struct canvas *canvas)
{
    *step = (struct step_messages){matches, ranks, canvas->last_arrow_id + 1};
    if (matches->matching)
        FOR_EACH_ROW (const struct matched_rank, rank, matching_ranks(matches->matching))
            canvas->last_arrow_id += (uint64_t)rank->exchanges;
}

void step_messages_tell(const struct step_messages *step)
{
    const char *step_id = profile_launch(step->matches->step)->step_id;
    if (step->early)
        tell_user("step %s: %s message%s drawn as arriving up to %s late, as the clocks could not "
                  "be aligned any better",
                  step_id, figure_count(step->early).text, plural(step->early),
                  figure_seconds((double)step->most_early_ns / 1e9).text);
    if (step->has_failed)
        tell_user("step %s: some messages are missing, as a temporary file failed; set TMPDIR",
                  step_id);
}

static uint64_t lane_key(int64_t track, bool is_for_lane)
{
    return (uint64_t)track * 2 + is_for_lane;
}

static uint64_t lane_of(const struct mark *mark)
{
    return mark->key >> (TIME_BITS + 1);
}

static bool is_in_range(const struct rank_messages *m, int64_t time_ns)
{
    return time_ns >= m->range.from_ns && time_ns < m->range.to_ns;
}

/* A wait comes before an instant at its beginning, which then lies within it. */
static void add_mark(struct rank_messages *m, int32_t tid, struct mark mark)
{
    const struct thread_track *thread =
        m->threads.count ? bsearch(&(int64_t){tid}, m->threads.rows, m->threads.count,
                                   sizeof *thread, compare_integers)
                         : NULL;
    int64_t since_ns = mark.time_ns > m->range.from_ns ? mark.time_ns - m->range.from_ns : 0;
    mark.key = lane_key(thread ? thread->track : OTHER_THREADS, mark.kind != MARK_OF_CALL);
    mark.key = mark.key << TIME_BITS | (since_ns < LONGEST_RANGE_NS ? since_ns : LONGEST_RANGE_NS);
    mark.key = mark.key << 1 | !mark.length_ns;
    sorter_add(m->sorter, &mark);
}

/* Returns the other side of a message, if that names this one in turn; or else NULL. */
static const struct matched *other_side(struct rank_messages *m, const struct matched *own,
                                        int64_t place)
{
    if (own->partner == NOT_KNOWN || own->partner_exchange < 0 ||
        !ranges_contain(m->step->ranks, own->partner))
        return NULL;
    struct partner_block *block = &m->partners[own->partner % PARTNER_BLOCKS];
    int64_t first = own->partner_exchange - own->partner_exchange % PARTNER_BLOCK_EXCHANGES;
    if (!block->count || block->rank != own->partner || block->first != first) {
        block->rank = own->partner;
        block->first = first;
        block->count =
            matching_read(m->matching, block->rank, first, PARTNER_BLOCK_EXCHANGES, block->rows);
    }
    const struct matched *other = &block->rows[own->partner_exchange - first];
    return other < block->rows + block->count && other->partner == m->rank &&
                   other->partner_exchange == place
               ? other
               : NULL;
}

static bool has_arrived(const struct matched *receive)
{
    return !(receive->flags & (MATCHED_IS_CUT | MATCHED_IS_UNFINISHED));
}

static int64_t arrival_of(const struct matched *send, const struct matched *receive)
{
    return send && send->posted_ns > receive->end_ns ? send->posted_ns : receive->end_ns;
}

/* Both ranks ask, and must get the same answer. Returns 0 unless both ends are drawn. */
static uint64_t arrow_of(const struct rank_messages *m, const struct matched *send,
                         const struct matched *receive)
{
    int64_t origin_ns = m->range.origin_unix_ns;
    if (!send || !receive || send->kind != MATCHED_SEND || receive->kind != MATCHED_RECEIVE ||
        !has_arrived(receive) || !is_in_range(m, send->posted_ns - origin_ns) ||
        !is_in_range(m, arrival_of(send, receive) - origin_ns))
        return 0;
    return m->step->first_arrow + (uint64_t)matching_rank(m->matching, receive->partner)->first +
           (uint64_t)receive->partner_exchange;
}

static void mark_message(struct rank_messages *m, const struct matched *exchange, int64_t place,
                         struct mark mark)
{
    bool sends = exchange->kind == MATCHED_SEND;
    const struct matched *other = other_side(m, exchange, place);
    int64_t time_ns = sends ? exchange->posted_ns : arrival_of(other, exchange);
    mark.kind = sends ? MARK_OF_SEND : MARK_OF_RECEIVE;
    mark.time_ns = time_ns - m->range.origin_unix_ns;
    mark.arrow = sends ? arrow_of(m, exchange, other) : arrow_of(m, other, exchange);
    if (!is_in_range(m, mark.time_ns))
        return;
    add_mark(m, sends ? exchange->posted_thread : exchange->thread, mark);
    if (time_ns > exchange->end_ns) {
        m->step->early++;
        if (time_ns - exchange->end_ns > m->step->most_early_ns)
            m->step->most_early_ns = time_ns - exchange->end_ns;
    }
}

static void mark_span(struct rank_messages *m, int32_t tid, struct mark mark, int64_t begin_ns,
                      int64_t end_ns)
{
    const struct time_range *range = &m->range;
    begin_ns -= range->origin_unix_ns;
    end_ns -= range->origin_unix_ns;
    mark.is_clipped = begin_ns < range->from_ns || end_ns > range->to_ns;
    mark.time_ns = begin_ns > range->from_ns ? begin_ns : range->from_ns;
    mark.length_ns = (end_ns < range->to_ns ? end_ns : range->to_ns) - mark.time_ns;
    if (mark.length_ns > 0 && mark.wait_ns > 0)
        add_mark(m, tid, mark);
}

static void mark_waits(struct rank_messages *m, const struct matched *exchange, struct mark mark)
{
    int64_t end_ns = matched_wait_end_ns(exchange);
    mark.is_partial = exchange->flags & MATCHED_WAIT_IS_PARTIAL;
    mark.kind = MARK_OF_POLLS;
    mark.wait_ns = exchange->polled_wait_ns;
    mark_span(m, exchange->thread, mark, exchange->polled_from_ns,
              end_ns < exchange->begin_ns ? end_ns : exchange->begin_ns);
    mark.kind = MARK_OF_WAIT;
    mark.wait_ns = exchange->wait_ns;
    mark_span(m, exchange->thread, mark, exchange->begin_ns, end_ns);
}

static void mark_exchange(struct rank_messages *m, const struct matched *exchange, int64_t place)
{
    int64_t origin_ns = m->range.origin_unix_ns;
    if ((exchange->posted_ns - origin_ns >= m->range.to_ns &&
         exchange->polled_from_ns - origin_ns >= m->range.to_ns) ||
        (exchange->end_ns - origin_ns < m->range.from_ns &&
         exchange->partner_posted_ns - origin_ns < m->range.from_ns))
        return;
    struct mark mark = {.bytes = exchange->bytes,
                        .peer = exchange->peer,
                        .tag = exchange->tag,
                        .late_rank = NOT_KNOWN,
                        .is_message = exchange->kind != MATCHED_COLLECTIVE};
    if (exchange->peer != NOT_KNOWN &&
        (exchange->kind == MATCHED_SEND ||
         (exchange->kind == MATCHED_RECEIVE && has_arrived(exchange))))
        mark_message(m, exchange, place, mark);

    bool is_finished = !(exchange->flags & MATCHED_IS_UNFINISHED);
    if (!is_finished || exchange->posted_node != exchange->node) {
        mark.time_ns = exchange->posted_ns - origin_ns;
        mark.node = exchange->posted_node;
        add_mark(m, exchange->posted_thread, mark);
    }
    if (!is_finished)
        return;
    if ((mark.wait_ns = add_counts(exchange->wait_ns, exchange->polled_wait_ns)) > 0) {
        mark.late_rank = exchange->partner;
        mark_waits(m, exchange, mark);
    }
    /* Of a loop of polls, only the last is sure to hold this moment. */
    mark.time_ns = exchange->end_ns - origin_ns - (exchange->end_ns > exchange->begin_ns);
    mark.node = exchange->node;
    add_mark(m, exchange->thread, mark);
}

static int compare_threads(const void *first, const void *second)
{
    const struct thread_track *a = first, *b = second;
    return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(b->track, a->track);
}

static bool have_one_tid(void *kept, const void *next)
{
    return !compare_integers(kept, next);
}

/* After an exec, a tid has a second track, and MPI is in that one. */
static void find_threads(struct rank_messages *m, const struct table *tracks)
{
    static const struct schema tid_schema = {.row_size = sizeof(struct thread_track)};
    m->threads.schema = &tid_schema;
    m->track_count = tracks->count;
    const struct track_row *all = tracks->rows;
    for (int64_t i = 0; i < (int64_t)tracks->count && i < OTHER_THREADS; i++)
        if (all[i].kind == TRACK_THREAD)
            table_append(&m->threads, &(struct thread_track){all[i].tid, i});
    table_fold(&m->threads, compare_threads, have_one_tid);
}

struct rank_messages *rank_messages_create(struct step_messages *step, struct canvas *canvas,
                                           int64_t rank, const struct table *tracks)
{
    struct matching *matching = step->matches->matching;
    const struct matched_rank *stream = matching ? matching_rank(matching, rank) : NULL;
    if (!stream || !stream->exchanges)
        return NULL;
    struct conference *conference = &step->matches->held.conference;
    struct rank_messages *m = xcalloc(1, sizeof *m);
    m->step = step;
    m->matching = matching;
    m->range = canvas->range;
    if (m->range.to_ns - m->range.from_ns > LONGEST_RANGE_NS)
        m->range.to_ns = m->range.from_ns + LONGEST_RANGE_NS;
    m->rank = rank;
    find_threads(m, tracks);
    int64_t most_marks = 4 * stream->exchanges;
    m->sorter = sorter_create(conference->scratch_folder(conference), sizeof(struct mark),
                              (size_t)(most_marks < RUN_MARKS ? most_marks : RUN_MARKS));
    struct matched *block = xreallocarray(NULL, BLOCK_EXCHANGES, sizeof *block);
    int64_t place = 0;
    for (size_t count; (count = matching_read(matching, rank, place, BLOCK_EXCHANGES, block));)
        for (size_t i = 0; i < count; i++)
            mark_exchange(m, &block[i], place++);
    free(block);
    step->has_failed |= place < stream->exchanges;
    sorter_rewind(m->sorter, conference);
    m->next = sorter_next(m->sorter);
    return m;
}

static void clear_label(struct label *label)
{
    free(label->name);
    free(label->spelling);
    *label = (struct label){0};
}

void rank_messages_destroy(struct rank_messages *m)
{
    if (!m)
        return;
    m->step->has_failed |= sorter_has_failed(m->sorter);
    sorter_destroy(m->sorter);
    for (size_t i = 0; i < LABELS; i++)
        clear_label(&m->labels[i].label);
    table_clear(&m->threads);
    free(m);
}

/* Returns whether a mark of that lane is next, once those of earlier lanes are passed. */
static bool seek(struct rank_messages *m, uint64_t lane)
{
    while (m->next && lane_of(m->next) < lane)
        m->next = sorter_next(m->sorter);
    return m->next && lane_of(m->next) == lane;
}

static size_t put_argument(struct argument *at, const char *name, int64_t value)
{
    *at = (struct argument){name, value};
    return value >= 0;
}

static size_t put_message(struct argument *at, const struct mark *mark)
{
    size_t count = put_argument(at, "peer", mark->is_message ? mark->peer : NOT_KNOWN);
    count += put_argument(at + count, "tag", mark->is_message ? mark->tag : NOT_KNOWN);
    return count + put_argument(at + count, "bytes", mark->bytes);
}

size_t rank_messages_describe(struct rank_messages *m, size_t track, int64_t node, int64_t begin_ns,
                              int64_t end_ns, struct argument arguments[MOST_CALL_ARGUMENTS])
{
    struct mark sum = {.late_rank = NOT_KNOWN};
    int64_t exchanges = 0, bytes = 0;
    for (; m && track < OTHER_THREADS && seek(m, lane_key((int64_t)track, false)) &&
           m->next->time_ns < end_ns + (end_ns == begin_ns);
         m->next = sorter_next(m->sorter)) {
        const struct mark *mark = m->next;
        if (mark->time_ns < begin_ns || mark->node != node)
            continue;
        if (!exchanges++ || mark->late_rank != NOT_KNOWN)
            sum = *mark;
        bytes = add_counts(bytes, mark->bytes);
    }
    if (!exchanges)
        return 0;
    size_t count = exchanges == 1 ? put_message(arguments, &sum)
                                  : put_argument(arguments, "exchanges", exchanges);
    if (exchanges > 1)
        count += put_argument(arguments + count, "bytes", bytes);
    if (sum.late_rank != NOT_KNOWN) {
        count += put_argument(arguments + count, "waited_for", sum.late_rank);
        count += put_argument(arguments + count, "wait_ns", sum.wait_ns);
    }
    return count;
}

bool rank_messages_seek_lane(struct rank_messages *m, size_t track)
{
    if (!m || (track >= OTHER_THREADS && track < m->track_count))
        return false;
    m->lane = lane_key(track < m->track_count ? (int64_t)track : OTHER_THREADS, true);
    return seek(m, m->lane);
}

static struct label *label_of(struct rank_messages *m, const struct mark *mark)
{
    static const char *const words[] = {[MARK_OF_WAIT] = "waiting for",
                                        [MARK_OF_POLLS] = "polling for",
                                        [MARK_OF_SEND] = "to",
                                        [MARK_OF_RECEIVE] = "from"};
    int64_t rank = mark->length_ns ? mark->late_rank : mark->peer;
    __auto_type slot = &m->labels[((uint64_t)rank * 4 + mark->kind) % LABELS];
    if (slot->kind != mark->kind || slot->rank != rank) {
        clear_label(&slot->label);
        slot->kind = mark->kind;
        slot->rank = rank;
        slot->label.name = xformat("%s rank %" PRId64, words[mark->kind], rank);
        slot->label.category = mark->length_ns ? "wait" : "message";
    }
    return &slot->label;
}

bool rank_messages_next(struct rank_messages *m, struct slice *slice)
{
    if (!seek(m, m->lane))
        return false;
    const struct mark *mark = m->next;
    *slice = (struct slice){label_of(m, mark),
                            mark->time_ns,
                            mark->time_ns + mark->length_ns,
                            .is_clipped = mark->is_clipped,
                            .is_partial = mark->is_partial,
                            .arguments = m->arguments};
    if (mark->length_ns) {
        slice->argument_count = put_argument(m->arguments, "waited_for", mark->late_rank);
        slice->argument_count +=
            put_argument(&m->arguments[slice->argument_count], "wait_ns", mark->wait_ns);
    } else {
        slice->argument_count = put_message(m->arguments, mark);
        slice->is_message = true;
        slice->first_arrow = mark->arrow;
        slice->arrows = mark->kind == MARK_OF_SEND && mark->arrow;
        slice->arriving_arrow = mark->kind == MARK_OF_RECEIVE ? mark->arrow : 0;
    }
    m->next = sorter_next(m->sorter);
    return true;
}
