#include "core/history.h"

#include "core/memory.h"
#include "core/tree/tree.h"

enum {
    /* Noting a stretch takes some 10 ns, so this is at most a quarter of a percent. */
    NOTED_FOR_A_LOOK = 256,
    MOST_SAVED_LOOKS = 32,
    KEPT_WHOLE = 48, /* the newest pieces */
    LEAST_FREED = 64,
    SLOTS = 2 * HISTORY_PIECES,
    /* Pieces are joined into one that spans up to 2^(coarseness - FINEST) times its age. */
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
    unsigned count, coarseness;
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
    struct piece pieces[HISTORY_PIECES];
};

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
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

static bool are_alike(const struct piece *a, const struct piece *b)
{
    return a->node == b->node && a->frame == b->frame && a->doing == b->doing &&
           a->is_settled == b->is_settled && a->is_guessed == b->is_guessed;
}

/* Returns the slot that has, or is to have, the place plus one of the latest piece like this. */
static uint8_t *slot_of(struct history *history, const struct piece *piece)
{
    unsigned slot = ((piece->node + piece->frame + (uint32_t)piece->doing) * 0x9e3779b1) >> 16;
    for (unsigned tries = SLOTS; history->latest[slot %= SLOTS] && tries; tries--, slot++)
        if (are_alike(&history->pieces[history->latest[slot] - 1], piece))
            break;
    return &history->latest[slot];
}

static bool join(struct piece *into, const struct piece *piece, int64_t now, unsigned coarseness)
{
    int64_t began = least(into->began, piece->began), ended = -least(-into->ended, -piece->ended);
    if (coarseness <= COARSEST && (ended - began) << FINEST > (now - ended) << coarseness)
        return false;
    into->began = began;
    into->ended = ended;
    into->ticks += piece->ticks;
    return true;
}

/* Beyond COARSEST, all that are alike are joined. */
static unsigned join_older(struct history *history, unsigned count, unsigned coarseness)
{
    struct piece *pieces = history->pieces;
    unsigned older = count - KEPT_WHOLE, kept = 0;
    memset(history->latest, 0, sizeof history->latest);
    for (unsigned i = 0; i < older; i++) {
        uint8_t *slot = slot_of(history, &pieces[i]);
        if (*slot && join(&pieces[*slot - 1], &pieces[i], history->noted_until, coarseness))
            continue;
        pieces[kept] = pieces[i];
        *slot = (uint8_t)++kept;
    }
    memmove(pieces + kept, pieces + older, KEPT_WHOLE * sizeof *pieces);
    return kept + KEPT_WHOLE;
}

/* There are too many regions or functions to keep apart, so the oldest lose their names. */
static void forget_names(struct history *history)
{
    for (unsigned i = 0; i < 2 * LEAST_FREED; i++) {
        struct piece *piece = &history->pieces[i];
        *piece = (struct piece){piece->began, piece->ended, piece->frame ? 0 : piece->ticks,
                                piece->doing == DOING_MPI ? DOING_MPI : DOING_PROGRAM,
                                .is_guessed = piece->is_guessed};
    }
}

static __attribute__((noinline)) unsigned make_room(struct history *history)
{
    const unsigned most = HISTORY_PIECES - LEAST_FREED;
    unsigned count = HISTORY_PIECES, coarseness = history->coarseness;
    while ((count = join_older(history, count, coarseness)) > most && coarseness < COARSEST)
        coarseness++;
    history->coarseness = coarseness - (coarseness && count < most - LEAST_FREED / 2);
    for (; count > most && coarseness <= COARSEST + 1; coarseness++) {
        forget_names(history);
        count = join_older(history, count, coarseness);
    }
    return count < most ? count : most;
}

static void append(struct history *history, struct piece piece)
{
    unsigned count = history->count;
    if (count >= HISTORY_PIECES)
        count = make_room(history);
    history->pieces[count] = piece;
    history->count = count + 1;
}

