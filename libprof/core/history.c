#include "core/history.h"

#include "core/memory.h"
#include "core/tree/tree.h"

enum {
    /* Noting a stretch takes some 130 instructions, so this is at most 0.4% of the time. */
    NOTED_FOR_A_LOOK = 256,
    MOST_SAVED_LOOKS = 32,
    /* Old pieces come first, and then fresh ones, which are joined a batch at a time. */
    BATCH = 80,
    KEPT_WHOLE = 40,
    MOST_OLD = 168,
    LONG_IN_BATCH = 16, /* a sixteenth of its time */
    LEAST_FREED = 48,
    SLOTS = 512,
    /* Old pieces are joined into one that spans up to 2^(coarseness - FINEST) times its age. */
    FINEST = 4,
    COARSEST = FINEST + 3,
    SLIGHT_GAP = 16,
    INBOX = 32,
    KERNEL_SLOTS = 16,
    SETTLES_KERNEL_NS = 8000000,
    KERNEL_MEMORY_NS = 100000000,
    ABANDONED_LOOKS = 64,
};

struct sample {
    int64_t at;
    uint32_t node, frame;
};

struct history {
    int64_t noted_until, looked_at, credit;
    unsigned count, old, coarseness;
    unsigned busy; /* while it changes: one more than the looks that have found it so */
    /* The sampler's handler draws these evenly from those since the latest stretch. */
    unsigned samples_seen;
    int64_t sampled_ns;
    uint32_t random;
    struct sample inbox[INBOX];
    struct kernel_share {
        uint32_t node, ticks_ns, kernel_ns;
    } kernel[KERNEL_SLOTS];
    uint8_t latest[SLOTS];
    struct piece pieces[MOST_OLD + BATCH + KEPT_WHOLE];
};
_Static_assert(MOST_OLD + BATCH <= UINT8_MAX, "a slot can name each piece that is joined");

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t most_of(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t share_of(int64_t value, int64_t part, int64_t whole)
{
    return part <= 0 ? 0 : part >= whole ? value : (int64_t)((__int128)value * part / whole);
}

void history_start(struct thread *thread)
{
    struct history *history = thread->looks.history ? NULL : memory_try(sizeof *history);
    if (!history)
        return;
    history->noted_until = history->looked_at = thread->looks.stretch_began;
    history->credit = (int64_t)NOTED_FOR_A_LOOK * MOST_SAVED_LOOKS;
    thread->looks.next_look = thread->looks.due;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->looks.history = history;
    thread->looks.due = thread->looks.stretch_began;
}

static inline bool are_alike(const struct piece *a, const struct piece *b)
{
    return a->what == b->what && a->frame == b->frame;
}

/* Returns the slot that has, or is to have, the place plus one of the latest piece like this. */
static inline uint8_t *slot_of(struct history *history, const struct piece *piece)
{
    unsigned slot = ((piece->what + piece->frame) * 0x9e3779b1) >> 16;
    for (unsigned tries = SLOTS; history->latest[slot %= SLOTS] && tries; tries--, slot++)
        if (are_alike(&history->pieces[history->latest[slot] - 1], piece))
            break;
    return &history->latest[slot];
}

static inline void join(struct piece *into, const struct piece *piece)
{
    into->began = least(into->began, piece->began);
    into->ended = most_of(into->ended, piece->ended);
    into->ticks += piece->ticks;
}

/* Joins the older half of the fresh pieces, but for long ones. Returns where the result ends. */
static unsigned join_batch(struct history *history, unsigned first)
{
    struct piece *pieces = history->pieces;
    int64_t long_ticks = (pieces[first + BATCH - 1].ended - pieces[first].began) / LONG_IN_BATCH;
    unsigned kept = first;
    memset(history->latest, 0, sizeof history->latest);
    for (const struct piece *piece = pieces + first; piece < pieces + first + BATCH; piece++) {
        uint8_t *slot = piece->ticks > long_ticks ? NULL : slot_of(history, piece);
        if (slot && *slot) {
            join(&pieces[*slot - 1], piece);
            continue;
        }
        pieces[kept++] = *piece;
        if (slot)
            *slot = (uint8_t)kept;
        else if (piece_doing(piece) == DOING_MPI) /* accounts begin and end at such calls */
            memset(history->latest, 0, sizeof history->latest);
    }
    return kept;
}

/* Beyond COARSEST, all that are alike are joined. */
static unsigned join_old(struct history *history, unsigned count, unsigned coarseness)
{
    struct piece *pieces = history->pieces;
    unsigned kept = 0;
    memset(history->latest, 0, sizeof history->latest);
    for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
        uint8_t *slot = slot_of(history, piece);
        int64_t span = *slot ? piece->ended - pieces[*slot - 1].began : 0;
        int64_t age = most_of(history->noted_until - piece->ended, 0);
        int64_t widest = piece_node(piece) ? age << coarseness >> FINEST : age / 2;
        if (*slot && (coarseness > COARSEST || span <= widest)) {
            join(&pieces[*slot - 1], piece);
            continue;
        }
        pieces[kept] = *piece;
        *slot = (uint8_t)++kept;
    }
    return kept;
}

