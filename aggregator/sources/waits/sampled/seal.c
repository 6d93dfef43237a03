/* Turns a journal's sample of exchanges into the rank's tables, and adds the calls that it could
 * not keep because they had not ended. */
#include "sources/waits/causes/seal.h"
#include "core/stacks/records.h"
#include "journal/call_classes.h"
#include "mpi/records.h"
#include "seal/node_clock.h"
#include "seal/source.h"
#include "sources/waits/causes/folded.h"
#include "sources/waits/sampled/sample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct rank_state {
    size_t mpi_processes;
};

struct sealing {
    const struct sealed_process *process;
    const struct journal_copy *journal;
    const struct journal_wait_sample *head;
    struct profile *rank;
    struct table channels; /* of journal_channel */
    uint32_t *folded_sites;
    int64_t end_ns;
    /* By whether they receive: an open call may have posted a message that no channel shows. */
    bool has_uncounted[2];
};

static int64_t bounded(double ns)
{
    return (int64_t)fmin(fmax(ns, 0), (double)WEIGHT_OF_OPEN_CALL / 2);
}

static int64_t time_of(const struct sealing *s, int64_t ticks)
{
    int64_t ns = sealed_unix_ns(s->process, ticks);
    return ns < 0 ? 0 : ns < WEIGHT_OF_OPEN_CALL ? ns : WEIGHT_OF_OPEN_CALL;
}

static int64_t length_of(const struct sealing *s, double ticks)
{
    return bounded(ticks / s->journal->ticks_per_s * 1e9);
}

static int64_t end_of(const struct sealing *s)
{
    const struct journal_header *header = s->journal->header;
    double lived_s = ((double)s->process->end_ns - (double)header->start_monotonic_ns) * 1e-9;
    return time_of(s, bounded((double)header->start_ticks + lived_s * s->journal->ticks_per_s));
}

static const struct journal_node *call_at(const struct sealing *s, uint32_t offset)
{
    const struct journal_node *node = journal_record_at(s->journal, offset, RECORD_NODE);
    return node && node->kind == NODE_MPI ? node : NULL;
}

static void leave_out_call(struct sampled_exchange *row)
{
    row->entry_ns = row->exit_ns = row->call_ns = row->requests = row->node = row->site = NOT_KNOWN;
}

/* The row's times have been set. Until the rank is finished, its site is one of `site_numbers`. */
static void place_call(const struct sealing *s, struct sampled_exchange *row, uint32_t place)
{
    const struct journal_call_site *site = journal_record_at(s->journal, place, RECORD_CALL_SITE);
    uint32_t node = site ? site->node : place;
    row->node = call_at(s, node) ? sealed_row(s->process, node) : NOT_KNOWN;
    if (row->node == NOT_KNOWN || row->exit_ns < row->entry_ns || row->requests < 1 ||
        ((const struct tree_key *)table_row(&s->rank->tree, (size_t)row->node))->kind != KIND_MPI) {
        leave_out_call(row);
        return;
    }
    row->site = s->process->site_numbers[place / JOURNAL_ALIGN];
    if (row->call_ns > row->exit_ns - row->entry_ns)
        row->call_ns = row->exit_ns - row->entry_ns;
}

static void add_exchange(const struct sealing *s, const struct journal_exchange *kept)
{
    if (kept->sum != exchange_sum(kept) || kept->kind >= SAMPLED_KINDS)
        return;
    bool is_collective = exchange_class(kept->kind) == SAMPLE_OF_COLLECTIVES;
    struct sampled_exchange row = {
        .kind = kept->kind,
        .communicator = count_of(kept->communicator),
        .peer = kept->peer < 0 ? NOT_KNOWN : kept->peer,
        .members = is_collective ? kept->check & INT32_MAX : 0,
        .tag = is_collective ? 0 : kept->tag,
        .number = kept->number,
        .check = is_collective ? 0 : kept->check,
        .bytes = is_collective && kept->tag == LOOSE_COLLECTIVE ? NOT_KNOWN : kept->bytes,
        .posted_ns = time_of(s, kept->posted),
        .entry_ns = time_of(s, kept->entered),
        .exit_ns = time_of(s, kept->left),
        .requests = kept->requests,
        .weight_ns = length_of(s, (double)kept->weight) + 1,
        .draw = journal_exchange_draw(kept),
    };
    unsigned shift = exchange_shift(kept);
    bool is_one_call = kept->in_call == ((uint64_t)kept->left - (uint64_t)kept->entered) >> shift;
    row.call_ns = is_one_call ? INT64_MAX : length_of(s, ldexp(kept->in_call, (int)shift));
    place_call(s, &row, folded_place(s->process, s->folded_sites, kept->place, row.entry_ns));
    memcpy(row.account, kept->account.words, sizeof row.account);
    table_append(sampled_exchanges_table(s->rank), &row);
}

