#include "merge/choice.h"

static void absorb_sums(const char *data, void *context)
{
    struct heaviest *heaviest = context;
    struct table sums = {.schema = heaviest->sums.schema};
    table_unpack(data, &sums);
    heaviest_add_sums(heaviest, &sums);
    table_clear(&sums);
}

static void pack_sums(struct bytes *bytes, void *context)
{
    struct heaviest *heaviest = context;
    table_pack(&heaviest->sums, bytes);
    table_clear(&heaviest->sums);
}

static void absorb_lists(const char *data, void *context)
{
    struct heaviest *heaviest = context;
    for (int list = 0; list < HEAVY_LISTS; list++)
        data = table_unpack(data, &heaviest->lists[list]);
    heaviest_finish(heaviest);
}

static void pack_lists(struct bytes *bytes, void *context)
{
    struct heaviest *heaviest = context;
    heaviest_finish(heaviest);
    for (int list = 0; list < HEAVY_LISTS; list++) {
        table_pack(&heaviest->lists[list], bytes);
        table_clear(&heaviest->lists[list]);
    }
}

/* Packing leaves a member with nothing, so that it then absorbs just the leader's whole. */
static bool share(const struct crew *crew, const struct reduction *reduction)
{
    struct bytes bytes = {0};
    if (!crew_reduce(crew, reduction))
        return false;
    if (!crew->member)
        reduction->pack(&bytes, reduction->context);
    bool is_shared = crew_broadcast(crew, &bytes);
    if (is_shared)
        reduction->absorb(bytes.data, reduction->context);
    bytes_clear(&bytes);
    return is_shared;
}

bool choice_share_sums(const struct crew *crew, struct heaviest *heaviest)
{
    return share(crew, &(struct reduction){absorb_sums, pack_sums, heaviest});
}

bool choice_share_lists(const struct crew *crew, struct heaviest *heaviest)
{
    return share(crew, &(struct reduction){absorb_lists, pack_lists, heaviest});
}