/* There are too many regions or functions to keep apart, so the oldest lose their names. */
static void forget_names(struct history *history, unsigned count)
{
    for (struct piece *piece = history->pieces; piece < history->pieces + count; piece++)
        *piece = (struct piece){piece->began, piece->ended, piece->frame ? 0 : piece->ticks,
                                (piece_doing(piece) == DOING_MPI ? DOING_MPI : DOING_PROGRAM) +
                                    (piece->what & PIECE_GUESSED)};
}

static unsigned shrink_old(struct history *history, unsigned count)
{
    const unsigned most = MOST_OLD - LEAST_FREED;
    unsigned coarseness = history->coarseness;
    while ((count = join_old(history, count, coarseness)) > most && coarseness < COARSEST)
        coarseness++;
    history->coarseness = coarseness - (coarseness && count < most - LEAST_FREED / 2);
    for (; count > most && coarseness <= COARSEST + 1; coarseness++) {
        forget_names(history, count - most / 2);
        count = join_old(history, count, coarseness);
    }
    return count < most ? count : most;
}

/* Returns the new count. */
static __attribute__((noinline)) unsigned make_room(struct history *history)
{
    unsigned first = history->old, old = join_batch(history, first);
    old = old > MOST_OLD ? shrink_old(history, old) : old;
    memmove(history->pieces + old, history->pieces + first + BATCH,
            KEPT_WHOLE * sizeof(struct piece));
    history->old = old;
    return old + KEPT_WHOLE;
}

static inline bool is_full(const struct history *history, unsigned count)
{
    return count >= history->old + BATCH + KEPT_WHOLE;
}

/* The caller fills it in. */
static inline struct piece *new_piece(struct history *history)
{
    unsigned count = history->count;
    if (__builtin_expect(is_full(history, count), 0))
        count = make_room(history);
    history->count = count + 1;
    return &history->pieces[count];
}

static __attribute__((noinline)) void empty_inbox(struct history *history)
{
    unsigned count = history->samples_seen < INBOX ? history->samples_seen : INBOX;
    int64_t each = count ? looks_ticks(history->sampled_ns) / count : 0;
    for (unsigned i = 0; i < count; i++) {
        struct sample sample = history->inbox[i];
        *new_piece(history) = (struct piece){sample.at - 1, sample.at, each,
                                             sample.node + DOING_PROGRAM, sample.frame};
    }
    history->samples_seen = 0;
    history->sampled_ns = 0;
}

static inline bool begin_change(struct history *history)
{
    if (history->busy)
        return false;
    history->busy = 1;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (__builtin_expect(history->samples_seen != 0, 0))
        empty_inbox(history);
    return true;
}

static void end_change(struct history *history)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    history->busy = 0;
}

static inline enum doing doing_in(const struct journal_node *node, const struct plain_call *call)
{
    if (node->kind == NODE_ROOT || node->kind == NODE_REGION)
        return !call ? DOING_PROGRAM : call->kind == PLAIN_FILE ? DOING_FILES : DOING_BLOCKED;
    if (node->kind == NODE_MPI)
        return memcmp(tree_name(node), "MPI_File", 8) == 0 ? DOING_FILES : DOING_MPI;
    return node->kind == NODE_GPU_CALL   ? DOING_PROGRAM
           : node->kind == NODE_GPU_WAIT ? DOING_GPU_WAIT
                                         : DOING_MPI;
}

/* A loop that polls is one long call. */
static bool prolongs_call(struct history *history, uint32_t node, int64_t began, int64_t now)
{
    unsigned count = history->count;
    for (unsigned back = 1; back <= 2 && history->old + back <= count; back++) {
        struct piece *call = &history->pieces[count - back];
        if (call->what == node + DOING_MPI &&
            (began - call->ended) * SLIGHT_GAP < least(now - began, call->ticks)) {
            call->ticks += now - call->ended;
            call->ended = now;
            history->count = count - back + 1;
            return true;
        }
    }
    return false;
}

void history_add(struct thread *thread, uint32_t node, const struct plain_call *call, int64_t now)
{
    struct history *history = thread->looks.history;
    int64_t began = thread->looks.stretch_began, noted = history->noted_until;
    /* After a fork inside a call, the thread's nodes are the parent's. */
    if (now > noted && thread->journal == (char *)process.journal.header && begin_change(history)) {
        enum doing doing = doing_in(thread_node(thread, node), call);
        history->noted_until = now;
        if (began > noted) /* a look finds each kind of stretch as often as it takes time */
            *new_piece(history) =
                (struct piece){noted, began, began - noted, node + doing + PIECE_GUESSED};
        began = began > noted ? began : noted;
        if (now > began && (doing != DOING_MPI || !prolongs_call(history, node, began, now)))
            *new_piece(history) = (struct piece){began, now, now - began, node + doing};
        end_change(history);
    }
    thread->looks.due = --history->credit > 0 ? now : thread->looks.next_look;
}