/* A call that has lasted so long when the rank ends. */
static struct sampled_exchange call_until_end(const struct sealing *s, int64_t call_ns)
{
    int64_t entry_ns = s->end_ns > call_ns ? s->end_ns - call_ns : 0;
    return (struct sampled_exchange){
        SAMPLED_UNKNOWN,      .peer = NOT_KNOWN,  .posted_ns = entry_ns, .entry_ns = entry_ns,
        .exit_ns = s->end_ns, .call_ns = call_ns, .requests = 1,         .weight_ns = call_ns};
}

/* Polls that were never followed by one that found something. */
static void add_vain_polls(const struct sealing *s)
{
    const struct journal_call_site *site;
    for (uint32_t at = 0, count = 0; (site = journal_next(s->journal, &at, RECORD_CALL_SITE));) {
        const struct journal_node *node = call_at(s, site->node);
        if (!node || call_meaning(journal_node_name(node)).class != CALL_POLL)
            continue;
        double ticks = (double)site->ticks + (site->ticks < 0 ? s->process->end : 0);
        struct sampled_exchange row =
            call_until_end(s, length_of(s, ticks - (double)site->found_at));
        row.number = UINT32_MAX - count++;
        row.draw = exchange_draw_of(0, (uint32_t)row.number, 0);
        place_call(s, &row, at);
        if (row.call_ns > 0)
            table_append(sampled_exchanges_table(s->rank), &row);
    }
}

/* Returns false if the number that the channel's next exchange would get is not sure. */
static bool find_next_number(const struct sealing *s, struct sampled_exchange *row)
{
    bool receives = row->kind != SAMPLED_SEND;
    uint32_t address = channel_address((int32_t)row->peer, (int32_t)row->tag, receives);
    if (receives && s->head->has_wildcards)
        return false;
    FOR_EACH_ROW (const struct journal_channel, channel, &s->channels) {
        if (channel->key == ((uint64_t)row->communicator ^ address)) {
            row->number = channel->count;
            row->check = channel_check(channel, (int32_t)row->tag);
            return channel->state == CHANNEL_SOUND && channel->threads <= 1 &&
                   !channel->is_contested;
        }
    }
    return !s->head->lost_channels;
}

static bool number_open_message(const struct sealing *s, struct sampled_exchange *row,
                                struct call_meaning call, const struct journal_envelope *envelope)
{
    if (envelope->peer < 0 || envelope->tag < 0)
        return false;
    row->peer = envelope->peer;
    row->tag = envelope->tag;
    row->kind = call.class == CALL_SEND ? SAMPLED_SEND : SAMPLED_RECEIVE;
    /* Its other exchanges are not known. */
    if (call.class == CALL_EXCHANGE || call.takes_many_requests)
        row->requests = UINT8_MAX;
    if (call.class != CALL_WAIT)
        return call.class != CALL_BUFFERED_SEND && call.class != CALL_START &&
               find_next_number(s, row);
    row->number = s->head->awaited_number;
    row->check = s->head->awaited_check;
    return s->head->awaits_known;
}

static bool number_open_collective(struct sampled_exchange *row, const char *name,
                                   const struct journal_communicator *communicator,
                                   const struct journal_envelope *envelope)
{
    row->kind = collective_kind(call_meaning(name).class);
    row->peer = row->kind == SAMPLED_PREFIX ? communicator->rank : envelope->peer;
    row->peer = row->peer < 0 ? NOT_KNOWN : row->peer;
    row->members = communicator->size;
    row->number = communicator->numbered - 1;
    row->bytes = NOT_KNOWN;
    return row->kind != SAMPLED_UNKNOWN && !communicator->is_inter && communicator->size > 1;
}

