#include "mpi/waits/wildcards.h"

#include "mpi/waits/sample.h"

enum {
    MOST_QUEUES = 32
};

static struct queue {
    struct wildcard envelope;
    uint64_t posted, ended;
    uint64_t beyond_ended; /* one more than the last place that has ended */
    uint64_t overtaken;    /* those before this place have been */
    const void *thread;    /* that posted all of them, or NULL */
} queues[MOST_QUEUES];

uint32_t wildcard_queues;

static bool are_same(const struct wildcard *a, const struct wildcard *b)
{
    return a->communicator == b->communicator && a->peer == b->peer && a->tag == b->tag;
}

static struct queue *queue_of(const struct wildcard *wildcard)
{
    for (uint32_t i = 0; i < wildcard_queues; i++)
        if (are_same(&queues[i].envelope, wildcard))
            return &queues[i];
    return NULL;
}

static void set_queue_count(uint32_t count)
{
    wildcard_queues = count;
    if (sample.head)
        sample.head->has_wildcards = count != 0;
}

bool wildcards_post(struct wildcard wildcard, const void *thread)
{
    struct queue *queue = queue_of(&wildcard);
    if (!queue && wildcard_queues == MOST_QUEUES)
        return false;
    if (!queue) {
        queue = &queues[wildcard_queues];
        *queue = (struct queue){wildcard, .thread = thread};
        set_queue_count(wildcard_queues + 1);
    }
    queue->posted++;
    if (queue->thread != thread) { /* MPI may have them in another order */
        queue->thread = NULL;
        queue->overtaken = queue->posted;
    }
    return true;
}

uint32_t wildcards_latest(struct wildcard wildcard)
{
    const struct queue *queue = queue_of(&wildcard);
    return queue ? (uint32_t)queue->posted - 1 : 0;
}

bool wildcards_end(struct wildcard wildcard, uint32_t place)
{
    struct queue *queue = queue_of(&wildcard);
    if (!queue)
        return false;
    uint64_t own = queue->posted - (uint32_t)((uint32_t)queue->posted - place);
    bool is_in_turn = own == queue->ended && own >= queue->beyond_ended && own >= queue->overtaken;
    if (own >= queue->beyond_ended)
        queue->beyond_ended = own + 1;
    if (++queue->ended == queue->posted) {
        *queue = queues[wildcard_queues - 1];
        set_queue_count(wildcard_queues - 1);
    }
    return is_in_turn;
}

bool wildcards_let_pass(struct wildcard message, const struct wildcard *ended, bool is_taken)
{
    bool passes = true;
    for (struct queue *queue = queues; queue < queues + wildcard_queues; queue++) {
        const struct wildcard *open = &queue->envelope;
        if (open->communicator != message.communicator || (ended && are_same(open, ended)) ||
            (open->peer != JOURNAL_ANY && open->peer != message.peer) ||
            (open->tag != JOURNAL_ANY && open->tag != message.tag))
            continue;
        passes = false;
        if (is_taken)
            queue->overtaken = queue->posted;
    }
    return passes;
}
