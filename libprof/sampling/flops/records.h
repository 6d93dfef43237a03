/* The journal's records for rooflines: how often blocks of machine code ran, and where the time
 * went. */
#ifndef SAMPLING_FLOPS_RECORDS_H
#define SAMPLING_FLOPS_RECORDS_H

#include "journal/layout.h"

enum {
    RECORD_FLOP_WINDOWS = 17,
    RECORD_TALLIES = 18,
};

enum {
    TALLIES_IN_CHUNK = 63,
    WINDOW_SHARE = 5, /* outside exact mode, one part in so many of the time is counted */
};

/* In the header. */
enum flops_state {
    FLOPS_OFF,
    FLOPS_IN_WINDOWS,
    FLOPS_EXACTLY,
    /* The rest say why it stepped aside. */
    FLOPS_NO_MODULE,
    FLOPS_NOT_LOADED,
    FLOPS_NO_CODE_MEMORY,
    FLOPS_SHADOW_STACK,
    FLOPS_STATE_COUNT
};

struct block_work {
    uint32_t single_flops, double_flops;
    uint32_t vector_flops; /* those of both that packed instructions did */
    uint32_t bytes;
};

enum tally_kind {
    TALLY_UNFINISHED,
    /* Runs of a block, by how it ends. Blocks that overlap have the same end. */
    TALLY_GOES_ON,  /* with the next instruction, perhaps after a call */
    TALLY_BRANCHES, /* to that or to the target */
    TALLY_JUMPS,
    TALLY_SWITCHES, /* to an address that it computes */
    TALLY_RETURNS,
    /* Lanes that a mask let through, or repeats of a string instruction. The work is that of one.
     */
    TALLY_ELEMENTS,
    /* Nanoseconds of CPU time at an address; and those of them that should have been counted.
     * The first has its thread's number + 1 as its target, or 0 once room has grown short. */
    TALLY_TIME,
    TALLY_MISSED_TIME,
    TALLY_KIND_COUNT
};

/* Addresses are as the module's file numbers them. */
struct tally_shape {
    uint32_t start, target;
    uint16_t length, instructions;
    uint16_t added; /* what counting adds to a run, in the time of simple instructions */
    uint8_t kind;
    struct block_work work;
};

/* With no module, it sums up what lies in none, or found no room. */
struct journal_tally {
    struct tally_shape shape; /* it gets its kind last */
    uint32_t region, module;
    uint32_t entry; /* the function's first address, or 0 */
    uint32_t next;  /* in the writer's hash chain */
    uint64_t count;
    uint64_t threads; /* a bit for each that added to it, by its number modulo 64 */
};

struct journal_tallies {
    struct journal_record record;
    uint32_t taken; /* may count past the end */
    struct journal_tally tallies[TALLIES_IN_CHUNK];
};

/* Over all threads. Times are CPU time, without that of translating. */
struct journal_flop_windows {
    struct journal_record record;
    uint32_t threads; /* the most that there have been at once */
    uint32_t is_full;
    uint64_t ns, window_ns;
};

#endif
