/* Simulates the ranks of an MPI program, each with the sample that it would keep, and notes who
 * truly waited. The caller makes the ranks' calls in an order in which every partner that a call
 * needs has been posted. Then `simulation_estimate` runs the real estimator over the samples. */
#ifndef SIMULATED_RANKS_H
#define SIMULATED_RANKS_H

#include "made_account.h"
#include "model/tree.h"
#include "sources/sites/tables.h"
#include "sources/waits/sampled/sampled.h"
#include "unit.h"
#include "util/alloc.h"

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SIMULATION_START_NS INT64_C(1800000000000000000)

enum {
    MOST_STAYS_OF_ACCOUNT = 64,
    LONGEST_QUEUE = 64, /* of a channel's exchanges that the partner has not completed */
};

/* The truth, for a row of the tree. */
struct true_wait {
    int64_t wait_ns, late_receiver_ns;
};

struct simulated_channel {
    int64_t kind, communicator, peer, tag, count;
    /* Where the gap before the next exchange begins: for a collective by its kind, and for a large
     * message apart. */
    int64_t since_ns[SAMPLED_KINDS], large_since_ns;
    int64_t posted_ns[LONGEST_QUEUE];
};

struct simulated_rank {
    struct profile profile;
    struct tree_index tree;
    struct table channels, stays, truth;
    struct wait_sample sample;
    size_t rows[SAMPLE_CLASSES];
    int64_t now_ns, met_ns;
    int64_t held_up_ns; /* in its next call, once its partners have come */
    /* Set these before simulation_end. */
    int64_t shift_ns; /* of its clock, which then is its own */
    bool is_missing, is_killed;
    struct found found;
    bool is_found;
};

struct simulation {
    int count;
    struct simulated_rank *ranks;
    uint64_t world;   /* the communicator's id, which decides the draws */
    size_t most_rows; /* of each class, in a rank */
    bool is_large;    /* of the messages that are posted from now on */
};

/* A message that has been posted. */
struct simulated_request {
    struct sampled_exchange row;
    int64_t since_ns;
    bool is_eager; /* a send that needs no receive */
};

static inline int64_t simulated_later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline struct simulation simulation_start(int count, uint64_t seed, size_t most_rows)
{
    static const struct schema channels = {.row_size = sizeof(struct simulated_channel)},
                               stays = {.row_size = sizeof(struct made_stay)},
                               truth = {.row_size = sizeof(struct true_wait)};
    struct simulation simulation = {count, xcalloc((size_t)count, sizeof *simulation.ranks),
                                    (seed + 1) * UINT64_C(0xd1342543de82ef95), most_rows};
    for (struct simulated_rank *rank = simulation.ranks; rank < simulation.ranks + count; rank++) {
        *rank = (struct simulated_rank){.tree = {&rank->profile.tree},
                                        .channels = {&channels},
                                        .stays = {&stays},
                                        .truth = {&truth}};
        profile_init(&rank->profile, LEVEL_RANK);
        found_init(&rank->found);
        table_append(&rank->profile.launch, &(struct launch_row){.ranks = count});
    }
    return simulation;
}

static inline void simulation_destroy(struct simulation *simulation)
{
    for (int i = 0; i < simulation->count; i++) {
        struct simulated_rank *rank = &simulation->ranks[i];
        profile_destroy(&rank->profile);
        tree_index_destroy(&rank->tree);
        table_clear(&rank->channels);
        table_clear(&rank->stays);
        table_clear(&rank->truth);
        found_destroy(&rank->found);
    }
    free(simulation->ranks);
}

static inline int64_t simulated_stay(struct simulated_rank *rank, int64_t kind, const char *name,
                                     int64_t doing, int64_t ns)
{
    int64_t node = tree_index_row(&rank->tree, (struct tree_key){NOT_KNOWN, kind, name});
    if (rank->truth.count < rank->profile.tree.count)
        table_grow(&rank->truth, 1);
    struct tree_row *row = table_row(&rank->profile.tree, (size_t)node);
    row->time_s += (double)ns / 1e9;
    row->totals.calls++;
    table_append(&rank->stays, &(struct made_stay){node, doing, ns});
    rank->now_ns += ns;
    return node;
}

static inline void simulate_work(struct simulation *simulation, int rank, const char *region,
                                 int64_t ns)
{
    simulated_stay(&simulation->ranks[rank], KIND_REGION, region, SPLIT_PROGRAM, ns);
}

