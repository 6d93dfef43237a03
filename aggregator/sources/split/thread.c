#include "sources/split/thread.h"

#include <math.h>

/* The watcher reads a process at every sixtieth of its age, or every 50 ms. What it has last seen
 * is taken to go on for at most twice that long. */
#define MOST_UNSEEN_SHARE (2.0 / 60)
#define MOST_UNSEEN_S 0.1

const struct process_reading *latest_reading(const struct tally *tally)
{
    const struct process_reading *seen = &tally->outside.reading;
    return tally->times && tally->times->last.monotonic_ns > seen->monotonic_ns
               ? &tally->times->last
               : seen;
}

static void add_running(struct time_split *split, double running_s, double kernel_ticks,
                        double ticks)
{
    double kernel_s = ticks > 0 ? running_s * fmin(kernel_ticks / ticks, 1) : 0;
    split->s[SPLIT_KERNEL] += kernel_s;
    split->s[SPLIT_PROGRAM] += running_s - kernel_s;
}

/* What a thread's figures of that shape say, with its calls shared out as they are in all. */
static struct time_split split_of_booked(const struct thread_tally *thread, const double *s,
                                         double ticks, double calls_s)
{
    struct time_split split = {{[SPLIT_HELPERS] = s[SPENT_HELPED],
                                [SPLIT_FILE_IO] = s[SPENT_IN_FILES],
                                [SPLIT_CPU_WAIT] = s[SPENT_READY],
                                [SPLIT_BLOCKED] = s[SPENT_BLOCKED]}};
    add_running(&split, s[SPENT_RUNNING], s[SPENT_KERNEL_TICKS], ticks);
    if (calls_total(&thread->calls) > 0)
        split_add_calls(&split, &thread->calls, calls_s / calls_total(&thread->calls));
    return split;
}

/* Returns for how long the first thread is known to have done what `seen` then has, or 0. */
static double read_tail(const struct tally *tally, struct thread_tally *thread,
                        struct time_split *seen)
{
    const struct process_reading *now = latest_reading(tally);
    const struct thread_reading *then = &thread->times->reading;
    double span_s = seconds_between(then->monotonic_ns, now->monotonic_ns);
    if (!thread->times->is_first || span_s <= 0)
        return 0;
    double cpu_s = fmin(seconds_between(then->cpu_ns, now->first.cpu_ns), span_s);
    double ticks = seconds_between(then->ticked_ns, now->ticked_ns);
    add_running(seen, cpu_s, fmax(ticks - seconds_between(then->user_ns, now->user_ns), 0), ticks);
    double ready_s =
        seconds_between(then->delay_ns, now->first.delay_ns) + (double)then->delay_credit / 1e9;
    double off_s = span_s - cpu_s;
    off_s -= seen->s[SPLIT_CPU_WAIT] = fmin(fmax(ready_s, 0), off_s);

    double others_s = seconds_between(now->first.cpu_ns, now->cpu_ns) -
                      seconds_between(then->cpu_ns, then->process_cpu_ns);
    FOR_EACH_ROW (const struct thread_tally, other, &tally->threads) {
        const struct journal_thread *record =
            journal_record_at(tally->process->journal, other->place, RECORD_THREAD);
        const struct journal_node *in =
            journal_record_at(tally->process->journal, record->current, RECORD_NODE);
        if (other != thread && in && in->kind != NODE_ROOT && in->kind != NODE_REGION)
            others_s -= fmin(sealed_open_s(tally->process, in), span_s); /* it may spin there */
    }
    off_s -= seen->s[SPLIT_HELPERS] = fmin(fmax(others_s, 0), off_s);
    seen->s[SPLIT_BLOCKED] = off_s;
    return span_s;
}