static __attribute__((noinline)) void empty_inbox(struct history *history)
{
    unsigned count = history->samples_seen < INBOX ? history->samples_seen : INBOX;
    int64_t each = count ? looks_ticks(history->sampled_ns) / count : 0;
    for (unsigned i = 0; i < count; i++) {
        struct sample sample = history->inbox[i];
        append(history, (struct piece){sample.at - 1, sample.at, (uint64_t)each, DOING_PROGRAM,
                                       .node = sample.node, .frame = sample.frame});
    }
    history->samples_seen = 0;
    history->sampled_ns = 0;
}

static bool begin_change(struct history *history)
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

static enum doing doing_in(const struct journal_node *node, const struct plain_call *call)
{
    switch (node->kind) {
    case NODE_ROOT:
    case NODE_REGION:
        return !call ? DOING_PROGRAM : call->kind == PLAIN_FILE ? DOING_FILES : DOING_BLOCKED;
    case NODE_GPU_CALL:
        return DOING_PROGRAM;
    case NODE_GPU_WAIT:
        return DOING_GPU_WAIT;
    default:
        return memcmp(tree_name(node), "MPI_File", 8) == 0 ? DOING_FILES : DOING_MPI;
    }
}

/* A loop that polls is one long call. */
static bool prolongs_call(struct history *history, uint32_t node, int64_t began, int64_t now)
{
    unsigned count = history->count;
    for (unsigned back = 1; back <= 2 && back <= count; back++) {
        struct piece *call = &history->pieces[count - back];
        if (call->node == node && call->doing == DOING_MPI && !call->is_guessed &&
            (began - call->ended) * SLIGHT_GAP < least(now - began, (int64_t)call->ticks)) {
            call->ticks += (uint64_t)(now - call->ended);
            call->ended = now;
            history->count = count - back + 1;
            return true;
        }
    }
    return false;
}

bool history_add(struct thread *thread, uint32_t node, const struct plain_call *call, int64_t now)
{
    struct history *history = thread->looks.history;
    int64_t began = thread->looks.stretch_began, noted = history->noted_until;
    if (now > noted && begin_change(history)) {
        enum doing doing = doing_in(thread_node(thread, node), call);
        history->noted_until = now;
        if (began > noted) /* a look finds each kind of stretch as often as it takes time */
            append(history, (struct piece){noted, began, (uint64_t)(began - noted), doing,
                                           .is_guessed = true, .node = node});
        began = began > noted ? began : noted;
        if (now > began && (doing != DOING_MPI || !prolongs_call(history, node, began, now)))
            append(history,
                   (struct piece){began, now, (uint64_t)(now - began), doing, .node = node});
        end_change(history);
    }
    return --history->credit > 0;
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
        history->busy = history->count = 0;
}

/* Turns so much of the latest time of these kinds into another. */
static void carve(struct history *history, int64_t since, unsigned kinds, enum doing into,
                  int64_t ns)
{
    int64_t ticks = ns > 0 ? looks_ticks(ns) : 0;
    for (unsigned i = history->count; i-- && ticks > 0;) {
        struct piece *piece = &history->pieces[i], part = *piece;
        if (piece->frame || !(kinds >> piece->doing & 1) || !piece->ticks)
            continue;
        if (piece->ended <= since)
            return;
        part.ticks = (uint64_t)least(ticks, (int64_t)piece->ticks);
        part.doing = into;
        part.is_settled = false;
        piece->ticks -= part.ticks;
        ticks -= (int64_t)part.ticks;
        bool is_full = history->count >= HISTORY_PIECES;
        append(history, part);
        i = is_full ? history->count : i;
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
        if (piece->frame || piece->doing != DOING_PROGRAM)
            continue;
        if (piece->ended <= since)
            return;
        learn_kernel_share(history, piece->node, found);
        if (piece->is_settled || looks_ns((int64_t)piece->ticks) < SETTLES_KERNEL_NS)
            return;
        part.ticks = (uint64_t)share_of((int64_t)piece->ticks, found->kernel_ticks, found->ticks);
        part.doing = DOING_KERNEL;
        piece->ticks -= part.ticks;
        piece->is_settled = true;
        if (part.ticks)
            append(history, part);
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
    append(history, (struct piece){look->began, look->ended, (uint64_t)(look->ended - look->began),
                                   doing_in(thread_node(thread, look->node), look->call),
                                   .node = look->node, .frame = frame});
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
