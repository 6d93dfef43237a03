#include "sites/paths.h"

#include "core/history.h"
#include "core/stacks/call_sites.h"
#include "core/stacks/frames.h"
#include "core/stacks/open_calls.h"
#include "core/stacks/thinning.h"
#include "core/stacks/walkers.h"
#include "sites/records.h"

enum {
    COSTLY_SHARE = 256,   /* of the run so far */
    LEAVES_PAST_LIBC = 4, /* which reach past a language's own library */
};

/* The tree counts as the rank's memory, so what has cost more may take more of it. */
static const struct frames_room room_if_open = {32 << 10, 160 << 10},
                                room_if_slight = {96 << 10, 160 << 10},
                                room_if_costly = {384 << 10, 448 << 10},
                                room_of_samples = {UINT32_MAX, UINT32_MAX};

struct path_thread {
    struct thinner thinners[PATH_KINDS];
};
SOURCE_THREAD_STATE(sites, struct path_thread)

static struct walk_budget budget;
static struct map paths; /* the hash of a call and its path -> record */

struct timed_call {
    uint32_t node;
    enum call_path_kind kind;
    const struct plain_call *plain;       /* or NULL */
    const struct journal_call_site *site; /* likewise */
};

/* Returns false for time that is in no call, or in one of another kind. */
static bool identify(const struct thread *thread, uint32_t node, const struct plain_call *plain,
                     struct timed_call *call)
{
    unsigned kind = thread_node(thread, node)->kind;
    if (kind == NODE_MPI || kind == NODE_MPI_INIT || kind == NODE_MPI_FINALIZE) {
        const struct journal_call_site *site = thread_call_site;
        *call =
            (struct timed_call){node, PATH_OF_MPI, NULL, site && site->node == node ? site : NULL};
        return true;
    }
    if (!plain || (kind != NODE_ROOT && kind != NODE_REGION))
        return false;
    *call = (struct timed_call){node, plain->kind == PLAIN_FILE ? PATH_OF_FILE : PATH_OF_BLOCKING,
                                plain};
    return true;
}

static uint32_t region_around(const struct thread *thread, uint32_t at)
{
    const struct journal_node *node;
    while ((node = thread_node(thread, at))->kind != NODE_REGION && node->kind != NODE_ROOT)
        at = node->parent;
    return node->kind == NODE_REGION ? at : node->anchor;
}

/* Leaves out the frames of tools and bindings, as the site does. */
static void start_at_site(struct walker *walker, const struct frame_key *site)
{
    struct frame_key *keys = walker->keys;
    for (size_t first = 0; first < walker->key_count; first++) {
        if (keys[first].kind == site->kind && keys[first].owner == site->owner &&
            keys[first].place == site->place) {
            walker->key_count -= first;
            memmove(keys, keys + first, walker->key_count * sizeof *keys);
            return;
        }
    }
    keys[0] = *site;
    keys[1] = (struct frame_key){FRAME_NOTE, 0, NOTE_PARTIAL};
    walker->key_count = 2;
}

static size_t count_leaves(const struct thread *thread, const struct walker *walker)
{
    size_t count = 0;
    while (count < walker->key_count && walker->keys[count].kind == FRAME_NATIVE &&
           ((const struct journal_module *)(thread->journal + walker->keys[count].owner))->role ==
               MODULE_SYSTEM)
        count++;
    return count + LEAVES_PAST_LIBC;
}

static struct journal_call_path *find_record(const struct timed_call *call, uint32_t frame,
                                             bool is_cut, bool may_add)
{
    uint32_t site = call->site ? process_offset_of(call->site) : 0;
    uint64_t hash = hash_word((uint64_t)call->node << 32 | frame | is_cut);
    hash = hash_word(hash + (site ? site : (uintptr_t)call->plain)) | 1;
    if (!stacks_lock())
        return NULL;
    struct journal_call_path **known = map_find(&paths, hash), *path = known ? *known : NULL;
    if (!path && may_add && (path = frames_append(sizeof *path))) {
        path->frame = frame;
        path->node = call->node;
        path->site = site;
        path->kind = call->kind;
        path->is_cut = is_cut;
        if (call->plain)
            copy_text(path->name, sizeof call->plain->name, call->plain->name);
        journal_publish(&path->record, RECORD_CALL_PATH);
        if ((known = map_put(&paths, hash)))
            *known = path;
    }
    process_unlock();
    return path;
}

