#include "sources/split/process.h"

#include "sources/split/regions.h"
#include "sources/split/thread.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

#define WAITING_PARTS (PART_BIT(SPLIT_HELPERS) | PART_BIT(SPLIT_BLOCKED))
#define BESIDE_PARTS (PART_BIT(SPLIT_FILE_IO) | PART_BIT(SPLIT_GPU_WAIT))
#define WORKING_PARTS (RUNNING_PARTS | BESIDE_PARTS | PART_BIT(SPLIT_CPU_WAIT))

#define REAL_WORK_SHARE 0.1 /* of a process's life */
#define COVERED_SHARE 0.8   /* of the first thread's time in MPI */

static double life_s(const struct thread_tally *thread)
{
    return split_sum(&thread->split, ALL_PARTS);
}

/* The first thread to record may be another, in a child that got its journal late. */
static struct thread_tally *find_first(const struct tally *tally)
{
    struct thread_tally *first = NULL;
    FOR_EACH_ROW (struct thread_tally, thread, &tally->threads)
        if (thread->times && (!first || (thread->times->is_first && !first->times->is_first)))
            first = thread;
    return first;
}

/* The first thread only takes messages, and all that while the other works. A thread that makes no
 * MPI call of its own could be an idle one that spins. */
static bool serves(const struct thread_tally *first, const struct thread_tally *worker)
{
    return worker->mpi_s > 0 && first->mpi_s > life_s(first) / 2 &&
           split_sum(&first->split, WORKING_PARTS) < REAL_WORK_SHARE * life_s(first) &&
           split_sum(&worker->split, WORKING_PARTS) - worker->spinning_s >=
               COVERED_SHARE * first->mpi_s;
}

/* Returns the thread that does the process's work, MPI included, while the first waits; or NULL. */
static const struct thread_tally *find_deputy(const struct tally *tally,
                                              const struct thread_tally *first)
{
    const struct thread_tally *worker = NULL, *caller = NULL;
    double most_work_s = REAL_WORK_SHARE * life_s(first);
    FOR_EACH_ROW (const struct thread_tally, thread, &tally->threads) {
        if (thread == first || !thread->times)
            continue;
        if (split_sum(&thread->split, WORKING_PARTS) > most_work_s) {
            most_work_s = split_sum(&thread->split, WORKING_PARTS);
            worker = thread;
        }
        if (thread->mpi_s > (caller ? caller->mpi_s : 0))
            caller = thread;
    }
    if (worker && serves(first, worker))
        return worker;
    /* A thread that only sits in MPI serves the first, unless that one does nothing but join it. */
    if (!worker && first->asleep_s + first->split.s[SPLIT_HELPERS] < life_s(first) / 4)
        worker = caller;
    return worker && worker->mpi_s > first->mpi_s &&
                   split_sum(&first->split, WAITING_PARTS) >= 0.9 * life_s(worker)
               ? worker
               : NULL;
}

/* It is in MPI for most of its life, and mostly while the leader has other things to do. */
static bool is_service(const struct thread_tally *thread, const struct thread_tally *leader)
{
    double leader_waits_s =
        leader->mpi_s + leader->spinning_s + leader->split.s[SPLIT_BLOCKED] - leader->asleep_s;
    return thread != leader && thread->times && thread->mpi_s > life_s(thread) / 2 &&
           leader_waits_s < thread->mpi_s / 2;
}

static void leave_out_service_threads(struct sealed_process *p, const struct tally *tally,
                                      const struct thread_tally *leader)
{
    bool has_any = false;
    FOR_EACH_ROW (const struct thread_tally, thread, &tally->threads) {
        if (is_service(thread, leader)) {
            p->thread_mpi_s[thread->place / JOURNAL_ALIGN] = NAN;
            has_any = true;
        }
    }
    if (has_any)
        sealed_count_mpi_time(p);
}

static void add_thread_to_lane(const struct tally *tally, const struct thread_tally *thread,
                               unsigned parts, struct lane *lane)
{
    thread_add_bins(tally, thread, parts, lane);
    for (int part = 0; part < SPLIT_PARTS; part++)
        lane->total.s[part] += parts & PART_BIT(part) ? thread->split.s[part] : 0;
}

