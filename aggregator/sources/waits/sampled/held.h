/* A rank's sample as it lies on the shelf: one block, with all that the estimate needs of the rank,
 * and its exchanges in an order in which a partner can find them. */
#ifndef SOURCES_WAITS_SAMPLED_HELD_H
#define SOURCES_WAITS_SAMPLED_HELD_H

#include "crew/pack.h"
#include "sources/waits/sampled/sample.h"
#include "sources/waits/sampled/shelf.h"

/* What names an exchange within its rank. A collective's has no peer. */
struct exchange_key {
    uint64_t communicator;
    int32_t peer;
    uint16_t kind; /* SAMPLED_ALL for any collective */
    uint16_t bucket;
    int64_t number;
};

/* A sampled_exchange. */
struct held_exchange {
    struct exchange_key key;
    int64_t posted_ns, entry_ns, exit_ns, call_ns, weight_ns;
    uint32_t check, draw, bytes;
    int32_t peer, members, tag;
    int32_t use;  /* of the completing call; NOT_KNOWN if there is none that could wait */
    uint32_t row; /* in the rank's file */
    uint16_t run; /* of a receive: the work just before that call, as its account has it */
    uint8_t kind, requests;
    bool may_leave_early; /* of a collective: before all its members have entered */
};

struct held_header {
    int64_t rank, launched;
    struct wait_sample sample;
    int64_t window_ns, mpi_ns;
    uint64_t version; /* as held_version gives it */
    size_t exchange_count, use_count, channel_count, notes_size;
};

/* Points into a block. */
struct held_rank {
    const struct held_header *header;
    const struct held_exchange *exchanges;
    const struct sampled_use *uses;
    const struct sampled_channel *channels;
    const void *notes;
};

/* Replaces what `block` has. The rank must have a sample. */
void held_pack(const struct profile *rank, const struct bytes *notes, struct bytes *block);

struct held_rank held_unpack(const void *block);

/* Returns false if the shelf lacks the rank. `held` lasts until the next fetch. */
bool held_fetch(struct shelf *shelf, int64_t rank, struct held_rank *held);

/* Tells a rank's file from a later checkpoint, whose rows have other numbers. */
uint64_t held_version(const struct profile *rank);

int exchange_keys_compare(const struct exchange_key *a, const struct exchange_key *b);

/* Returns the place of the first exchange whose key is not below `key`. */
size_t held_seek(const struct held_rank *held, const struct exchange_key *key);

/* Returns NULL if there is none. */
const struct held_exchange *held_find(const struct held_rank *held, const struct exchange_key *key);

/* Whether the rank would have kept that exchange, had it weighed enough. */
bool held_vouches_for(const struct held_rank *held, const struct exchange_key *key);

static inline double held_draw(const struct held_exchange *exchange)
{
    return ((double)exchange->draw + 1) * 0x1p-32;
}

/* The chance that a weight passes a threshold. It is no less than `draw`, which did pass. */
static inline double chance_of(int64_t weight_ns, int64_t threshold_ns, double draw)
{
    double chance = weight_ns >= threshold_ns ? 1 : (double)weight_ns / (double)threshold_ns;
    return chance > draw ? chance : draw;
}

static inline bool held_is_open(const struct held_exchange *exchange)
{
    return exchange->weight_ns >= WEIGHT_OF_OPEN_CALL;
}

#endif