static uint32_t open_place(const struct sealing *s, uint32_t node)
{
    const struct journal_call_site *site;
    for (uint32_t at = 0; (site = journal_next(s->journal, &at, RECORD_CALL_SITE));)
        if (site->node == node && site->ticks < 0)
            return at;
    return node;
}

static void add_open_call(struct sealing *s, const struct journal_thread *thread)
{
    uint32_t offset = sealed_open_node(s->process, thread);
    const struct journal_node *node = call_at(s, offset);
    if (!node || node->ticks >= 0)
        return;
    struct call_meaning call = call_meaning(journal_node_name(node));
    const struct journal_communicator *communicator =
        journal_record_at(s->journal, thread->envelope.communicator, RECORD_COMMUNICATOR);
    struct sampled_exchange unknown =
        call_until_end(s, bounded(sealed_open_s(s->process, node) * 1e9));
    unknown.weight_ns = WEIGHT_OF_OPEN_CALL;
    struct sampled_exchange row = unknown;
    bool is_numbered = communicator && !communicator->is_ambiguous && !s->head->is_stopped &&
                       call.form == FORM_BLOCKING && !node->uncounted;
    row.communicator = is_numbered ? count_of(communicator->id) : 0;
    if (call.family == FAMILY_COLLECTIVE)
        is_numbered = is_numbered && number_open_collective(&row, journal_node_name(node),
                                                            communicator, &thread->envelope);
    else if (call.family == FAMILY_MESSAGES && call.class != CALL_POLL)
        is_numbered = is_numbered && number_open_message(s, &row, call, &thread->envelope);
    else
        return;

    if (call.family == FAMILY_MESSAGES && call.class != CALL_WAIT) {
        s->has_uncounted[false] |= call.class != CALL_RECEIVE && call.class != CALL_PROBE;
        s->has_uncounted[true] |= call.class != CALL_SEND && call.class != CALL_BUFFERED_SEND;
    }
    if (call.class == CALL_PROBE && !strstr(journal_node_name(node), "Mprobe"))
        row.kind = SAMPLED_PROBE;
    row = is_numbered ? row : unknown;
    row.draw =
        exchange_draw_of((uint64_t)row.communicator, (uint32_t)row.number, (uint32_t)row.check);
    place_call(s, &row, open_place(s, offset));
    struct table *rows = sampled_exchanges_table(s->rank);
    FOR_EACH_ROW (struct sampled_exchange, posted, rows) {
        if (is_numbered && posted->entry_ns == NOT_KNOWN &&
            memcmp(posted, &row, offsetof(struct sampled_exchange, bytes)) == 0) {
            row.posted_ns = posted->posted_ns;
            *posted = row;
            return;
        }
    }
    table_append(rows, &row);
}

static int compare_busiest_first(const void *first, const void *second)
{
    const struct sampled_channel *a = first, *b = second;
    int order = COMPARE(b->until - b->from, a->until - a->from);
    return order ? order : memcmp(a, b, sizeof *a);
}

static void add_channels(const struct sealing *s)
{
    struct table *rows = sampled_channels_table(s->rank);
    FOR_EACH_ROW (const struct journal_channel, channel, &s->channels) {
        bool receives = channel->address % 2;
        bool is_last = channel->state == CHANNEL_SOUND && !s->has_uncounted[receives] &&
                       !(receives && s->head->has_wildcards);
        table_append(rows,
                     &(struct sampled_channel){receives ? SAMPLED_RECEIVE : SAMPLED_SEND,
                                               count_of(channel->key ^ channel->address),
                                               channel->address / 2 / TAG_BUCKETS,
                                               channel->address / 2 % TAG_BUCKETS,
                                               channel->offered_from, channel->count, is_last});
    }
    const struct journal_communicator *communicator;
    for (uint32_t at = 0; (communicator = journal_next(s->journal, &at, RECORD_COMMUNICATOR));)
        if (!communicator->is_ambiguous && !s->head->is_stopped && communicator->size > 1)
            table_append(rows, &(struct sampled_channel){SAMPLED_ALL, count_of(communicator->id),
                                                         NOT_KNOWN, 0, communicator->offered_from,
                                                         communicator->numbered, true});
    size_t most = sample_most_rows(SAMPLE_OF_COLLECTIVES, s->process->rank->input->ranks);
    table_sort(rows, compare_busiest_first);
    rows->count = rows->count < most ? rows->count : most;
}