static struct journal_call_path *find_path(const struct thread *thread, const struct walker *walker,
                                           const struct timed_call *call, struct frames_room room)
{
    if (process.features & FEATURE_SAMPLE)
        room = room_of_samples;
    bool is_cut;
    uint32_t frame =
        frames_find_within(room, count_leaves(thread, walker), region_around(thread, call->node),
                           walker->keys, walker->key_count, &is_cut);
    return find_record(call, frame, is_cut, frames_take_less_than(room.most_bytes));
}

/* That spares the time, and the pages, of reading MPI's unwind tables. */
static void start_outside_mpi(struct walker *walker)
{
    struct peeker *peeker = &walker->unwinder.peeker;
    const uintptr_t *arg = (const uintptr_t *)thread_call_frame;
    /* The wrapper may have been left by a jump. */
    if (!peek_allows(peeker, (uintptr_t)(arg - 2), 2 * sizeof *arg) ||
        !peek_allows(peeker, arg[-1], 2 * sizeof *arg))
        return;
    struct caller caller = caller_of(arg);
    walker->registers =
        (struct registers){.values = {[REGISTER_SP] = caller.sp, [REGISTER_FP] = caller.fp},
                           .pc = caller.pc,
                           .known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP),
                           .is_returning = true};
}

/* Returns NULL, or a walker that has the path and is to be given back. */
static struct walker *walk(const struct timed_call *call)
{
    struct walker *walker = walker_borrow(WALK_IF_POSSIBLE);
    if (!walker)
        return NULL;
    registers_from_here(&walker->registers);
    if (call->site && call->site->ticks < 0 && thread_call_frame)
        start_outside_mpi(walker);
    call_path_add(walker, call->kind == PATH_OF_MPI ? ENDS_IN_MPI : ENDS_IN_WRAPPER);
    if (call->site)
        start_at_site(walker, &call->site->key);
    return walker;
}

static struct journal_call_path *path_for(const struct thread *thread, const struct walker *walker,
                                          const struct timed_call *call, int64_t weight)
{
    int64_t costly = (process_now() - process.journal.header->start_ticks) / COSTLY_SHARE;
    bool is_long = weight > costly && weight > ticks_in_a_long_look();
    struct journal_call_path *path =
        is_long ? NULL : find_path(thread, walker, call, room_if_slight);
    /* Slight calls add up, on a path that may be shortened. */
    if (is_long || (path && path->ticks > costly && path->ticks > ticks_in_a_long_look() &&
                    !frames_take_less_than(room_if_slight.whole_bytes)))
        path = find_path(thread, walker, call, room_if_costly);
    return path;
}

void paths_look(struct thread *thread, const struct look *look)
{
    open_call_ends(); /* perhaps by a jump */
    struct timed_call call;
    if (!identify(thread, look->node, look->call, &call))
        return;
    int64_t weight = thinner_weigh(&sites_state(thread)->thinners[call.kind], &budget, look);
    if (!weight)
        return;
    int64_t began = process_now();
    struct walker *walker = walk(&call);
    if (!walker)
        return;
    struct journal_call_path *path = path_for(thread, walker, &call, weight);
    if (path && call.plain && path->frame && !path->is_cut && thread->looks.history)
        history_name_call(thread, look, path->frame);
    /* An MPI call's time is in its site. Any other's is kept with no path and no region. */
    call.node = thread->own_root;
    if (path || (call.plain && (path = find_record(&call, 0, true, true))))
        path->ticks += weight;
    walker_give_back(walker);
    walk_budget_charge(&budget, began);
}

void paths_open(struct thread *thread, const struct plain_call *plain, int64_t now)
{
    struct timed_call call;
    struct walker *walker =
        identify(thread, thread->current, plain, &call) && call.plain ? walk(&call) : NULL;
    if (!walker)
        return;
    struct journal_call_path *path = find_path(thread, walker, &call, room_if_open);
    open_call_ends(); /* a signal handler's */
    if (path) {
        open_call.began = now;
        open_call.clock = &path->ticks;
        path->ticks -= now;
    }
    walker_give_back(walker);
}

void paths_after_fork(struct thread *thread)
{
    (void)thread;
    open_call.clock = NULL;
    walkers_forget();
    if (paths.slots || budget.paid_at) {
        paths = (struct map){0};
        budget = (struct walk_budget){0};
    }
    if (modules_are_scanned())
        return; /* the sampler does the rest, before it takes a sample */
    frames_forget();
    modules_forget_records();
    python_forget_records(NULL);
}
