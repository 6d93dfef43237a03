#include "mpi/sites.h"

#include "core/memory.h"
#include "core/options.h"
#include "mpi/routes.h"

enum {
    SHARE_OF_JOURNAL = 32 /* for the sites of a node but its first */
};

struct thread_sites {
    struct callers callers;
    struct map records; /* the hash of a node and a key -> site */
    struct map newest;  /* node -> site, whose `next` is the one before */
};

static struct journal_call_site stand_in;

static struct journal_call_site *site_at(const struct thread *thread, uint32_t offset)
{
    return (struct journal_call_site *)(thread->journal + offset);
}

/* It ends before the room for nodes does, which have the totals. */
static bool has_room(bool is_first)
{
    const struct journal_header *header = process.journal.header;
    static uint32_t further;
    if (header->used >= options.journal_bytes / 16 * 13 || process.journal.cannot_grow)
        return false;
    return is_first || (further < options.journal_bytes / SHARE_OF_JOURNAL / JOURNAL_ALIGN &&
                        __atomic_add_fetch(&further, 1, __ATOMIC_RELAXED));
}

static __attribute__((noinline)) uint32_t add_site(struct thread_sites *sites, uint64_t hash,
                                                   uint32_t node, const struct frame_key *key)
{
    const uint32_t *known = map_find(&sites->newest, node);
    uint32_t next = known ? *known : 0;
    uint32_t *newest = has_room(!next) ? map_put(&sites->newest, node) : NULL;
    uint32_t *offset = newest ? map_put(&sites->records, hash) : NULL;
    if (!offset || !process_lock())
        return 0;
    struct journal_call_site *site = journal_append(&process.journal, sizeof *site);
    if (site) {
        site->node = node;
        site->next = next;
        site->key = *key;
        journal_publish(&site->record, RECORD_CALL_SITE);
        *offset = *newest = process_offset_of(site);
    }
    process_unlock();
    return *offset;
}

static inline uint32_t find_site(struct thread_sites *sites, uint32_t node,
                                 const struct frame_key *key)
{
    uint64_t hash = hash_word(hash_word((uint64_t)key->owner << 32 | key->place) + node);
    const uint32_t *known = map_find(&sites->records, hash);
    return known && *known ? *known : add_site(sites, hash, node, key);
}

static __attribute__((noinline)) struct journal_call_site *
work_out_site(struct thread *thread, uint32_t node, const struct mpi_call *call, const word *arg)
{
    struct mpi_thread *state = mpi_state(thread);
    if (!state->sites && !(state->sites = memory_try(sizeof *state->sites)))
        return &stand_in;
    struct caller caller = caller_of(arg);
    struct found_caller found = callers_find(&state->sites->callers, call, &caller);
    uint32_t site = found.key ? find_site(state->sites, node, found.key) : 0;
    if (!site)
        return &stand_in;
    if (found.is_direct)
        *site_shortcut(thread, node, caller.pc) =
            (struct shortcut){site_name(caller.pc), node, site};
    return site_at(thread, site);
}

struct journal_call_site *site_look_up(struct thread *thread, uint32_t node,
                                       const struct mpi_call *call, const word *arg)
{
    const struct thread_sites *sites = mpi_state(thread)->sites;
    if (sites && callers_are_fresh(&sites->callers)) {
        struct caller caller = caller_of(arg);
        for (int hops = 0; hops < MOST_HOPS && callers_hop(&sites->callers, &caller); hops++) {
            const struct shortcut *shortcut = site_shortcut(thread, node, caller.pc);
            if (site_shortcut_fits(shortcut, node, caller.pc))
                return site_at(thread, shortcut->node);
        }
    }
    return work_out_site(thread, node, call, arg);
}

void sites_move(struct thread *thread, uint32_t node, uint32_t into)
{
    struct thread_sites *sites = mpi_state(thread)->sites;
    const uint32_t *newest = sites ? map_find(&sites->newest, node) : NULL;
    for (uint32_t at = newest ? *newest : 0; at; at = site_at(thread, at)->next) {
        struct journal_call_site *site = site_at(thread, at), moved = *site;
        if (!moved.calls && !moved.ticks && !moved.sent)
            continue;
        site->calls = site->sent = 0;
        site->ticks = site->found_at = 0;
        uint32_t heir = find_site(sites, into, &moved.key);
        if (heir) {
            site_at(thread, heir)->calls += moved.calls;
            site_at(thread, heir)->ticks += moved.ticks;
            site_at(thread, heir)->found_at += moved.ticks;
            site_at(thread, heir)->sent += moved.sent;
        }
    }
}
