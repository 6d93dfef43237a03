#include "mpi/waits/activity.h"

#include "core/history.h"
#include "core/map.h"
#include "core/stacks/records.h"
#include "core/tree/tree.h"

enum {
    MOST_THREADS = 4,
    MOST_SUMS = 64,
    MOST_FUNCTIONS = 4, /* of an account's items */
    RECORDS_WITH_FUNCTIONS = ACTIVITY_RECORDS / 2,
    MOST_PROBES = 12,
    GUESSED_SHARE = 8,      /* at most an eighth of the time may be a guess, */
    LOOKS_TO_GO_BY = 8,     /* unless it has so many looks */
    LONG_CALL_SHARE = 4,    /* of the longest */
    SLIGHT_CALL_SHARE = 64, /* of the work */
    MOST_SKIPPED_FRAMES = 16,
};

/* Each is a hash table. An activity is in the first that had room near its place. */
static struct journal_activities *records[ACTIVITY_RECORDS];
static const void *known_in; /* the journal, which a fork replaces */
static int64_t known_since;
static int threads;

void activity_start(struct thread *thread)
{
    if (thread->looks.history || __atomic_load_n(&threads, __ATOMIC_RELAXED) >= MOST_THREADS)
        return;
    if (!__atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED)) {
        known_since = thread->looks.stretch_began;
        __atomic_store_n(&known_in, thread->journal, __ATOMIC_RELEASE);
    }
    history_start(thread);
}

/* Returns NULL if there is no room. */
static struct journal_activities *record_at(unsigned index)
{
    struct journal_activities *record = __atomic_load_n(&records[index], __ATOMIC_ACQUIRE);
    if (record || !tree_has_room_for_regions() || !process_lock())
        return record;
    if (!(record = records[index]) && (record = journal_append(&process.journal, sizeof *record))) {
        record->first_number = 1 + index * ACTIVITIES_IN_RECORD;
        journal_publish(&record->record, RECORD_ACTIVITIES);
        __atomic_store_n(&records[index], record, __ATOMIC_RELEASE);
    }
    process_unlock();
    return record;
}

/* Returns NULL for what the program may have scribbled. */
static const struct journal_frame *frame_at(const struct thread *thread, uint32_t offset)
{
    return offset && offset + sizeof(struct journal_frame) <= process.journal.header->used
               ? (const void *)(thread->journal + offset)
               : NULL;
}

/* The innermost frame of a sample that is in no part of the system or of a runtime, or 0. */
static uint32_t telling_frame(const struct thread *thread, uint32_t offset)
{
    const struct journal_frame *frame;
    for (int i = 0; i < MOST_SKIPPED_FRAMES && (frame = frame_at(thread, offset)); i++) {
        const struct frame_key *key = &frame->key;
        if (key->kind == FRAME_PYTHON)
            return offset;
        if (key->kind == FRAME_NATIVE &&
            key->owner + sizeof(struct journal_module) <= process.journal.header->used &&
            ((const struct journal_module *)(thread->journal + key->owner))->role == MODULE_PLAIN)
            return offset;
        if (key->kind == FRAME_NOTE && key->place != NOTE_OWN && key->place != NOTE_OPENMP)
            break;
        offset = frame->parent;
    }
    return 0;
}

/* The samples of one function are one activity, wherever in it they fell. */
static uint64_t identity(const struct thread *thread, union journal_activity activity)
{
    const struct journal_frame *frame = activity.node_and_doing % DOING_KINDS == DOING_PROGRAM
                                            ? frame_at(thread, activity.frame)
                                            : NULL;
    if (!frame || (frame->key.kind == FRAME_NATIVE && !frame->key.entry))
        return activity.word;
    uint32_t entry = frame->key.kind == FRAME_NATIVE ? frame->key.entry : 0;
    return hash_word((uint64_t)frame->key.owner << 32 | entry) + activity.node_and_doing;
}

/* Returns 0 if there is no room. */
static uint16_t number_of(const struct thread *thread, union journal_activity activity)
{
    uint64_t wanted = identity(thread, activity);
    unsigned first = (unsigned)(hash_word(wanted) >> 33);
    unsigned most = activity.frame ? RECORDS_WITH_FUNCTIONS : ACTIVITY_RECORDS;
    struct journal_activities *record;
    for (unsigned index = 0; index < most && (record = record_at(index)); index++) {
        for (unsigned probe = 0; probe < MOST_PROBES; probe++) {
            unsigned slot = (first + probe) % ACTIVITIES_IN_RECORD;
            uint64_t *word = &record->activities[slot].word;
            union journal_activity there = {.word = __atomic_load_n(word, __ATOMIC_RELAXED)};
            if ((!there.word && __atomic_compare_exchange_n(word, &there.word, activity.word, false,
                                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED)) ||
                identity(thread, there) == wanted)
                return (uint16_t)(1 + index * ACTIVITIES_IN_RECORD + slot);
        }
    }
    return 0;
}

