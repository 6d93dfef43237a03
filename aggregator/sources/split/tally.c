#include "sources/split/tally.h"

#include "journal/call_classes.h"
#include "openmp/records.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

static const struct schema thread_rows = {.row_size = sizeof(struct thread_tally)},
                           region_rows = {.row_size = sizeof(struct region_tally)};

/* What lies at a place in the journal: rows of the two tables, plus one, or 0. */
struct owner {
    uint32_t thread, region;
    bool is_in_call;
};

struct reader {
    struct tally *tally;
    const struct journal_copy *journal;
    struct owner *owners;
};

static struct thread_tally *thread_at(const struct reader *r, uint32_t offset)
{
    uint32_t row = offset < r->journal->size ? r->owners[offset / JOURNAL_ALIGN].thread : 0;
    return row ? table_row(&r->tally->threads, row - 1) : NULL;
}

static struct region_tally *region_at(const struct reader *r, uint32_t offset)
{
    uint32_t row = r->owners[offset / JOURNAL_ALIGN].region;
    return row ? table_row(&r->tally->regions, row - 1) : NULL;
}

/* A clock is negative while it runs. */
static double clock_s(const struct sealed_process *p, int64_t ticks)
{
    return sealed_seconds(p, (double)ticks + (ticks < 0 ? p->end : 0));
}

static void add_call(struct call_times *calls, const struct journal_node *node, double time_s)
{
    if (node->kind == NODE_GPU_WAIT)
        calls->gpu_wait += time_s;
    else if (node->kind == NODE_GPU_CALL)
        calls->gpu_work += time_s;
    else if (node->kind == NODE_MPI && call_meaning(journal_node_name(node)).family == FAMILY_FILE)
        calls->mpi_io += time_s;
    else
        calls->communication += time_s;
}

/* Such as PMIx_Fence_nb, whose time ends in a callback. */
static bool is_off_the_path(const struct journal_node *node)
{
    return node->kind == NODE_DETACHED || (node->kind == NODE_PMIX && !node->entered);
}

static void add_node(const struct reader *r, const struct journal_node *node, uint32_t offset)
{
    struct owner above = r->owners[node->parent / JOURNAL_ALIGN];
    struct owner *own = &r->owners[offset / JOURNAL_ALIGN];
    *own = (struct owner){above.thread, 0, above.is_in_call};
    if (node->kind == NODE_ROOT || is_off_the_path(node))
        return;
    double time_s = clock_s(r->tally->process, node->ticks);
    struct thread_tally *thread = thread_at(r, offset);
    struct region_tally *parent = region_at(r, node->parent);
    if (above.is_in_call)
        return;
    if (parent)
        parent->own_s -= time_s;
    if (node->kind == NODE_REGION) {
        table_append(&r->tally->regions, &(struct region_tally){offset, thread, .own_s = time_s});
        own->region = (uint32_t)r->tally->regions.count;
        return;
    }
    own->is_in_call = true;
    add_call(&thread->calls, node, time_s);
    thread->mpi_s += node->kind == NODE_MPI ? time_s : 0;
    if (parent)
        add_call(&parent->calls, node, time_s);
}

static void add_records_of_time(const struct reader *r)
{
    const struct journal_thread_times *times;
    for (uint32_t at = 0; (times = journal_next(r->journal, &at, RECORD_THREAD_TIMES));) {
        thread_at(r, times->thread)->times = times;
        r->owners[at / JOURNAL_ALIGN] = r->owners[times->thread / JOURNAL_ALIGN];
    }
    const struct journal_times_bins *bins;
    for (uint32_t at = 0; (bins = journal_next(r->journal, &at, RECORD_TIMES_BINS));)
        if (!r->journal->header->processes) /* a sum has those of its first child */
            thread_at(r, bins->times)->bins = bins;
    const struct journal_region_times *in_region;
    for (uint32_t at = 0; (in_region = journal_next(r->journal, &at, RECORD_REGION_TIMES));)
        if (region_at(r, in_region->region))
            region_at(r, in_region->region)->times = in_region;
    const struct journal_team_member *member;
    for (uint32_t at = 0; (member = journal_next(r->journal, &at, RECORD_TEAM_MEMBER));)
        if (member->number == 0 && member->threads > 1 && region_at(r, member->region))
            region_at(r, member->region)->barrier_s +=
                fmax(clock_s(r->tally->process, member->region_ticks) -
                         clock_s(r->tally->process, member->busy_ticks),
                     0);
}

void tally_read(struct tally *tally, const struct sealed_process *process)
{
    const struct journal_copy *journal = process->journal;
    *tally = (struct tally){process, journal_next(journal, &(uint32_t){0}, RECORD_PROCESS_TIMES),
                            .threads = {&thread_rows}, .regions = {&region_rows}};
    struct reader r = {tally, journal, xcalloc(journal->size / JOURNAL_ALIGN, sizeof *r.owners)};
    for (uint32_t at = 0; journal_next(journal, &at, RECORD_THREAD);) {
        table_append(&tally->threads, &(struct thread_tally){at});
        r.owners[at / JOURNAL_ALIGN].thread = (uint32_t)tally->threads.count;
    }
    const struct journal_node *node;
    for (uint32_t at = 0; (node = journal_next(journal, &at, RECORD_NODE));)
        add_node(&r, node, at);
    add_records_of_time(&r);
    free(r.owners);
}

void tally_destroy(struct tally *tally)
{
    table_clear(&tally->threads);
    table_clear(&tally->regions);
}
