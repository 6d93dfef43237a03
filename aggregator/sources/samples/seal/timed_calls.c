#include "sources/samples/seal/timed_calls.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct schema call_schema = {.row_size = sizeof(struct timed_call)};

/* For an MPI node, of its sites; for a site, or a node's calls that have none, of its paths. */
struct tally {
    int64_t calls, bytes_sent;
    double time_s;
    bool is_open;
    size_t abandoned; /* one plus the row of a site that a longjmp left open, or 0 */
    double exact_s, paths_s;
};

struct reading {
    const struct sealed_process *process;
    const struct journal_copy *journal;
    struct timed_calls calls;
    uint32_t *numbers; /* for each JOURNAL_ALIGN bytes: the row of `tallies` plus one, or 0 */
    struct table tallies;
};

/* It lasts until the next call. */
static struct tally *tally_of(struct reading *r, uint32_t offset)
{
    uint32_t *number = &r->numbers[offset / JOURNAL_ALIGN];
    if (!*number) {
        table_grow(&r->tallies, 1);
        *number = (uint32_t)r->tallies.count;
    }
    return table_row(&r->tallies, *number - 1);
}

static const struct journal_node *node_at(const struct reading *r, uint32_t offset)
{
    return journal_record_at(r->journal, offset, RECORD_NODE);
}

static bool is_of_mpi(const struct journal_node *node)
{
    return node && (node->kind == NODE_MPI || node->kind == NODE_MPI_INIT ||
                    node->kind == NODE_MPI_FINALIZE);
}

static double seconds_of(const struct reading *r, int64_t ticks)
{
    return sealed_seconds(r->process, (double)ticks + (ticks < 0 ? r->process->end : 0));
}

static int64_t bytes_sent_of(const struct journal_node *node)
{
    return node->kind == NODE_MPI ? count_of(((const struct journal_traffic *)(node + 1))->sent)
                                  : 0;
}

static uint32_t tally_offset(const struct reading *r, const struct timed_call *call)
{
    return call->site ? (uint32_t)((const char *)call->site - (const char *)r->journal->header)
                      : call->node;
}

static void read_sites(struct reading *r)
{
    const struct journal_call_site *site;
    for (uint32_t at = 0; (site = journal_next(r->journal, &at, RECORD_CALL_SITE));) {
        const struct journal_node *node = node_at(r, site->node);
        if (!is_of_mpi(node) || (!site->calls && !site->ticks))
            continue;
        struct timed_call call = {PATH_OF_MPI,
                                  CLAIM_WHOLE,
                                  journal_node_name(node),
                                  site->node,
                                  site,
                                  .is_open = site->ticks < 0,
                                  .calls = count_of(site->calls),
                                  .bytes_sent = count_of(site->sent),
                                  .time_s = seconds_of(r, site->ticks)};
        struct tally *sum = tally_of(r, site->node);
        if (call.is_open && node->ticks >= 0) {
            sum->abandoned = r->calls.mpi_sites.count + 1;
            call.is_open = false;
            call.time_s = 0;
        }
        /* The node's figure is without sends that were cancelled. */
        int64_t unclaimed = bytes_sent_of(node) - sum->bytes_sent;
        call.bytes_sent = call.bytes_sent < unclaimed ? call.bytes_sent : unclaimed;
        sum->calls = add_counts(sum->calls, call.calls);
        sum->bytes_sent = add_counts(sum->bytes_sent, call.bytes_sent);
        sum->time_s += call.time_s;
        sum->is_open |= call.is_open;
        table_append(&r->calls.mpi_sites, &call);
    }
}

/* What a node has beyond its sites becomes one more. With no such calls, the difference is one of
 * clocks or of estimates, and its sites share it. */