/* Explains `own_s`, the time outside all calls of the tree since the thread's latest look. */
static void explain_tail(const struct tally *tally, struct thread_tally *thread, double own_s)
{
    const struct sealed_process *p = tally->process;
    struct time_split seen = {{0}}, *tail = &thread->tail;
    double seen_s = read_tail(tally, thread, &seen);
    int64_t open_call = thread->times->open_call, kind = open_call % OPEN_CALL_KINDS;
    int64_t opened = open_call / OPEN_CALL_KINDS;
    /* A call that was left by a longjmp stays open until the next look. */
    bool has_left = kind != OPEN_FILE_CALL && split_sum(&seen, RUNNING_PARTS) > seen_s / 2;
    if (open_call > 0 && !has_left) {
        double open_s = fmin(sealed_seconds(p, p->end - (double)opened), own_s);
        own_s -= open_s;
        if (kind == OPEN_FILE_CALL) {
            tail->s[SPLIT_FILE_IO] += open_s;
        } else {
            double helped_s = seen_s > 0 ? open_s * seen.s[SPLIT_HELPERS] / seen_s : 0;
            tail->s[SPLIT_HELPERS] += helped_s;
            tail->s[SPLIT_BLOCKED] += open_s - helped_s;
            thread->asleep_s += kind == OPEN_SLEEP ? open_s - helped_s : 0;
            thread->for_child_s += kind == OPEN_WAIT_FOR_CHILD ? open_s - helped_s : 0;
        }
    } else if (seen_s > 0) {
        double age_s = seconds_between(thread->times->born_ns, p->end_ns);
        double known_s = fmin(own_s, seen_s + fmax(MOST_UNSEEN_S, MOST_UNSEEN_SHARE * age_s));
        own_s -= known_s;
        for (int part = 0; part < SPLIT_PARTS; part++)
            tail->s[part] += seen.s[part] * known_s / seen_s;
    }
    tail->s[SPLIT_UNEXPLAINED] += own_s;
}

static double tail_s(const struct tally *tally, const struct thread_tally *thread)
{
    const struct sealed_process *p = tally->process;
    const struct journal_header *header = p->journal->header;
    return header->processes || header->end.how == ENDING_EXCERPT || !thread->times->tid
               ? 0
               : sealed_seconds(p, p->end - (double)thread->times->reading.now);
}

void thread_split(const struct tally *tally, struct thread_tally *thread)
{
    double s[SPENT_KINDS], calls_s = calls_total(&thread->calls), after_s = tail_s(tally, thread);
    for (int kind = 0; kind < SPENT_KINDS; kind++)
        s[kind] = seconds_of(thread->times->ns[kind]);
    thread->asleep_s = s[SPENT_ASLEEP];
    thread->for_child_s = s[SPENT_FOR_CHILD];
    double unbooked_s = calls_s - s[SPENT_IN_CALLS], late_s = fmin(fmax(unbooked_s, 0), after_s);
    if (late_s > 0)
        split_add_calls(&thread->tail, &thread->calls, late_s / calls_s);
    if (after_s > late_s)
        explain_tail(tally, thread, after_s - late_s);

    struct time_split *split = &thread->split;
    *split = split_of_booked(thread, s, s[SPENT_TICKS], 0);
    /* A loop of polls is known to be one only after looks have taken some of it for the program. */
    double twice_s = unbooked_s - late_s;
    twice_s -= split_take(split, PART_BIT(SPLIT_BLOCKED) | PART_BIT(SPLIT_HELPERS), twice_s);
    split_take(split, RUNNING_PARTS | PART_BIT(SPLIT_CPU_WAIT), twice_s);
    split->s[SPLIT_UNEXPLAINED] = fmax(-unbooked_s, 0);
    if (calls_s > 0)
        split_add_calls(split, &thread->calls, 1 - late_s / calls_s);
    for (int part = 0; part < SPLIT_PARTS; part++)
        split->s[part] += thread->tail.s[part];
}

static void spread_parts(struct lane *lane, const struct time_split *split, unsigned parts,
                         double from, double to)
{
    for (int part = 0; part < SPLIT_PARTS; part++)
        if (parts & PART_BIT(part))
            lane_spread(lane, part, from, to, split->s[part]);
}

void thread_add_bins(const struct tally *tally, const struct thread_tally *thread, unsigned parts,
                     struct lane *lane)
{
    const struct journal_times_bins *bins = thread->bins;
    double born = seconds_of(thread->times->born_ns);
    double looked = seconds_of(thread->times->reading.monotonic_ns);
    if (!bins && !split_sum(&thread->tail, ALL_PARTS)) {
        bool is_sum = tally->process->journal->header->processes;
        spread_parts(lane, &thread->split, parts, is_sum ? lane->from : born,
                     is_sum ? lane->to : looked);
        return;
    }
    spread_parts(lane, &thread->tail, parts, looked, lane->to);
    double s[BINNED_KINDS], bin_s = bins ? ldexp(1e-9, (int)bins->shift) : looked - born;
    for (int bin = 0; bin < (bins ? TIMES_BINS : 1) && born + bin * bin_s < looked; bin++) {
        for (int kind = 0; kind < BINNED_KINDS; kind++)
            s[kind] = bins ? bin_s * bins->bins[bin][kind] / (1 << TIMES_BIN_BITS)
                           : seconds_of(thread->times->ns[kind]);
        struct time_split split = split_of_booked(thread, s, s[SPENT_RUNNING], s[SPENT_IN_CALLS]);
        spread_parts(lane, &split, parts, born + bin * bin_s,
                     fmin(born + (bin + 1) * bin_s, looked));
    }
}
