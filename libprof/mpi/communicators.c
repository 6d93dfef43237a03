#include "mpi/communicators.h"

#include "core/map.h"
#include "core/memory.h"
#include "core/process.h"
#include "mpi/abi.h"
#include "mpi/records.h"

/* Past this many records, freed ones are reused: some programs make a communicator every step. */
enum {
    KEPT_RECORDS = 256,
    MOST_SPARE_RECORDS = 256,
    MOST_MEMBERS_COMPARED = 1024, /* translating a group takes quadratic time in some MPIs */
};

enum holder_kind {
    INTRACOMM,
    INTERCOMM,
    WINDOW,
};

/* Something with a group of peers. */
struct holder {
    struct journal_communicator *record;
    enum holder_kind kind;
    int peer_count;
    int32_t *world_ranks; /* filled as peers are met, offset so that 0 means "not yet" */
};

enum {
    WORLD_RANK_OFFSET = 1 - JOURNAL_OUTSIDE
};

uint32_t communicators_generation = 1;

static struct map holders = MAP_OF(struct holder);
static word world_group;

static struct journal_communicator *spare_records[MOST_SPARE_RECORDS];
static size_t spare_count, record_count;
/* Takes the counts of communicators that found no room in the journal. */
static struct communicator_with_hints unrecorded;

void communicators_set_world(word group)
{
    world_group = group;
}

static word peer_group(word handle, enum holder_kind kind)
{
    word group = 0;
    if (kind == WINDOW)
        query.Win_get_group(handle, &group);
    else if (kind == INTERCOMM)
        query.Comm_remote_group(handle, &group);
    else
        query.Comm_group(handle, &group);
    return group;
}

static int32_t translate(word handle, enum holder_kind kind, int rank)
{
    word group = world_group ? peer_group(handle, kind) : 0;
    int size = 0, world_rank = -1;
    if (group) {
        if (query.Group_size(group, &size) == 0 && rank < size)
            query.Group_translate_ranks(group, 1, &rank, world_group, &world_rank);
        query.Group_free(&group);
    }
    return world_rank >= 0 ? world_rank : JOURNAL_OUTSIDE;
}

static struct journal_communicator *new_record(void)
{
    if (record_count >= KEPT_RECORDS && spare_count)
        return spare_records[--spare_count];
    struct journal_communicator *record = journal_append(&process.journal, sizeof unrecorded);
    if (!record) {
        process_note_gap(GAP_JOURNAL_FULL, NULL);
        return &unrecorded.record;
    }
    record_count++;
    return record;
}

static void release(struct holder *holder)
{
    holder->record->freed = true;
    if (holder->record != &unrecorded.record && spare_count < MOST_SPARE_RECORDS)
        spare_records[spare_count++] = holder->record;
    memory_release(holder->world_ranks, holder->peer_count * sizeof *holder->world_ranks);
    map_remove(&holders, holder);
    communicators_change();
}

/* `facts` holds the id, size and rank. */
static void add(word handle, struct holder holder, const char *name,
                struct journal_communicator facts)
{
    if (!process_journal() || !process_lock())
        return;
    struct holder *slot = map_find(&holders, handle);
    if (slot)
        release(slot);
    if ((slot = map_put(&holders, handle))) {
        holder.record = new_record();
        facts.is_inter = holder.kind == INTERCOMM;
        facts.is_ambiguous |= holder.record == &unrecorded.record;
        facts.record.size = holder.record->record.size;
        copy_text(facts.name, sizeof facts.name, name);
        *(struct communicator_with_hints *)holder.record = (struct communicator_with_hints){facts};
        journal_publish(&holder.record->record, RECORD_COMMUNICATOR);
        *slot = holder;
    }
    communicators_change();
    process_unlock();
}

/* Positive, so that it fits a signed column. */
static uint64_t identify(uint64_t lineage, int32_t first_member, int size)
{
    return hash_word(hash_word(lineage + 1) ^ (uint64_t)(uint32_t)first_member << 32 ^ size) >> 1;
}

static uint64_t hash_members(word comm, enum holder_kind kind, int size)
{
    uint64_t hash = 0;
    for (int rank = 0; rank < size; rank++)
        hash = hash_word(hash + 1 + (uint32_t)translate(comm, kind, rank));
    return hash;
}