static void complete_node(struct reading *r, const struct journal_node *node, uint32_t offset)
{
    struct tally *sites = tally_of(r, offset);
    double time_s = seconds_of(r, node->ticks);
    int64_t calls = count_of(node->calls) - sites->calls;
    if (sites->abandoned && time_s > sites->time_s) {
        struct timed_call *site = table_row(&r->calls.mpi_sites, sites->abandoned - 1);
        site->time_s = time_s - sites->time_s;
        sites->time_s = time_s;
    }
    sites->exact_s = time_s;
    if (calls <= 0 && (sites->time_s > 0 || time_s == 0))
        return;
    sites->exact_s = fmin(sites->time_s, time_s);
    table_append(&r->calls.mpi_sites,
                 &(struct timed_call){PATH_OF_MPI, CLAIM_WHOLE, journal_node_name(node), offset,
                                      .is_open = node->ticks < 0 && !sites->is_open,
                                      .calls = calls > 0 ? calls : 0,
                                      .bytes_sent = bytes_sent_of(node) - sites->bytes_sent,
                                      .time_s = time_s - sites->exact_s});
}

static void scale_sites(struct reading *r)
{
    const struct journal_node *node;
    for (uint32_t at = 0; (node = journal_next(r->journal, &at, RECORD_NODE));)
        if (is_of_mpi(node))
            complete_node(r, node, at);
    FOR_EACH_ROW (struct timed_call, call, &r->calls.mpi_sites) {
        const struct tally *sites = tally_of(r, call->node);
        if (call->site && sites->time_s > 0)
            call->time_s *= sites->exact_s / sites->time_s;
        if (r->journal->header->gaps[GAP_MPI_UNKNOWN])
            call->bytes_sent = NOT_KNOWN;
    }
    FOR_EACH_ROW (struct tally, tally, &r->tallies)
        tally->exact_s = 0;
    FOR_EACH_ROW (const struct timed_call, call, &r->calls.mpi_sites)
        tally_of(r, tally_offset(r, call))->exact_s = call->time_s;
}

/* Returns NULL if the node lies in a call. */
static const struct journal_node *root_outside_calls(const struct reading *r, uint32_t offset)
{
    const struct journal_node *node = node_at(r, offset);
    while (node && (node->kind == NODE_REGION || node->kind == NODE_DETACHED))
        node = node_at(r, node->parent);
    return node && node->kind == NODE_ROOT ? node : NULL;
}

bool call_is_sleep(const char *name)
{
    return strstr(name, "sleep") || strcmp(name, "pause") == 0;
}

static enum call_claim claim_of(const struct reading *r, const struct journal_call_path *path,
                                const struct journal_node *root)
{
    const struct journal_thread *thread =
        journal_record_at(r->journal, root->parent, RECORD_THREAD);
    const struct journal_header *header = r->journal->header;
    bool is_main = !thread || thread->tid == header->pid || header->processes;
    if (path->kind == PATH_OF_FILE)
        return CLAIM_WHOLE;
    if (call_is_sleep(path->name))
        return is_main ? CLAIM_WHOLE : CLAIM_OF_OTHER_SLEEP;
    bool is_join = strncmp(path->name, "wait", strlen("wait")) == 0 || strstr(path->name, "join");
    if (!is_main)
        return CLAIM_OF_OTHER_WAIT;
    return is_join                      ? CLAIM_OF_JOIN
           : strstr(path->name, "read") ? CLAIM_OF_MAIN_READ
                                        : CLAIM_OF_MAIN_WAIT;
}

static void read_path(struct reading *r, const struct journal_call_path *path)
{
    struct timed_call call = {path->kind,
                              CLAIM_WHOLE,
                              path->name,
                              path->node,
                              .frame = path->frame,
                              .is_cut = path->is_cut,
                              .is_open = path->ticks < 0,
                              .calls = NOT_KNOWN,
                              .bytes_sent = NOT_KNOWN,
                              .time_s = seconds_of(r, path->ticks)};
    if (path->kind == PATH_OF_MPI) {
        call.site = journal_record_at(r->journal, path->site, RECORD_CALL_SITE);
        call.node = call.site ? call.site->node : call.node;
        if (!is_of_mpi(node_at(r, call.node)))
            return;
        call.name = journal_node_name(node_at(r, call.node));
        tally_of(r, tally_offset(r, &call))->paths_s += call.time_s;
    } else {
        const struct journal_node *root = root_outside_calls(r, path->node);
        if (!root)
            return;
        call.claim = claim_of(r, path, root);
    }
    if (call.time_s > 0)
        table_append(&r->calls.paths, &call);
}