static inline struct simulated_channel *simulated_channel(struct simulated_rank *rank, int64_t kind,
                                                          int64_t communicator, int64_t peer,
                                                          int64_t tag)
{
    FOR_EACH_ROW (struct simulated_channel, channel, &rank->channels)
        if (channel->kind == kind && channel->communicator == communicator &&
            channel->peer == peer && channel->tag == tag)
            return channel;
    return table_append(&rank->channels,
                        &(struct simulated_channel){kind, communicator, peer, tag});
}

static inline void simulated_account(struct simulated_rank *rank, int64_t since_ns,
                                     int64_t until_ns, struct sampled_exchange *row)
{
    const struct made_stay *stays = rank->stays.rows;
    size_t end = rank->stays.count, first;
    int64_t at_ns = rank->now_ns;
    while (end && at_ns > until_ns)
        at_ns -= stays[--end].ns;
    for (first = end; first && end - first < MOST_STAYS_OF_ACCOUNT && at_ns > since_ns;)
        at_ns -= stays[--first].ns;
    first -= first && first < end && stays[first].doing != SPLIT_COMMUNICATION &&
             stays[first - 1].doing == SPLIT_COMMUNICATION;
    made_account(&rank->profile, first < end ? stays + first : NULL, end - first, row);
}

static inline bool simulated_passes(const struct simulated_rank *rank,
                                    const struct sampled_exchange *row)
{
    return (double)row->weight_ns >
           exchange_draw(row) * (double)rank->sample.threshold_ns[exchange_class(row->kind)];
}

static inline void simulated_offer(const struct simulation *simulation, struct simulated_rank *rank,
                                   struct sampled_exchange row, int64_t since_ns)
{
    row.draw = exchange_draw_of((uint64_t)row.communicator, (uint32_t)row.number, 0);
    if (!simulated_passes(rank, &row))
        return;
    simulated_account(rank, since_ns, row.kind == SAMPLED_RECEIVE ? row.entry_ns : row.posted_ns,
                      &row);
    struct table *rows = sampled_exchanges_table(&rank->profile);
    table_append(rows, &row);
    enum sample_class class = exchange_class(row.kind);
    for (rank->rows[class]++; rank->rows[class] > simulation->most_rows;) {
        int64_t *threshold_ns = &rank->sample.threshold_ns[class];
        *threshold_ns = *threshold_ns ? 2 * *threshold_ns : MICROSECOND;
        size_t kept = 0;
        FOR_EACH_ROW (const struct sampled_exchange, old, rows) {
            if (simulated_passes(rank, old))
                *(struct sampled_exchange *)table_row(rows, kept++) = *old;
            else
                rank->rows[class]--;
        }
        rows->count = kept;
    }
}

/* `kind` is SAMPLED_SEND or SAMPLED_RECEIVE. Tags must be from 0 to 30. */
static inline struct simulated_request simulate_post(struct simulation *simulation, int number,
                                                     int64_t kind, int peer, int tag)
{
    struct simulated_rank *rank = &simulation->ranks[number];
    struct simulated_channel *channel =
        simulated_channel(rank, kind, (int64_t)simulation->world, peer, tag);
    bool is_large = simulation->is_large && kind == SAMPLED_RECEIVE;
    int64_t since_ns =
        simulated_later(is_large ? channel->large_since_ns : channel->since_ns[kind], rank->met_ns);
    channel->large_since_ns = is_large ? rank->now_ns : channel->large_since_ns;
    channel->since_ns[kind] = channel->posted_ns[channel->count % LONGEST_QUEUE] = rank->now_ns;
    return (struct simulated_request){
        {kind, channel->communicator, peer, .tag = tag, .number = channel->count++, .bytes = 8,
         .posted_ns = rank->now_ns, .weight_ns = rank->now_ns - since_ns},
        since_ns};
}

/* Ends a call whose last partner came at `last_ns`. Returns its row of the tree. */
static inline int64_t simulated_call(struct simulated_rank *rank, const char *call, int64_t last_ns,
                                     int64_t transfer_ns, bool is_late_receiver)
{
    int64_t wait_ns = last_ns > rank->now_ns ? last_ns - rank->now_ns : 0;
    int64_t node = simulated_stay(rank, KIND_MPI, call, SPLIT_COMMUNICATION,
                                  wait_ns + transfer_ns + rank->held_up_ns);
    rank->held_up_ns = 0;
    struct true_wait *truth = table_row(&rank->truth, (size_t)node);
    truth->wait_ns += wait_ns;
    truth->late_receiver_ns += is_late_receiver ? wait_ns : 0;
    return node;
}