static void put_deputy_in(const struct tally *tally, const struct thread_tally *deputy,
                          struct lane *lane)
{
    double left_s = life_s(deputy) - split_take(&lane->total, WAITING_PARTS, life_s(deputy));
    split_take(&lane->total, ALL_PARTS, left_s);
    lane_fit_bins(lane);
    add_thread_to_lane(tally, deputy, ALL_PARTS, lane);
}

static void add_threads_beside(const struct tally *tally, const struct thread_tally *first,
                               const struct thread_tally *deputy, struct process_split *split)
{
    FOR_EACH_ROW (const struct thread_tally, thread, &tally->threads) {
        if (thread == first || thread == deputy || !(split_sum(&thread->split, BESIDE_PARTS) > 0))
            continue;
        if (!split->beside) {
            split->beside = xcalloc(1, sizeof *split->beside);
            split->beside->from = split->lane.from;
            split->beside->to = split->lane.to;
        }
        add_thread_to_lane(tally, thread, BESIDE_PARTS, split->beside);
    }
}

static double overlap_s(const struct stop *stop, double from, double to)
{
    double span_s = seconds_between(stop->from_ns, stop->to_ns);
    double both_s = fmin(to, seconds_of(stop->to_ns)) - fmax(from, seconds_of(stop->from_ns));
    return both_s > 0 ? both_s * fmin(seconds_of(stop->ns) / span_s, 1) : 0;
}

/* A stop looks like whatever wait it fell into, and the thread's own clocks limit it to those.
 * Returns what it took of each part. */
static struct time_split count_stop(struct lane *lane, const struct stop *stop)
{
    const unsigned waits =
        ALL_PARTS & ~(RUNNING_PARTS | PART_BIT(SPLIT_CPU_WAIT) | PART_BIT(SPLIT_SUSPENDED));
    double from = seconds_of(stop->from_ns), to = seconds_of(stop->to_ns);
    double stopped_s = overlap_s(stop, lane->from, lane->to), bin_s = lane_bin_s(lane);
    double waited_s = lane_within(lane, waits, from, to);
    struct time_split taken = {{0}};
    for (int part = 0; waited_s > 0 && part < SPLIT_PARTS; part++)
        if (waits & PART_BIT(part))
            taken.s[part] =
                split_take(&lane->total, PART_BIT(part),
                           stopped_s * lane_within(lane, PART_BIT(part), from, to) / waited_s);
    for (int bin = 0; waited_s > 0 && bin < LANE_BINS; bin++) {
        double share =
            overlap_s(stop, lane->from + bin * bin_s, lane->from + (bin + 1) * bin_s) / bin_s;
        for (int part = 0; part < SPLIT_PARTS; part++)
            lane->bins[part][bin] *= part == SPLIT_SUSPENDED ? 1 : (float)fmax(1 - share, 0);
    }
    lane->total.s[SPLIT_SUSPENDED] += split_sum(&taken, ALL_PARTS);
    lane_spread(lane, SPLIT_SUSPENDED, from, to, split_sum(&taken, ALL_PARTS));
    lane_fit_bins(lane);
    return taken;
}

static double time_of_ticks(const struct sealed_process *p, int64_t ticks)
{
    const struct journal_header *header = p->journal->header;
    return seconds_of(header->start_monotonic_ns) +
           sealed_seconds(p, (double)ticks - (double)header->start_ticks);
}