static void scale_paths(struct reading *r)
{
    FOR_EACH_ROW (struct timed_call, call, &r->calls.paths) {
        const struct tally *site =
            call->kind == PATH_OF_MPI ? tally_of(r, tally_offset(r, call)) : NULL;
        call->time_s *= site ? site->exact_s / site->paths_s : 1;
    }
    FOR_EACH_ROW (const struct timed_call, site, &r->calls.mpi_sites)
        if (site->time_s > 0 && !(tally_of(r, tally_offset(r, site))->paths_s > 0))
            table_append(&r->calls.paths, site);
}

static int compare_paths(const void *first, const void *second)
{
    const struct timed_call *a = first, *b = second;
    int order = COMPARE(a->frame, b->frame);
    order = order ? order : COMPARE(a->claim, b->claim);
    order = order ? order : COMPARE(a->kind, b->kind);
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : COMPARE(a->is_cut, b->is_cut);
    order = order ? order : COMPARE((uintptr_t)a->site, (uintptr_t)b->site);
    /* A frame says which region it is in. */
    return order || a->frame ? order : COMPARE(a->node, b->node);
}

static bool fold_path(void *kept, const void *next)
{
    struct timed_call *sum = kept;
    const struct timed_call *more = next;
    if (compare_paths(sum, more) != 0)
        return false;
    sum->time_s += more->time_s;
    sum->is_open |= more->is_open;
    return true;
}

struct timed_calls timed_calls_read(const struct sealed_process *process)
{
    static const struct schema tally_schema = {.row_size = sizeof(struct tally)};
    struct reading r = {process,
                        process->journal,
                        {{&call_schema}, {&call_schema}},
                        xcalloc(process->journal->size / JOURNAL_ALIGN + 1, sizeof *r.numbers),
                        {&tally_schema}};
    read_sites(&r);
    scale_sites(&r);
    const struct journal_call_path *path;
    for (uint32_t at = 0; (path = journal_next(r.journal, &at, RECORD_CALL_PATH));)
        read_path(&r, path);
    scale_paths(&r);
    table_fold(&r.calls.paths, compare_paths, fold_path);
    table_clear(&r.tallies);
    free(r.numbers);
    return r.calls;
}

void timed_calls_destroy(struct timed_calls *calls)
{
    table_clear(&calls->mpi_sites);
    table_clear(&calls->paths);
}

void claims_add(double asked_s[CLAIM_COUNT], const struct timed_calls *calls)
{
    FOR_EACH_ROW (const struct timed_call, call, &calls->paths)
        asked_s[call->claim] += call->kind == PATH_OF_BLOCKING ? call->time_s : 0;
}

void claims_settle(const double asked_s[CLAIM_COUNT], const struct rank_row *rank,
                   double parts[CLAIM_COUNT])
{
    double blocked_s = rank->split.s[SPLIT_BLOCKED], left_s = blocked_s - asked_s[CLAIM_WHOLE];
    parts[CLAIM_WHOLE] = 1;
    for (int claim = CLAIM_WHOLE + 1; claim < CLAIM_COUNT; claim++) {
        if (isnan(blocked_s))
            parts[claim] = claim <= CLAIM_OF_MAIN_READ;
        else
            parts[claim] = left_s > 0 ? fmin(left_s / fmax(asked_s[claim], 1e-9), 1) : 0;
        left_s -= asked_s[claim];
    }
}