static inline void simulated_completion(const struct simulated_rank *rank, int64_t node,
                                        int64_t entry_ns, size_t requests,
                                        struct sampled_exchange *row)
{
    row->entry_ns = entry_ns;
    row->exit_ns = rank->now_ns;
    row->call_ns = row->exit_ns - entry_ns;
    row->requests = (int64_t)requests;
    row->node = row->site = node;
    row->weight_ns =
        simulated_later(simulated_later(row->weight_ns, row->call_ns), entry_ns - row->posted_ns);
}

/* The call ends `transfer_ns` after its last partner has come. */
static inline void simulate_completion(struct simulation *simulation, int number, const char *call,
                                       struct simulated_request *requests, size_t count,
                                       int64_t transfer_ns)
{
    struct simulated_rank *rank = &simulation->ranks[number];
    int64_t entry_ns = rank->now_ns, last_ns = 0, eager_ns = 0;
    bool is_late_receiver = false;
    for (const struct simulated_request *request = requests; request < requests + count;
         request++) {
        const struct sampled_exchange *row = &request->row;
        bool sends = row->kind == SAMPLED_SEND;
        const struct simulated_channel *other =
            simulated_channel(&simulation->ranks[row->peer], sends ? SAMPLED_RECEIVE : SAMPLED_SEND,
                              row->communicator, number, row->tag);
        if (request->is_eager && other->count <= row->number)
            continue;
        assert_in_range(other->count - row->number, 1, LONGEST_QUEUE);
        int64_t posted_ns = other->posted_ns[row->number % LONGEST_QUEUE];
        if (request->is_eager)
            eager_ns = simulated_later(eager_ns, posted_ns);
        else if (posted_ns > last_ns || (posted_ns == last_ns && !sends)) {
            last_ns = posted_ns;
            is_late_receiver = sends;
        }
    }
    /* A receiver that comes during the call counts as waited for, even if it was not needed. */
    int64_t exit_ns = simulated_later(entry_ns, last_ns) + transfer_ns;
    if (eager_ns > simulated_later(entry_ns, last_ns) && eager_ns <= exit_ns) {
        last_ns = eager_ns;
        transfer_ns = exit_ns - eager_ns;
        is_late_receiver = true;
    }
    int64_t node = simulated_call(rank, call, last_ns, transfer_ns, is_late_receiver);
    for (struct simulated_request *request = requests; request < requests + count; request++) {
        simulated_completion(rank, node, entry_ns, count, &request->row);
        simulated_offer(simulation, rank, request->row, request->since_ns);
    }
}

/* MPI_Send and MPI_Recv. An eager send returns at once. */
static inline void simulate_message(struct simulation *simulation, int from, int to, bool is_eager,
                                    int64_t transfer_ns)
{
    simulation->is_large = !is_eager;
    struct simulated_request send = simulate_post(simulation, from, SAMPLED_SEND, to, 0);
    struct simulated_request receive = simulate_post(simulation, to, SAMPLED_RECEIVE, from, 0);
    send.is_eager = is_eager;
    simulate_completion(simulation, from, "MPI_Send", &send, 1, is_eager ? 1 : transfer_ns);
    simulate_completion(simulation, to, "MPI_Recv", &receive, 1, transfer_ns);
}

/* Among `members` ranks from `first`, which is also the root. A member waits only for those whose
 * data it needs. */
static inline void simulate_collective_among(struct simulation *simulation, int first, int members,
                                             int64_t kind, const char *call, int64_t transfer_ns)
{
    struct simulated_rank *ranks = simulation->ranks + first;
    int64_t communicator = (int64_t)(simulation->world + (uint64_t)first * UINT32_MAX +
                                     (uint64_t)(simulation->count - members));
    int64_t root_ns = ranks->now_ns, last_ns = 0, below_ns = 0;
    for (int i = 0; i < members; i++)
        last_ns = simulated_later(last_ns, ranks[i].now_ns);
    for (int i = 0; i < members; i++) {
        struct simulated_rank *rank = &ranks[i];
        int64_t entry_ns = rank->now_ns;
        int64_t needed_ns = kind == SAMPLED_FROM_ROOT      ? root_ns
                            : kind == SAMPLED_PREFIX       ? below_ns
                            : kind == SAMPLED_TO_ROOT && i ? 0
                                                           : last_ns;
        below_ns = simulated_later(below_ns, entry_ns);
        bool only_gives = kind == SAMPLED_FROM_ROOT ? !i : kind == SAMPLED_TO_ROOT && i;
        int64_t node = simulated_call(rank, call, needed_ns, only_gives ? 1 : transfer_ns, false);
        struct simulated_channel *channel =
            simulated_channel(rank, SAMPLED_ALL, communicator, NOT_KNOWN, 0);
        int64_t since_ns = simulated_later(
            simulated_later(channel->since_ns[kind], channel->since_ns[SAMPLED_ALL]), rank->met_ns);
        struct sampled_exchange row = {kind,
                                       communicator,
                                       kind == SAMPLED_ALL      ? NOT_KNOWN
                                       : kind == SAMPLED_PREFIX ? i
                                                                : first,
                                       members,
                                       .number = channel->count++,
                                       .bytes = 8,
                                       .posted_ns = entry_ns,
                                       .weight_ns = rank->now_ns - since_ns};
        simulated_completion(rank, node, entry_ns, 1, &row);
        simulated_offer(simulation, rank, row, since_ns);
        channel->since_ns[kind] = entry_ns;
        if (kind == SAMPLED_ALL && members == simulation->count)
            rank->met_ns = entry_ns;
    }
}