/* Efficiencies and findings go by these figures. */
static void take_stop_out_of_mpi_times(struct sealed_process *p, const struct stop *stop,
                                       const struct time_split *taken, double *mpi_io_s)
{
    const struct journal_header *header = p->journal->header;
    struct process_times *times = &p->times;
    double all_s = overlap_s(stop, 0, INFINITY);
    if (!times->uses_mpi || !(all_s > 0))
        return;
    double begin = header->mpi_begin ? time_of_ticks(p, header->mpi_begin) : INFINITY;
    double end = header->mpi_end ? time_of_ticks(p, header->mpi_end) : INFINITY;
    double before = overlap_s(stop, 0, begin) / all_s, within = overlap_s(stop, begin, end) / all_s;
    double in_io_s = fmin(taken->s[SPLIT_FILE_IO], *mpi_io_s);
    double in_mpi_s = taken->s[SPLIT_COMMUNICATION] + in_io_s;
    *mpi_io_s -= in_io_s;
    times->window_s = fmax(times->window_s - within * split_sum(taken, ALL_PARTS), 0);
    times->mpi_s = fmin(fmax(times->mpi_s - within * in_mpi_s, 0), times->window_s);
    times->init_s = fmax(times->init_s - before * in_mpi_s, 0);
    times->init_pmix_s = fmin(times->init_pmix_s, times->init_s);
    times->finalize_s = fmax(times->finalize_s - (1 - before - within) * in_mpi_s, 0);
    double start = seconds_of(header->start_monotonic_ns), bin_s = times->timeline.bin_s;
    for (int bin = 0; bin < TIMELINE_BINS; bin++) {
        double stopped_s = overlap_s(stop, start + bin * bin_s, start + (bin + 1) * bin_s);
        times->timeline.mpi_s[bin] =
            fmax(times->timeline.mpi_s[bin] - stopped_s / all_s * in_mpi_s, 0);
    }
}

static void add_evidence_of_leader(struct split_evidence *evidence,
                                   const struct thread_tally *thread)
{
    int64_t *const counts[SPENT_COUNTS] = {&evidence->minor_faults, &evidence->major_faults,
                                           &evidence->sleeps, &evidence->preemptions};
    for (int i = 0; i < SPENT_COUNTS; i++)
        if (thread->times->ns[SPENT_MINOR_FAULTS + i] > 0)
            *counts[i] = add_counts(*counts[i], thread->times->ns[SPENT_MINOR_FAULTS + i]);
    evidence->sleep_call_s += thread->asleep_s;
    evidence->child_wait_s += thread->for_child_s;
    evidence->mpi_io_s += thread->calls.mpi_io;
}

/* Of all threads, most of which have no record. Returns the tally's `others_delay`. */
static double count_demand(const struct tally *tally, const struct thread_tally *first,
                           struct process_split *split)
{
    const struct process_reading *reading = latest_reading(tally);
    const struct thread_reading *own = &first->times->reading;
    double first_cpu_s = seconds_of(first->times->ns[SPENT_ANY_CPU]);
    double first_delay_s = seconds_of(first->times->ns[SPENT_ANY_READY]);
    FOR_EACH_ROW (const struct thread_tally, thread, &tally->threads)
        split->cpu_s += thread->times ? seconds_of(thread->times->ns[SPENT_ANY_CPU]) : 0;
    if (!split->is_sum) {
        first_cpu_s += seconds_between(own->cpu_ns, reading->first.cpu_ns);
        first_delay_s += first->tail.s[SPLIT_CPU_WAIT];
        split->cpu_s = fmax(fmax(split->cpu_s, seconds_of(own->cpu_ns)),
                            fmax(seconds_of(own->process_cpu_ns), seconds_of(reading->cpu_ns)));
    }
    double others_delay_s = split->is_sum ? 0 : seconds_of(reading->others_delay_ns);
    double busy = split->is_sum ? 0 : fmax((double)reading->busy_others, 0);
    if (tally->times) {
        others_delay_s += seconds_of(tally->times->ended_delay_ns);
        busy += split->is_sum ? 0 : fmax((double)tally->times->ended_busy_threads, 0);
    }
    double others_cpu_s = fmax(split->cpu_s - first_cpu_s, 0);
    /* What it is taken to have used since anybody last read it is no other process's. */
    int64_t read_ns =
        own->monotonic_ns > reading->monotonic_ns ? own->monotonic_ns : reading->monotonic_ns;
    split->cpu_s += fmin(seconds_between(read_ns, tally->process->end_ns),
                         split_sum(&first->tail, ACTIVE_PARTS)) *
                    (1 + busy);
    double span_s = split->lane.to - split->lane.from;
    /* Threads that came one after another were not all busy at once. */
    busy = fmin(busy, ceil((others_cpu_s + others_delay_s) / (span_s / 4)));
    split->evidence.busy_threads =
        (int64_t)fmin(busy, 1e6) + (first_cpu_s + first_delay_s >= span_s / 4);
    split->evidence.all_cpu_wait_s = first_delay_s + others_delay_s;
    return others_cpu_s > 0 ? others_delay_s / others_cpu_s : 0;
}