struct sums {
    size_t count;
    struct sum {
        union journal_activity activity;
        uint64_t identity;
        int64_t ticks, recent_ticks;
    } each[MOST_SUMS];
};

/* Where there are too many, a longer one takes the place of the shortest. */
static void add_to(const struct thread *thread, struct sums *sums, uint32_t node_and_doing,
                   uint32_t frame, int64_t ticks, int64_t recent_ticks)
{
    struct sum more = {{{node_and_doing, frame}}, .ticks = ticks, recent_ticks},
               *shortest = sums->each;
    if (ticks <= 0)
        return;
    more.identity = identity(thread, more.activity);
    for (struct sum *sum = sums->each; sum < sums->each + sums->count; sum++) {
        if (sum->identity == more.identity) {
            sum->ticks += ticks;
            sum->recent_ticks += recent_ticks;
            return;
        }
        shortest = sum->ticks < shortest->ticks ? sum : shortest;
    }
    if (sums->count < MOST_SUMS)
        sums->each[sums->count++] = more;
    else if (ticks > shortest->ticks)
        *shortest = more;
}

struct window {
    const struct piece *pieces, *end;
    int64_t since, until, recent;
};

static int64_t ticks_within(const struct piece *piece, int64_t since, int64_t until)
{
    if (piece->ended <= since || piece->began >= until)
        return 0;
    int64_t from = piece->began > since ? piece->began : since;
    int64_t to = piece->ended < until ? piece->ended : until;
    int64_t span = piece->ended - piece->began, ticks = piece->ticks;
    return to - from >= span ? ticks
           : to > from       ? (int64_t)((__int128)ticks * (to - from) / span)
                             : 0;
}

static bool is_call(const struct piece *piece)
{
    return piece_doing(piece) == DOING_MPI && !(piece->what & PIECE_GUESSED);
}

/* Returns the call in which the window begins, or NULL, and moves the beginning past it. */
static const struct piece *skip_first_call(struct window *window)
{
    for (const struct piece *piece = window->end; piece-- > window->pieces;) {
        if (piece->began <= window->since && window->since <= piece->ended && is_call(piece) &&
            piece->ticks == piece->ended - piece->began) {
            window->since = piece->ended < window->until ? piece->ended : window->until;
            return piece;
        }
    }
    return NULL;
}

/* Leaves out the oldest pieces, as far as they ended before it. */
static void narrow(struct window *window)
{
    while (window->pieces < window->end && window->pieces->ended <= window->since)
        window->pieces++;
}

struct totals {
    int64_t work, in_calls, guessed, longest_call;
};

static struct totals add_up(const struct thread *thread, const struct window *window,
                            struct sums *sums)
{
    struct totals totals = {0};
    for (const struct piece *piece = window->pieces; piece < window->end; piece++) {
        int64_t ticks = ticks_within(piece, window->since, window->until);
        uint32_t frame = piece->frame;
        if (!ticks)
            continue;
        if (frame) {
            frame = piece_doing(piece) == DOING_PROGRAM ? telling_frame(thread, frame) : frame;
            add_to(thread, sums, piece_node(piece) + piece_doing(piece), frame, frame ? ticks : 0,
                   0);
            continue;
        }
        totals.guessed += (piece->what & PIECE_GUESSED) ? ticks : 0;
        if (piece_doing(piece) == DOING_MPI) {
            totals.in_calls += ticks;
            totals.longest_call =
                is_call(piece) && ticks > totals.longest_call ? ticks : totals.longest_call;
            continue;
        }
        totals.work += ticks;
        if (!piece_node(piece))
            continue;
        int64_t in_kernel = piece_doing(piece) == DOING_PROGRAM && !(piece->what & PIECE_SETTLED)
                                ? history_kernel_part(thread, piece_node(piece), ticks)
                                : 0;
        int64_t recent = window->recent > window->since
                             ? ticks_within(piece, window->recent, window->until)
                             : ticks;
        int64_t recent_in_kernel = in_kernel < recent ? in_kernel : recent;
        add_to(thread, sums, piece_node(piece) + DOING_KERNEL, 0, in_kernel, recent_in_kernel);
        add_to(thread, sums, piece_node(piece) + piece_doing(piece), 0, ticks - in_kernel,
               recent - recent_in_kernel);
    }
    return totals;
}