static inline void simulate_allreduce(struct simulation *simulation, int64_t transfer_ns)
{
    simulate_collective_among(simulation, 0, simulation->count, SAMPLED_ALL, "MPI_Allreduce",
                              transfer_ns);
}

/* Each row of the tree has a site with its own number. */
static inline void simulated_rank_end(struct simulated_rank *rank, int64_t number, int64_t ranks)
{
    struct profile *profile = &rank->profile;
    double mpi_s = 0;
    for (int64_t node = 0; node < (int64_t)profile->tree.count; node++) {
        const struct tree_row *row = table_row(&profile->tree, (size_t)node);
        table_append(sites_table(profile),
                     &(struct site_row){{SITE_OF_MPI, row->key.name, "main", "app", "app.c", 1}});
        if (row->key.kind != KIND_MPI)
            continue;
        table_append(site_uses_table(profile),
                     &(struct site_use_row){number, NOT_KNOWN, node, row->totals.calls,
                                            .time_s = row->time_s});
        mpi_s += row->time_s;
    }
    double window_s = (double)rank->now_ns / 1e9;
    table_append(&profile->ranks,
                 &(struct rank_row){number, .uses_mpi = true, .elapsed_s = window_s,
                                    .window_s = window_s, .mpi_s = mpi_s});

    int64_t start_ns = SIMULATION_START_NS + rank->shift_ns;
    FOR_EACH_ROW (struct sampled_exchange, row, sampled_exchanges_table(profile)) {
        row->posted_ns += start_ns;
        row->entry_ns += start_ns;
        row->exit_ns += start_ns;
    }
    struct wait_sample *sample = &rank->sample;
    sample->clock = rank->shift_ns;
    sample->init_entry_ns = start_ns - 100 * MILLISECOND;
    sample->init_exit_ns = start_ns;
    sample->end_ns = start_ns + rank->now_ns;
    sample->is_whole = !rank->is_killed;
    sample->was_cut_off = rank->is_killed;
    FOR_EACH_ROW (const struct simulated_channel, channel, &rank->channels)
        if (rank->is_killed)
            table_append(sampled_channels_table(profile),
                         &(struct sampled_channel){channel->kind, channel->communicator,
                                                   channel->peer, tag_bucket((int32_t)channel->tag),
                                                   0, channel->count, true});
    sample_thin(sample, sampled_exchanges_table(profile), ranks);
    table_append(wait_sample_table(profile), sample);
    sampled_uses_fill(profile, sampled_uses_table(profile));
    made_activities_finish(profile);
}

static inline void simulation_end(struct simulation *simulation)
{
    for (int i = 0; i < simulation->count; i++)
        simulated_rank_end(&simulation->ranks[i], i, simulation->count);
}

struct simulated_conference {
    struct conference conference;
    struct simulation *simulation;
    const char *folder;
};

/* Backwards, and dealt out in turn, so that nothing can count on an order. */
static inline bool simulated_read(struct conference *conference, const char *const *tables,
                                  conference_visitor *visit, void *context)
{
    (void)tables;
    struct simulation *simulation = ((struct simulated_conference *)conference)->simulation;
    for (int i = simulation->count; i--;)
        if (i % conference->crew->size == conference->crew->member &&
            !simulation->ranks[i].is_missing)
            visit(&simulation->ranks[i].profile, NULL, context);
    return true;
}

static inline bool simulated_goes_on(struct conference *conference)
{
    (void)conference;
    return true;
}