/* While the leader waited for the other threads, those waited for a CPU as much as ever. */
static void count_others_delay(struct lane *lane, double others_delay)
{
    double moved_s = 0;
    for (int bin = 0; bin < LANE_BINS; bin++) {
        float moved = (float)fmin(lane->bins[SPLIT_BLOCKED][bin],
                                  lane->bins[SPLIT_HELPERS][bin] * others_delay);
        lane->bins[SPLIT_BLOCKED][bin] -= moved;
        lane->bins[SPLIT_CPU_WAIT][bin] += moved;
        moved_s += moved;
    }
    lane->total.s[SPLIT_CPU_WAIT] += split_take(&lane->total, PART_BIT(SPLIT_BLOCKED), moved_s);
}

static void describe(const struct tally *tally, const struct thread_tally *first,
                     struct process_split *split)
{
    const struct sealed_process *p = tally->process;
    const struct journal_header *header = p->journal->header;
    *split = (struct process_split){
        {seconds_of(header->start_monotonic_ns), seconds_of(p->end_ns)},
        .pid = header->pid,
        .parent = tally->times ? tally->times->parent : 0,
        .is_first = header->identity.is_first,
        .is_copy = tally->times && tally->times->is_copy && !header->processes,
        .is_sum = header->processes != 0,
        .uses_mpi = p->times.uses_mpi,
    };
    if (!split->is_sum && first->times->born_ns > 0)
        split->lane.from = fmin(split->lane.from, seconds_of(first->times->born_ns));
    split->lane.to = fmax(split->lane.to, split->lane.from);
}

bool process_split(struct sealed_process *p, const struct outside_view *outside,
                   struct process_split *split, struct table *blocked_regions)
{
    struct tally tally;
    tally_read(&tally, p);
    tally.outside = *outside;
    FOR_EACH_ROW (struct thread_tally, thread, &tally.threads)
        if (thread->times)
            thread_split(&tally, thread);
    const struct thread_tally *first = find_first(&tally);
    if (!first) {
        tally_destroy(&tally);
        return false;
    }
    describe(&tally, first, split);
    tally.others_delay = count_demand(&tally, first, split);
    regions_add_rows(&tally, blocked_regions);
    struct lane *lane = &split->lane;
    add_thread_to_lane(&tally, first, ALL_PARTS, lane);
    add_evidence_of_leader(&split->evidence, first);
    const struct thread_tally *deputy = find_deputy(&tally, first);
    const struct thread_tally *leader = deputy ? deputy : first;
    if (deputy) {
        put_deputy_in(&tally, deputy, lane);
        add_evidence_of_leader(&split->evidence, deputy);
    }
    split->cut_off_s = leader->tail.s[SPLIT_UNEXPLAINED];
    lane->total.s[SPLIT_UNEXPLAINED] += p->times.paused_s;
    lane_fit_bins(lane);
    count_others_delay(lane, deputy ? 0 : tally.others_delay);
    lane_move(lane, RUNNING_PARTS, SPLIT_HELPERS, leader->spinning_s);
    leave_out_service_threads(p, &tally, leader);
    for (int i = 0; i < outside->stop_count; i++) {
        struct time_split taken = count_stop(lane, &outside->stops[i]);
        take_stop_out_of_mpi_times(p, &outside->stops[i], &taken, &split->evidence.mpi_io_s);
    }
    add_threads_beside(&tally, first, deputy, split);
    tally_destroy(&tally);
    return true;
}
