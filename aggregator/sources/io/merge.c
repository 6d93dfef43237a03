/* A step's figures from its ranks', in a merge and again for --ranks and --region. */
#include "model/merging.h"
#include "model/spread.h"
#include "sources/io/sums.h"
#include "util/alloc.h"

#include <stdlib.h>

enum {
    MOST_UNFOLDED_REGIONS = 4096
};

struct io_merger {
    struct profile *step;
    struct io_sums *sums;
};

static void *create(struct profile *step)
{
    struct io_merger *merger = xcalloc(1, sizeof *merger);
    *merger = (struct io_merger){step, io_sums_create(step)};
    return merger;
}

static void destroy(void *state)
{
    io_sums_destroy(((struct io_merger *)state)->sums);
    free(state);
}

/* Appends a row for each region of one rank. A region's places lie together. */
static void add_regions(struct table *regions, const struct table *places)
{
    size_t first = regions->count;
    struct region_io_row *region = NULL;
    FOR_EACH_ROW (const struct rank_io_row, place, places) {
        if (!region || region->node != place->node)
            region = table_append(regions, &(struct region_io_row){place->node, 1});
        io_figures_add(&region->io, &place->io);
    }
    for (size_t i = first; i < regions->count; i++) {
        region = table_row(regions, i);
        spread_add_ns(&region->time, io_time_ns(&region->io), row_rank(places->rows), true);
    }
}

static void add(void *state, struct profile *more)
{
    const struct io_merger *merger = state;
    const struct table *places = io_table(more, RANK_IO_TABLE);
    if (profile_is_step(more)) {
        io_sums_add_part(merger->sums, io_table(more, FILES_TABLE));
        return;
    }
    io_sums_add_rank(merger->sums, row_rank(more->ranks.rows), io_table(more, FILES_TABLE), places);
    /* The merge then renumbers and folds these, as it does any table that points into the tree. */
    add_regions(io_table(more, REGION_IO_TABLE), places);
}

static void finish(void *state)
{
    const struct io_merger *merger = state;
    int64_t measured_ranks = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &merger->step->ranks)
        measured_ranks += rank->instrumented != 0;
    io_sums_finish(merger->sums, measured_ranks);
    struct table *regions = io_table(merger->step, REGION_IO_TABLE);
    region_io_fold(regions);
    FOR_EACH_ROW (struct region_io_row, region, regions)
        spread_finish(&region->time, region->ranks, measured_ranks);
}

static void repoint(void *state, const struct profile *from, struct profile *rows)
{
    (void)state;
    (void)from;
    (void)rows;
}

struct selecting {
    const struct narrowing *narrowing;
    struct io_merger *merger;
    struct table places; /* of the rank being read */
    size_t folded_regions;
};

static void add_selected_rank(struct selecting *s)
{
    struct table *regions = io_table(s->narrowing->step, REGION_IO_TABLE);
    if (!s->places.count)
        return;
    io_sums_add_rank(s->merger->sums, row_rank(s->places.rows), &(struct table){0}, &s->places);
    add_regions(regions, &s->places);
    table_clear(&s->places);
    if (regions->count > 2 * s->folded_regions + MOST_UNFOLDED_REGIONS) {
        region_io_fold(regions);
        s->folded_regions = regions->count;
    }
}

static void select_place(const void *row, void *context)
{
    struct selecting *s = context;
    struct rank_io_row place = *(const struct rank_io_row *)row;
    if (s->places.count && row_rank(s->places.rows) != place.rank)
        add_selected_rank(s);
    if (narrowing_keeps(s->narrowing, &place.node))
        table_append(&s->places, &place);
}

/* Each rank's figures are kept for each region and file system, but not for each file. */
static int filter(const struct narrowing *n, struct error *error)
{
    struct selecting s = {n, create(n->step), {&rank_io_schema}};
    int result = step_scan_ranks(n->whole, io_table(n->whole, RANK_IO_TABLE), n->ranks,
                                 select_place, &s, error);
    add_selected_rank(&s);
    finish(s.merger);
    destroy(s.merger);
    for (enum io_table which = FILES_TABLE; which <= FILE_FAMILIES_TABLE; which++) {
        struct table *files = io_table(n->step, which);
        files->is_withheld = n->step->selection.lacks_sums && io_table(n->whole, which)->count;
        if (!files->is_withheld)
            table_copy(files, io_table(n->whole, which));
    }
    return result;
}

static const struct merger merger = {create, destroy, add, finish, repoint};

const struct source_merging io_merging = {&merger, .filter = filter};