static void find_last_call(const struct thread *thread, const struct window *window,
                           const struct piece *first, const struct totals *totals,
                           struct journal_account *account)
{
    const struct piece *last = first;
    int64_t ticks = first ? first->ticks : 0, run = 0;
    /* A call that only posts a request holds nobody up. */
    int64_t long_ticks = totals->longest_call / LONG_CALL_SHARE;
    if (first && totals->longest_call < totals->work / SLIGHT_CALL_SHARE)
        long_ticks = INT64_MAX;
    for (const struct piece *piece = window->pieces; piece < window->end; piece++) {
        int64_t within = is_call(piece) ? ticks_within(piece, window->since, window->until) : 0;
        if (within > long_ticks && (last == first || piece->ended > last->ended)) {
            last = piece;
            ticks = within;
        }
    }
    int64_t since = last && last != first ? last->ended : window->since;
    for (const struct piece *piece = window->pieces; piece < window->end; piece++)
        if (piece_doing(piece) != DOING_MPI && !piece->frame)
            run += ticks_within(piece, since, window->until);
    account->run = (uint16_t)account_pack(looks_ns(run), SHORT_DIGITS);
    account->call = (uint16_t)account_pack(looks_ns(ticks), SHORT_DIGITS);
    if (last && piece_node(last))
        account->call_activity =
            number_of(thread, (union journal_activity){{piece_node(last) + DOING_MPI, 0}});
}

/* Moves the longest sums of one sort to the items from `item` to `end`. Returns the next item. */
static size_t list_longest(const struct thread *thread, struct sums *sums, bool of_functions,
                           size_t item, size_t end, struct journal_account *account)
{
    while (item < end) {
        struct sum *longest = NULL;
        for (struct sum *sum = sums->each; sum < sums->each + sums->count; sum++)
            if ((sum->activity.frame != 0) == of_functions &&
                (!longest || sum->ticks > longest->ticks))
                longest = sum;
        if (!longest)
            break;
        unsigned number = number_of(thread, longest->activity);
        if (number) {
            int64_t parts =
                (longest->recent_ticks * RECENT_WHOLE + longest->ticks / 2) / longest->ticks;
            account->activities[item] = (uint16_t)(number | parts << ITEM_NUMBER_BITS);
            account->times[item++] = (uint16_t)account_pack(looks_ns(longest->ticks), SHORT_DIGITS);
        }
        *longest = sums->each[--sums->count];
    }
    return item;
}

static void list_items(const struct thread *thread, struct sums *sums,
                       struct journal_account *account)
{
    size_t functions = 0;
    for (size_t i = 0; i < sums->count; i++)
        functions += sums->each[i].activity.frame != 0;
    size_t for_work = ACCOUNT_ITEMS - (functions < MOST_FUNCTIONS ? functions : MOST_FUNCTIONS);
    size_t first = list_longest(thread, sums, false, 0, for_work, account);
    size_t end = list_longest(thread, sums, true, first, ACCOUNT_ITEMS, account);
    account->lacks_functions = end - first < functions;
}

static void account_for(const struct thread *thread, struct window *window,
                        struct journal_account *account)
{
    struct sums sums;
    sums.count = 0;
    const struct piece *first = skip_first_call(window);
    narrow(window);
    struct totals totals = add_up(thread, window, &sums);
    int64_t length = window->until - window->since, covered = totals.work + totals.in_calls;
    int64_t lacking = covered < length ? length - covered : 0;
    if (lacking > length / 2 || (totals.guessed + lacking > length / GUESSED_SHARE &&
                                 length < LOOKS_TO_GO_BY * thread->looks.period))
        return;
    account->is_known = true;
    account->work = account_pack(looks_ns(totals.work), LONG_DIGITS);
    account->in_calls = account_pack(looks_ns(totals.in_calls), LONG_DIGITS);
    find_last_call(thread, window, first, &totals, account);
    list_items(thread, &sums, account);
}

void activity_account(struct thread *thread, int64_t since, int64_t recent, int64_t until,
                      struct journal_account *account)
{
    *account = (struct journal_account){0};
    if (!thread->looks.history) {
        activity_start(thread);
        return;
    }
    if (__atomic_load_n(&known_in, __ATOMIC_ACQUIRE) != thread->journal)
        return;
    since = since > known_since ? since : known_since;
    if (since > until)
        return;
    size_t count;
    const struct piece *pieces = history_open(thread, &count);
    if (!pieces)
        return;
    account_for(thread, &(struct window){pieces, pieces + count, since, until, recent}, account);
    history_close(thread);
}