/* A lineage for a communicator whose members share no parent: who they are, and how many such
 * communicators they have made before. */
static uint64_t lineage_of_members(word comm, int size, int remote_size)
{
    static struct map made = MAP_OF(uint64_t);
    if (size + remote_size > MOST_MEMBERS_COMPARED)
        return 0;
    uint64_t members =
        hash_members(comm, INTRACOMM, size) + hash_members(comm, INTERCOMM, remote_size);
    if (!process_lock())
        return members;
    uint64_t *count = map_find(&made, members);
    if (!count && (count = map_put(&made, members)))
        *count = 0;
    members += count ? ++*count : 0;
    process_unlock();
    return members;
}

void communicators_add(word comm, const char *name, uint64_t lineage)
{
    struct journal_communicator facts = {0};
    int inter = 0, remote_size = 0;
    if (query.Comm_test_inter(comm, &inter) != 0 || query.Comm_size(comm, &facts.size) != 0 ||
        query.Comm_rank(comm, &facts.rank) != 0)
        return;
    int32_t first = translate(comm, INTRACOMM, 0);
    if (inter) {
        query.Comm_remote_size(comm, &remote_size);
        int32_t remote_first = translate(comm, INTERCOMM, 0);
        first = first < remote_first ? first : remote_first;
    }
    if (lineage == NO_COMMON_PARENT)
        lineage = lineage_of_members(comm, facts.size, remote_size);
    facts.is_ambiguous = !lineage;
    facts.id = identify(lineage, first, facts.size + remote_size);
    struct holder holder = {.kind = inter ? INTERCOMM : INTRACOMM,
                            .peer_count = inter ? remote_size : facts.size};
    add(comm, holder, name, facts);
}

void communicators_add_window(word window, const char *name, uint64_t lineage)
{
    struct journal_communicator facts = {0};
    word group = peer_group(window, WINDOW);
    if (!group)
        return;
    query.Group_size(group, &facts.size);
    query.Group_rank(group, &facts.rank);
    query.Group_free(&group);
    facts.id = identify(lineage, 0, facts.size);
    add(window, (struct holder){.kind = WINDOW, .peer_count = facts.size}, name, facts);
}

void communicators_add_copy(word comm, const char *name, uint64_t lineage, word original)
{
    if (!process_lock())
        return;
    const struct holder *found = map_find(&holders, original);
    struct holder holder = found ? *found : (struct holder){0};
    process_unlock();
    if (!holder.record)
        return;
    holder.world_ranks = NULL;
    add(comm, holder, name,
        (struct journal_communicator){.id = identify(lineage, 0, 0),
                                      .size = holder.record->size,
                                      .rank = holder.record->rank});
}

void communicators_doubt(word handle)
{
    struct journal_communicator *record = communicators_member(handle, -1).communicator;
    if (record)
        record->is_ambiguous = true;
}

void communicators_remove(word handle)
{
    if (!process_lock())
        return;
    struct holder *holder = map_find(&holders, handle);
    if (holder)
        release(holder);
    process_unlock();
}

void communicators_remove_all(void)
{
    if (!process_lock())
        return;
    holders = (struct map)MAP_OF(struct holder);
    world_group = 0;
    communicators_change();
    process_unlock();
}

static int32_t world_rank_of(word handle, struct holder *holder, int rank)
{
    if (rank == abi.any_source)
        return JOURNAL_ANY;
    if (rank < 0 || rank >= holder->peer_count)
        return JOURNAL_NONE;
    if (handle == abi.comm_world)
        return rank;
    if (!holder->world_ranks)
        holder->world_ranks = memory_try(holder->peer_count * sizeof *holder->world_ranks);
    if (!holder->world_ranks)
        return translate(handle, holder->kind, rank);
    if (!holder->world_ranks[rank])
        holder->world_ranks[rank] = translate(handle, holder->kind, rank) + WORLD_RANK_OFFSET;
    return holder->world_ranks[rank] - WORLD_RANK_OFFSET;
}

struct member communicators_member(word handle, int rank)
{
    struct member member = {NULL, JOURNAL_NONE};
    if (!process_lock())
        return member;
    struct holder *holder = map_find(&holders, handle);
    if (holder)
        member = (struct member){holder->record, world_rank_of(handle, holder, rank)};
    process_unlock();
    return member;
}
