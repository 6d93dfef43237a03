#include "core/tree/reuse.h"

#include "journal/allowance.h"

#include <errno.h>
#include <string.h>

/* While the usual reserve is untouched; and at most. */
#define LEAST_SHARE (1.0 / 2048)
#define MOST_SHARE (1.0 / 4)

enum {
    RESERVE_PART = 4, /* of the journal */
    USUAL_RESERVE = JOURNAL_USUAL_BYTES / RESERVE_PART,
    /* Room is judged halfway between the sizes that a journal grows to, so some is always left. */
    JUDGING_BYTES = 256 << 10,
};

static uint32_t judged_steps, scarce_at; /* the second is 0 until room has been found scarce */
static uint32_t spent_bytes;
static int64_t retired_ticks; /* of all threads, so that many of them retire no more than one */

static bool is_room_scarce(void)
{
    int saved_errno = errno;
    bool is_allowed = allowance_take(JUDGING_BYTES, true);
    if (is_allowed)
        allowance_give_back(JUDGING_BYTES);
    bool is_scarce = !is_allowed || !spool_has_room_to_spare(process.spool, JUDGING_BYTES);
    errno = saved_errno;
    return is_scarce;
}

static uint32_t expected_journal_bytes(void)
{
    uint32_t scarce = __atomic_load_n(&scarce_at, __ATOMIC_RELAXED);
    return scarce ? 2 * scarce : process.journal.mapping.limit;
}

bool reuse_is_needed(void)
{
    uint32_t used = tree_bytes_used(), steps = (used + JUDGING_BYTES / 2) / JUDGING_BYTES;
    if (used < expected_journal_bytes() / 2 &&
        steps > __atomic_load_n(&judged_steps, __ATOMIC_RELAXED)) {
        __atomic_store_n(&judged_steps, steps, __ATOMIC_RELAXED);
        if (is_room_scarce())
            __atomic_store_n(&scarce_at, used, __ATOMIC_RELAXED);
    }
    return used >= expected_journal_bytes() / 2;
}

static uint32_t reserve_bytes(void)
{
    return expected_journal_bytes() / RESERVE_PART;
}

static uint32_t bytes_left(void)
{
    uint32_t spent = __atomic_load_n(&spent_bytes, __ATOMIC_RELAXED);
    return spent < reserve_bytes() ? reserve_bytes() - spent : 0;
}

bool reuse_has_room(void)
{
    return bytes_left() && tree_bytes_used() < process.journal.mapping.limit / 16 * 15;
}

static bool matters(const struct journal_node *node)
{
    return node->kind == NODE_ROOT ||
           reuse_is_heavy(node->ticks + (node->ticks < 0 ? process_now() : 0));
}

bool reuse_has_room_under(const struct journal_node *parent)
{
    return reuse_has_room() && (bytes_left() > reserve_bytes() / 2 || matters(parent));
}

bool reuse_has_plenty_under(const struct journal_node *parent)
{
    return bytes_left() > reserve_bytes() / 4 && reuse_has_room() &&
           (bytes_left() > reserve_bytes() / 32 * 31 || matters(parent));
}

struct journal_node *reuse_add_node(const struct thread *thread, uint32_t parent,
                                    enum journal_node_kind kind, const char *name, size_t room)
{
    struct journal_node *node = tree_add_node(thread, parent, kind, name, room);
    if (node)
        __atomic_add_fetch(&spent_bytes, node->record.size, __ATOMIC_RELAXED);
    return node;
}

struct journal_reuse *reuse_add_record(const struct journal_node *node)
{
    struct journal_reuse *reuse = node ? process_append(sizeof *reuse) : NULL;
    if (!reuse)
        return NULL;
    reuse->node = process_offset_of(node);
    journal_publish(&reuse->record, RECORD_REUSE);
    __atomic_add_fetch(&spent_bytes, reuse->record.size, __ATOMIC_RELAXED);
    return reuse;
}

bool reuse_is_heavy(int64_t ticks)
{
    int64_t run = process_now() - process.journal.header->start_ticks;
    int64_t retired = __atomic_load_n(&retired_ticks, __ATOMIC_RELAXED);
    double left = bytes_left() + 1.0;
    double share = LEAST_SHARE * USUAL_RESERVE * reserve_bytes() / (left * left);
    return (double)ticks >
           (share < MOST_SHARE ? share : MOST_SHARE) * (double)(run > retired ? run : retired);
}

bool reuse_retires(const struct journal_reuse *reuse, const struct journal_node *node)
{
    int64_t served = reuse->earlier_ticks + node->ticks;
    if (!reuse_is_heavy(served))
        return false;
    __atomic_add_fetch(&retired_ticks, served, __ATOMIC_RELAXED);
    return true;
}

/* Another thread may be completing one of the call's requests. */
static void move_traffic(struct journal_node *node, struct journal_node *into)
{
    uint64_t *from = (uint64_t *)(node + 1), *to = (uint64_t *)(into + 1);
    for (size_t i = 0; i < sizeof(struct journal_traffic) / sizeof *from; i++)
        if (__atomic_load_n(&from[i], __ATOMIC_RELAXED))
            __atomic_add_fetch(&to[i], __atomic_exchange_n(&from[i], 0, __ATOMIC_RELAXED),
                               __ATOMIC_RELAXED);
}

void reuse_move(struct journal_reuse *reuse, struct journal_node *node, struct journal_node *into,
                int64_t now)
{
    reuse->folded_into = process_offset_of(into);
    reuse->used = tree_bytes_used();
    reuse->since = now;
    reuse->earlier_ticks += node->ticks;
    into->shortest = node->shortest < into->shortest ? node->shortest : into->shortest;
    into->longest = node->longest > into->longest ? node->longest : into->longest;
    into->calls += node->calls;
    into->ticks += node->ticks;
    node->calls = 0;
    node->ticks = 0;
    node->shortest = INT64_MAX;
    node->longest = 0;
    if (node->kind == NODE_MPI)
        move_traffic(node, into);
}

void reuse_rename(struct journal_reuse *reuse, struct journal_node *node, const char *name)
{
    size_t length = strnlen(name, JOURNAL_NAME_MAX);
    char *own = (char *)(node + 1);
    __atomic_thread_fence(__ATOMIC_RELEASE); /* no reader sees the old figures under this name */
    own[length] = '\0';
    memcpy(own, name, length);
    node->has_symbol = false;
    node->handle = 0;
    reuse->was_renamed = true;
}

void reuse_forget_all(void)
{
    judged_steps = scarce_at = spent_bytes = 0;
    retired_ticks = 0;
}
