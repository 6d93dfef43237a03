/* The time of untimed polls, and of the gaps in a loop that only waits. Both go to the polls' nodes
 * and sites. All of it is taken out of time that has passed and that no other call has. */
#ifndef MPI_POLLS_TIMES_H
#define MPI_POLLS_TIMES_H

#include "mpi/polls/state.h"

/* Lengths are in floors, which are 15 to 25 ns. */
enum {
    BATCH_FLOORS = 1536,
    SHORT_GAP_FLOORS = 192, /* after a longer one, timing a poll adds less than 1% */
    POLLS_TO_LEARN_FROM = 16,
};

/* Where the kernel's tick fell in a batch. */
enum tick_place {
    TICK_NOWHERE,
    TICK_IN_GAP,  /* the last */
    TICK_IN_POLL, /* likewise */
};

struct batch_end {
    int64_t now;
    struct poller *poller; /* whose poll has just ended, or is about to begin */
    enum tick_place tick;
    bool has_found;
};

/* A processor runs the code around a plain read of the clock at the same time, which hides all of
 * a short poll. */
static inline int64_t read_clock_in_order(void)
{
#if defined(__x86_64__)
#define FENCE "lfence"
#else
#define FENCE "isb"
#endif
    __asm__ volatile(FENCE ::: "memory");
    int64_t now = process_now();
    __asm__ volatile(FENCE ::: "memory");
    return now;
#undef FENCE
}

static inline int64_t ticks_of_floors(const struct polls *polls, int64_t floors)
{
    return floors * polls->floor / FINE;
}

static inline bool poller_waits(const struct poller *poller)
{
    return poller->timed >= POLLS_TO_LEARN_FROM && poller->work < 0;
}

/* Learns from a poll that was timed closely, and was drawn from that many untimed ones. */
void poller_add_sample(const struct polls *polls, struct poller *poller, int64_t ticks,
                       int64_t stands_for);

/* Learns from a gap that was measured closely, in which the program read clocks that often. */
void poller_add_gap(const struct polls *polls, struct poller *poller, int64_t ticks,
                    uint32_t clock_reads);

/* Judges the gap from the latest timed poll until now, in which there was no other poll. Returns
 * whether the program only waited. `requests` are those that the wrapper has looked up meanwhile.
 */
bool gap_is_waiting(struct polls *polls, int64_t now, unsigned requests);

/* Books the open batch, which has lasted until now, and ends its stretches. Returns whether its
 * gaps were short. */
bool batch_close(struct thread *thread, struct polls *polls, const struct batch_end *end);

/* For one that something else has ended, at a time that is not known. Its members are owed their
 * time, and poller_collect pays one of them out of the stretch that ends now. */
void batch_abandon(struct polls *polls);
void poller_collect(struct thread *thread, struct poller *poller, int64_t now);

/* Notes the CPU time now and then, by which a gap that the thread spent off its CPU can be told. */
void polls_note_cpu_time(struct polls *polls, int64_t now);

#endif