void history_look(struct thread *thread, int64_t now)
{
    struct history *history = thread->looks.history;
    const int64_t most = (int64_t)NOTED_FOR_A_LOOK * MOST_SAVED_LOOKS;
    int64_t earned =
        share_of(most, now - history->looked_at, thread->looks.period * MOST_SAVED_LOOKS);
    history->credit = least((history->credit > 0 ? history->credit : 0) + earned, most);
    history->looked_at = now;
    /* A signal handler has jumped out of a change. */
    if (history->busy && ++history->busy > ABANDONED_LOOKS)
        history->busy = history->count = history->old = 0;
}

/* Turns so much of the latest time of these kinds into another. */
static void carve(struct history *history, int64_t since, unsigned kinds, enum doing into,
                  int64_t ns)
{
    int64_t ticks = ns > 0 ? looks_ticks(ns) : 0;
    for (unsigned i = history->count; i-- && ticks > 0;) {
        struct piece *piece = &history->pieces[i], part = *piece;
        if (piece->frame || !(kinds >> piece_doing(piece) & 1) || !piece->ticks)
            continue;
        if (piece->ended <= since)
            return;
        part.ticks = least(ticks, piece->ticks);
        part.what = piece_node(piece) + into + (piece->what & PIECE_GUESSED);
        piece->ticks -= part.ticks;
        ticks -= part.ticks;
        bool moves_all = is_full(history, history->count);
        *new_piece(history) = part;
        i = moves_all ? history->count : i;
    }
}

static size_t kernel_slot(uint32_t node)
{
    return (node * 0x9e3779b1 >> 16) % KERNEL_SLOTS;
}

static void learn_kernel_share(struct history *history, uint32_t node,
                               const struct explanation *found)
{
    struct kernel_share *share = &history->kernel[kernel_slot(node)];
    if (share->node != node)
        *share = (struct kernel_share){node};
    int64_t ticks_ns = share->ticks_ns + found->ticks;
    int64_t kernel_ns = share->kernel_ns + found->kernel_ticks;
    share->ticks_ns = (uint32_t)least(ticks_ns, KERNEL_MEMORY_NS);
    share->kernel_ns = (uint32_t)share_of(share->ticks_ns, kernel_ns, ticks_ns);
}

/* A long stretch has had enough of the timer's ticks to go by its own. */
static void explain_kernel(struct history *history, int64_t since, const struct explanation *found)
{
    for (unsigned i = history->count; i--;) {
        struct piece *piece = &history->pieces[i], part = *piece;
        if (piece->frame || piece_doing(piece) != DOING_PROGRAM)
            continue;
        if (piece->ended <= since)
            return;
        learn_kernel_share(history, piece_node(piece), found);
        if ((piece->what & PIECE_SETTLED) || looks_ns(piece->ticks) < SETTLES_KERNEL_NS)
            return;
        part.ticks = share_of(piece->ticks, found->kernel_ticks, found->ticks);
        part.what += DOING_KERNEL - DOING_PROGRAM;
        piece->ticks -= part.ticks;
        piece->what |= PIECE_SETTLED;
        if (part.ticks)
            *new_piece(history) = part;
        return;
    }
}

void history_explain(struct thread *thread, const struct explanation *found)
{
    const unsigned running = 1 << DOING_PROGRAM, waiting = 1 << DOING_BLOCKED;
    struct history *history = thread->looks.history;
    if (!begin_change(history))
        return;
    int64_t since = history->noted_until - looks_ticks(found->length);
    carve(history, since, running | waiting, DOING_CPU_WAIT, found->ready);
    carve(history, since, waiting, DOING_HELPERS, found->helped_in_waits);
    carve(history, since, running, DOING_HELPERS, found->helped);
    carve(history, since, running, DOING_BLOCKED, found->blocked);
    if (found->ticks > 0)
        explain_kernel(history, since, found);
    end_change(history);
}

int64_t history_kernel_part(const struct thread *thread, uint32_t node, int64_t ticks)
{
    const struct kernel_share *share = &thread->looks.history->kernel[kernel_slot(node)];
    return share->node == node ? share_of(ticks, share->kernel_ns, share->ticks_ns) : 0;
}

void history_name_call(struct thread *thread, const struct look *look, uint32_t frame)
{
    struct history *history = thread->looks.history;
    if (look->ended <= look->began || !begin_change(history))
        return;
    *new_piece(history) =
        (struct piece){look->began, look->ended, look->ended - look->began,
                       look->node + doing_in(thread_node(thread, look->node), look->call), frame};
    end_change(history);
}

void history_sample(struct thread *thread, uint32_t frame, int64_t ns)
{
    struct history *history = thread->looks.history;
    if (history->busy)
        return;
    unsigned place = history->samples_seen++;
    if (place >= INBOX) {
        history->random = history->random * 1664525 + 1013904223;
        place = (unsigned)((uint64_t)history->random * (place + 1) >> 32);
    }
    history->sampled_ns += ns;
    if (place < INBOX)
        history->inbox[place] = (struct sample){process_now(), thread->current, frame};
}

const struct piece *history_open(struct thread *thread, size_t *count)
{
    struct history *history = thread->looks.history;
    if (!begin_change(history))
        return NULL;
    *count = history->count;
    return history->pieces;
}

void history_close(struct thread *thread)
{
    end_change(thread->looks.history);
}
