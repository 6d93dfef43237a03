#include "mpi/polls/times.h"

#include "core/naps.h"
#include "core/stacks/call_sites.h"
#include "core/trace/trace.h"
#include "core/tree/timeline.h"

enum {
    MEMORY = 8, /* of the means, in samples */
    /* What surrounds a gap that is not measured closely: our own work, and cold caches. */
    LOOSE_FLOORS = 16,
    WAKING_FLOORS = 2048,
    SWITCHING_FLOORS = 4096, /* the CPU time that losing the CPU and getting it back may take */
    LONGEST_GAP_FLOORS = 2 * SHORT_GAP_FLOORS,
    OVERLAPPING_FLOORS = 4,
    WHOLE = 1024,
    CLOCK_READ_FLOORS = 3,
    MOST_CLOCK_READS = 2,
    CPU_NOTE_FLOORS = 4 * BATCH_FLOORS,
    MOST_OWED_FLOORS = 1 << 20,
};

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t most(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t without_clock(const struct polls *polls, int64_t ticks, int64_t most_floors)
{
    return least(ticks, ticks_of_floors(polls, most_floors)) * FINE - polls->reading;
}

static void add_to_debt(const struct polls *polls, struct poller *poller, int64_t fine)
{
    poller->owed = least(poller->owed + fine, MOST_OWED_FLOORS * polls->floor);
}

/* An outlier would spoil the mean, on which the batches' sizes rest. So it is owed at once for all
 * the polls that it stands for; but what it took beyond a batch shows in theirs as a stall. */
void poller_add_sample(const struct polls *polls, struct poller *poller, int64_t ticks,
                       int64_t stands_for)
{
    /* Among other code, the processor would have filled and drained its pipeline meanwhile. */
    int64_t cost = without_clock(polls, ticks, BATCH_FLOORS) - polls->floor / 4;
    if (poller->timed >= POLLS_TO_LEARN_FROM) {
        int64_t usual = least(cost, 4 * most(poller->cost, polls->floor));
        poller->cost += (usual - poller->cost) / MEMORY;
        add_to_debt(polls, poller, (cost - usual) * stands_for);
    } else if (!poller->timed || cost < poller->cost) { /* the first ones are cold */
        poller->cost = cost;
    }
}

static int64_t memory_of(const struct poller *poller)
{
    return poller->timed < POLLS_TO_LEARN_FROM ? 2 : MEMORY;
}

static void learn_work(struct poller *poller, int64_t work)
{
    poller->work += (work - poller->work) / memory_of(poller);
}

void poller_add_gap(const struct polls *polls, struct poller *poller, int64_t ticks,
                    uint32_t clock_reads)
{
    int64_t gap = without_clock(polls, ticks, LONGEST_GAP_FLOORS);
    int64_t allowed =
        poller->allowance + least(clock_reads, MOST_CLOCK_READS) * CLOCK_READ_FLOORS * polls->floor;
    poller->gap += (gap - poller->gap) / memory_of(poller);
    learn_work(poller, least(gap - allowed, 2 * allowed));
}

void polls_note_cpu_time(struct polls *polls, int64_t now)
{
    /* Under a trace there are no batches, in which a tick would tell where an early stall lay. */
    int64_t floors = !polls->cpu.at && trace_is_on() ? 2 * SHORT_GAP_FLOORS : CPU_NOTE_FLOORS;
    if (now - most(polls->cpu.at, polls->run_began) < ticks_of_floors(polls, floors))
        return;
    polls->cpu.at = now;
    polls->cpu.off_ns = clock_ns(CLOCK_MONOTONIC) - clock_ns(CLOCK_THREAD_CPUTIME_ID);
    polls->cpu.at_ns = clock_ns(CLOCK_MONOTONIC);
}

/* Whether a stall that has just ended was no work of the program's: the thread lost its CPU. */
static bool was_off_cpu(struct polls *polls, int64_t stall, int64_t now)
{
    int64_t at = polls->cpu.at;
    polls->cpu.at = 0;
    if (!at || now <= at)
        return false;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t off_ns = now_ns - clock_ns(CLOCK_THREAD_CPUTIME_ID) - polls->cpu.off_ns;
    int64_t passed_ns = now_ns - polls->cpu.at_ns;
    __int128 off = passed_ns > 0 ? (__int128)off_ns * (now - at) : 0;
    return off >=
           (__int128)passed_ns * most(stall - ticks_of_floors(polls, SWITCHING_FLOORS), stall / 2);
}

/* How long the program may be busy beside naps of that length. */
static int64_t allowance_for_naps(const struct polls *polls, int64_t napped)
{
    return least(napped / 4, ticks_of_floors(polls, WAKING_FLOORS)) + napped / 64;
}

bool gap_is_waiting(struct polls *polls, int64_t now, unsigned requests)
{
    struct poller *last = polls->last;
    int64_t busy = now - polls->resumed - naps.ticks;
    int64_t allowed = 2 * last->allowance / FINE + ticks_of_floors(polls, LOOSE_FLOORS + requests);
    if (naps.ticks)
        return busy <= allowed + allowance_for_naps(polls, naps.ticks);
    /* If our own work after the poll was held up, the program has come back to cold caches. */
    if (busy <= allowed + allowance_for_naps(polls, polls->resumed - polls->last_ended))
        return poller_waits(last);
    if (poller_waits(last) && busy > ticks_of_floors(polls, BATCH_FLOORS) &&
        was_off_cpu(polls, busy, now))
        return true;
    if (busy > ticks_of_floors(polls, SHORT_GAP_FLOORS + requests)) /* which is never measured */
        learn_work(last, last->allowance);
    return false;
}

static void book(struct poller *poller, int64_t ticks)
{
    poller->node->ticks += ticks;
    poller->site->ticks += ticks;
}

/* Keeps the node's mean between its extremes. */
static void note_typical(struct poller *poller, int64_t ticks)
{
    poller->node->shortest = least(poller->node->shortest, ticks);
    poller->node->longest = most(poller->node->longest, ticks);
}

static void book_on_one_poll(struct poller *poller, int64_t ticks)
{
    book(poller, ticks);
    poller->node->longest = most(poller->node->longest, ticks);
}

/* `pace` is the share of their expected time that the batch's polls and gaps took, of WHOLE. Short
 * ones run faster untimed, as the processor overlaps them. */
static void owe(const struct polls *polls, struct poller *poller, int64_t pace)
{
    int64_t cost = most(poller->cost, 0);
    if (poller->gap < OVERLAPPING_FLOORS * polls->floor)
        cost = cost * least(pace, WHOLE) / WHOLE;
    add_to_debt(polls, poller, poller->untimed * cost);
    if (poller->untimed)
        note_typical(poller, cost / FINE);
}

/* Returns what it has booked. */
static int64_t pay(struct poller *poller, int64_t room)
{
    int64_t ticks = most(least(poller->owed / FINE, room), 0);
    poller->owed -= ticks * FINE;
    book(poller, ticks);
    return ticks;
}

static void empty_batch(struct polls *polls)
{
    for (struct poller *poller = polls->batch; poller; poller = poller->next_in_batch) {
        polls->run += poller->untimed;
        polls->until_sample -= (int32_t)poller->untimed;
        poller->untimed = 0;
    }
}

void batch_abandon(struct polls *polls)
{
    for (struct poller *poller = polls->batch; poller; poller = poller->next_in_batch)
        owe(polls, poller, WHOLE);
    empty_batch(polls);
}

/* Ends a stretch in the poller's call. A look takes the call's path from the stack. */
static void end_stretch_in(struct thread *thread, const struct poller *poller, int64_t begin,
                           int64_t end)
{
    if (end <= begin)
        return;
    timeline_add(thread, begin, end);
    thread_call_site = poller->site;
    if (end > thread->looks.stretch_began) /* or else something was recorded inside the poll */
        stretch_ends(thread, poller->offset, NULL, end);
}

static void end_stretch_outside(struct thread *thread, int64_t end)
{
    if (end > thread->looks.stretch_began)
        stretch_ends(thread, thread->current, NULL, end);
}

/* Nobody knows how the two parts lay. The longer goes first, and so gets the look that is due. */
static void end_stretches(struct thread *thread, const struct poller *poller, int64_t begin,
                          int64_t end, int64_t in_polls)
{
    if (2 * in_polls > end - begin) {
        end_stretch_in(thread, poller, begin, begin + in_polls);
        end_stretch_outside(thread, end);
    } else {
        end_stretch_outside(thread, end - in_polls);
        end_stretch_in(thread, poller, end - in_polls, end);
    }
}

void poller_collect(struct thread *thread, struct poller *poller, int64_t now)
{
    int64_t began = thread->looks.stretch_began;
    end_stretches(thread, poller, began, now, pay(poller, now - began));
}

/* A stall of a tick or more always has one in it. A shorter one has with a chance that is the same
 * in a poll and in a gap, so it is put where the last tick found one of its size. */
static bool stall_lay_in_poll(struct polls *polls, int64_t stall, const struct batch_end *end)
{
    uint32_t size = 1U << (63 - __builtin_clzll((uint64_t)stall)) / 2;
    if (end->tick != TICK_NOWHERE) {
        polls->stalls_seen |= size;
        polls->stalls_in_polls &= ~size;
        polls->stalls_in_polls |= end->tick == TICK_IN_POLL ? size : 0;
    }
    return polls->stalls_seen & size ? polls->stalls_in_polls & size : end->has_found;
}

/* In fine ticks, with their gaps. */
static int64_t expected_of(const struct poller *poller)
{
    return poller->untimed * most(poller->cost + poller->gap, 1);
}

static int64_t share_out(struct polls *polls, int64_t ticks, int64_t expected)
{
    int64_t booked = 0;
    for (struct poller *poller = polls->batch; poller; poller = poller->next_in_batch) {
        int64_t share = ticks * (expected_of(poller) * WHOLE / expected) / WHOLE;
        book(poller, share);
        if (poller->untimed)
            note_typical(poller, share / poller->untimed);
        poller->owed = 0;
        booked += share;
    }
    return booked;
}

static int64_t pay_all(struct polls *polls, int64_t room, int64_t pace)
{
    int64_t booked = 0;
    for (struct poller *poller = polls->batch; poller; poller = poller->next_in_batch) {
        owe(polls, poller, pace);
        booked += pay(poller, room - booked);
    }
    return booked;
}

bool batch_close(struct thread *thread, struct polls *polls, const struct batch_end *end)
{
    int64_t fine_expected = 0;
    bool waits = true;
    for (const struct poller *poller = polls->batch; poller; poller = poller->next_in_batch) {
        fine_expected += expected_of(poller);
        waits &= !poller->untimed || poller_waits(poller);
    }
    int64_t expected = (fine_expected + most(polls->last->gap, 0)) / FINE;
    int64_t span = most(end->now - polls->last_ended, 0);
    int64_t napped = least(naps.ticks, span);
    int64_t busy = most(least(end->now - polls->resumed, span) - napped, 0);
    int64_t excess = busy - expected - allowance_for_naps(polls, napped);
    int64_t stall = excess > most(expected, ticks_of_floors(polls, BATCH_FLOORS)) ? excess : 0;

    /* A tick in a nap says nothing of the stall. */
    bool is_in_poll =
        stall && (napped ? end->tick == TICK_IN_POLL : stall_lay_in_poll(polls, stall, end));
    bool is_work = stall && !is_in_poll && !(waits && was_off_cpu(polls, stall, end->now));
    int64_t booked = is_work ? 0 : stall;
    book_on_one_poll(end->poller, booked);
    if (!waits) {
        booked += pay_all(polls, busy - booked, least(busy, expected) * WHOLE / most(expected, 1));
    } else if (is_work || (!stall && !end->has_found && excess > expected)) {
        booked += share_out(polls, least(expected, busy), fine_expected);
    } else {
        booked += share_out(polls, span - napped - booked, fine_expected);
        book_on_one_poll(end->poller, span - booked);
        booked = span;
    }
    empty_batch(polls);
    end_stretches(thread, end->poller, polls->last_ended, polls->last_ended + span, booked);
    return !is_work && !napped;
}