static inline const char *simulated_folder(struct conference *conference)
{
    return ((struct simulated_conference *)conference)->folder;
}

static inline void simulated_pack(struct bytes *bytes, void *context)
{
    const struct simulation *simulation = context;
    for (int i = 0; i < simulation->count; i++) {
        const struct found *found = &simulation->ranks[i].found;
        bytes_add(bytes, &simulation->ranks[i].is_found, sizeof(bool));
        bytes_add(bytes, &found->ideal_ns, sizeof found->ideal_ns);
        table_pack(&found->waits, bytes);
        table_pack(&found->partners, bytes);
        table_pack(&found->causes, bytes);
    }
}

static inline void simulated_absorb(const char *data, void *context)
{
    struct simulation *simulation = context;
    for (int i = 0; i < simulation->count; i++) {
        struct found *found = &simulation->ranks[i].found;
        if (*data) {
            simulation->ranks[i].is_found = true;
            memcpy(&found->ideal_ns, data + sizeof(bool), sizeof found->ideal_ns);
        }
        data = table_unpack(data + sizeof(bool) + sizeof found->ideal_ns, &found->waits);
        data = table_unpack(table_unpack(data, &found->partners), &found->causes);
    }
}

/* After simulation_end, and as often as wanted: fills each rank's `found` anew. */
static inline void simulation_estimate(struct simulation *simulation, int processes)
{
    for (int i = 0; i < simulation->count; i++) {
        found_destroy(&simulation->ranks[i].found);
        found_init(&simulation->ranks[i].found);
        simulation->ranks[i].is_found = false;
    }
    struct crew crew;
    struct simulated_conference held = {{.crew = &crew,
                                         .read = simulated_read,
                                         .goes_on = simulated_goes_on,
                                         .scratch_folder = simulated_folder},
                                        simulation,
                                        processes > 1 ? scratch_folder() : NULL};
    crew_fork(&crew, processes);
    struct sampled *outcome;
    bool went_well = sampled_compare(&held.conference, &outcome);
    for (int i = crew.member; went_well && outcome && i < simulation->count; i += crew.size) {
        struct simulated_rank *rank = &simulation->ranks[i];
        rank->is_found = sampled_find(outcome, &rank->profile, &rank->found);
    }
    sampled_destroy(outcome);
    went_well =
        crew_reduce(&crew, &(struct reduction){simulated_absorb, simulated_pack, simulation}) &&
        went_well;
    crew_disband(&crew);
    if (held.folder)
        folder_remove(held.folder);
    assert_true(went_well);
}

/* What was found and what is true, in seconds. */
struct simulated_sums {
    double time, wait, late_receiver, undecided, error;
    double true_wait, true_late_receiver;
};

#define ALL_RANKS (-1)

/* Over the ranks that are not missing. `call` may be NULL for all. */
static inline struct simulated_sums simulated_sums(const struct simulation *simulation, int only,
                                                   const char *call)
{
    struct simulated_sums sums = {0};
    double variance = 0, shared = 0;
    for (int i = 0; i < simulation->count; i++) {
        const struct simulated_rank *rank = &simulation->ranks[i];
        FOR_EACH_ROW (const struct found_wait, wait, &rank->found.waits) {
            const struct tree_row *row = table_row(&rank->profile.tree, (size_t)wait->node);
            const struct true_wait *truth = table_row(&rank->truth, (size_t)wait->node);
            if ((only != ALL_RANKS && only != i) || (call && strcmp(call, row->key.name) != 0))
                continue;
            sums.time += row->time_s;
            sums.wait += (double)wait->wait_ns / 1e9;
            sums.late_receiver += (double)wait->late_receiver_ns / 1e9;
            sums.undecided += (double)wait->undecided_ns / 1e9;
            sums.true_wait += (double)truth->wait_ns / 1e9;
            sums.true_late_receiver += (double)truth->late_receiver_ns / 1e9;
            variance += pow((double)wait->own_error_ns / 1e9, 2);
            shared += (double)wait->shared_error_ns / 1e9;
        }
    }
    sums.error = sqrt(variance + shared * shared);
    return sums;
}

/* How long all ranks are found to have waited for that one, in seconds. */
static inline double simulated_waiting_for(const struct simulation *simulation, int late_rank)
{
    double seconds = 0;
    for (int i = 0; i < simulation->count; i++)
        FOR_EACH_ROW (const struct found_partner, partner, &simulation->ranks[i].found.partners)
            seconds += partner->late_rank == late_rank ? (double)partner->wait_ns / 1e9 : 0;
    return seconds;
}

#endif