static void read_channels(struct sealing *s)
{
    static const struct schema schema = {.row_size = sizeof(struct journal_channel)};
    s->channels.schema = &schema;
    const struct journal_channels *record;
    for (uint32_t at = 0; (record = journal_next(s->journal, &at, RECORD_CHANNELS));)
        for (size_t i = 0; i < CHANNELS_IN_RECORD; i++)
            if (record->rows[i].key)
                table_append(&s->channels, &record->rows[i]);
}

static void add_sample(struct sealing *s)
{
    const struct journal_wait_sample *head = s->head;
    s->end_ns = end_of(s);
    struct wait_sample sample = {
        .clock = (int64_t)sealed_clock(s->process),
        .init_entry_ns = time_of(s, head->init_entered),
        .init_exit_ns = time_of(s, head->init_left),
        .end_ns = head->finalize_entered ? time_of(s, head->finalize_entered) : s->end_ns,
        .is_whole = head->finalize_entered && !head->is_partial && !s->journal->damaged,
        .was_cut_off = !head->finalize_entered,
    };
    for (size_t i = 0; i < SAMPLE_CLASSES; i++)
        sample.threshold_ns[i] = length_of(s, (double)head->thresholds[i]);

    const struct journal_exchanges *record;
    s->folded_sites = folded_sites(s->process);
    for (uint32_t at = 0; (record = journal_next(s->journal, &at, RECORD_EXCHANGES));)
        for (size_t i = 0; i < EXCHANGES_IN_RECORD; i++)
            add_exchange(s, &record->rows[i]);
    free(s->folded_sites);
    add_vain_polls(s);
    read_channels(s);
    const struct journal_thread *thread;
    for (uint32_t at = 0; (thread = journal_next(s->journal, &at, RECORD_THREAD));)
        add_open_call(s, thread);
    if (!sample.is_whole && !s->journal->damaged)
        add_channels(s);
    table_clear(&s->channels);
    sample_thin(&sample, sampled_exchanges_table(s->rank), s->process->rank->input->ranks);
    table_append(wait_sample_table(s->rank), &sample);
    activities_seal(s->process);
}

static struct rank_state *state_of(struct sealed_rank *rank)
{
    return source_state(&rank->states, &waits_source, sizeof(struct rank_state));
}

static void add_process(struct sealed_process *process)
{
    const struct journal_header *header = process->journal->header;
    const struct rank_input *input = process->rank->input;
    if (!header->mpi_begin || ++state_of(process->rank)->mpi_processes > 1)
        return;
    uint32_t at = 0;
    struct sealing s = {process, process->journal,
                        journal_next(process->journal, &at, RECORD_WAIT_SAMPLE),
                        process->rank->profile};
    /* An excerpt's totals are of other times than its sample, and `jobprof top` shows no waits. */
    if (s.head && header->end.how != ENDING_EXCERPT && (!input->is_live || input->resolver))
        add_sample(&s);
}

static void finish_rank(struct sealed_rank *rank)
{
    /* Worlds that follow each other number their exchanges alike. */
    for (size_t i = 0; i < SAMPLE_TABLES && state_of(rank)->mpi_processes > 1; i++)
        table_clear(source_tables(rank->profile, &waits_source) + i);
    FOR_EACH_ROW (struct sampled_exchange, row, sampled_exchanges_table(rank->profile))
        if (row->site != NOT_KNOWN)
            row->site = sealed_site_row(rank, (uint32_t)row->site);
    activities_follow_split(rank->profile, &rank->row.split);
    if (wait_sample_table(rank->profile)->count)
        sampled_uses_fill(rank->profile, sampled_uses_table(rank->profile));
}

static const struct record_type records[] = {
    {RECORD_WAIT_SAMPLE, sizeof(struct journal_wait_sample)},
    {RECORD_EXCHANGES, sizeof(struct journal_exchanges)},
    {RECORD_CHANNELS, sizeof(struct journal_channels)},
    ACTIVITIES_RECORD_TYPE,
    {0},
};

const struct source_sealing waits_sealing = {
    .records = records,
    .add_process = add_process,
    .finish_rank = finish_rank,
};
