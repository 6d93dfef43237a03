/* What a thread has been doing: in detail for its recent past, and ever more coarsely before that.
 *
 * For a thread that has a history, a look is followed by a limited number of stretches whose ends
 * are noted too. So a thread that ends few stretches has all of them here, and one that ends very
 * many pays a fixed share of its time, and has the rest as its looks found it. */
#ifndef CORE_HISTORY_H
#define CORE_HISTORY_H

#include "core/looks.h"
#include "journal/doing.h"

/* `ticks` of the time from `began` to `ended`. Pieces come in no fixed order. */
struct piece {
    int64_t began, ended;
    int64_t ticks;
    /* The node's offset, plus an enum doing, plus any of the marks below. */
    uint32_t what;
    /* Or 0. A piece with a frame only says where some of the time of other pieces was spent. */
    uint32_t frame;
};

enum {
    PIECE_SETTLED = DOING_KINDS,     /* the kernel's part has been taken out of DOING_PROGRAM */
    PIECE_GUESSED = 2 * DOING_KINDS, /* a look stands for stretches that were not noted */
};
_Static_assert(2 * PIECE_GUESSED <= JOURNAL_ALIGN, "they lie below a node's offset");

/* It is 0 if it has been forgotten. */
static inline uint32_t piece_node(const struct piece *piece)
{
    return piece->what - piece->what % JOURNAL_ALIGN;
}

static inline enum doing piece_doing(const struct piece *piece)
{
    return piece->what % DOING_KINDS;
}

/* The calling thread gets a history from now on, if there is memory for one. Keeps errno. */
void history_start(struct thread *thread);

/* The rest is for the calling thread, and only if it has a history. */

/* Notes the stretch that ends now. Sets `looks.due` to now if the next is to be noted as well, and
 * otherwise to the next look. */
void history_add(struct thread *thread, uint32_t node, const struct plain_call *call, int64_t now);

/* Before history_add, if a look is due. */
void history_look(struct thread *thread, int64_t now);

/* What the time split has found of the time that ends with the latest stretch, in nanoseconds. */
struct explanation {
    int64_t length;
    int64_t ready;
    int64_t blocked, helped; /* outside the calls that wait */
    int64_t helped_in_waits;
    int64_t ticks, kernel_ticks; /* the timer's, in the running time */
};

void history_explain(struct thread *thread, const struct explanation *found);

/* In a look at a file or blocking call: the path that made it. */
void history_name_call(struct thread *thread, const struct look *look, uint32_t frame);

/* In the sampler's handler, outside all calls: a sample that stands for so many nanoseconds. */
void history_sample(struct thread *thread, uint32_t frame, int64_t ns);

/* Returns NULL if a signal has interrupted a change. Otherwise nothing changes the pieces until
 * history_close. */
const struct piece *history_open(struct thread *thread, size_t *count);
void history_close(struct thread *thread);

/* The kernel's part of running time that is not settled, going by the node's recent past. */
int64_t history_kernel_part(const struct thread *thread, uint32_t node, int64_t ticks);

#endif
