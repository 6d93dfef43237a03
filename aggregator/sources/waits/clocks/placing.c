#include "sources/waits/clocks/placing.h"

#include "sources/waits/clocks/curve.h"
#include "sources/waits/clocks/kept.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

/* The least that a message takes, on the fastest of networks. */
#define LEAST_LATENCY_NS 500.0
#define LEAST_NS_A_BYTE 0.1
/* A receive that took longer than these allow has waited. */
#define MOST_RECEIVING_NS 2e4
#define MOST_NS_A_BYTE 4.0
#define STEADY_NS 5e3
#define LEAST_TOLERANCE_NS 2e3

enum {
    MOST_PROMPT_BYTES = 8192, /* a larger message's time of arrival says little of its sending */
    LEVELS = 12,              /* of evidence, each twice the last */
    /* What a hint adds to the evidence for a clock. A link without any counts as 1. */
    WEAK_EVIDENCE = 16,
    SURE_EVIDENCE = 64,
};

/* A series of messages, from the side of either of its clocks. */
struct link {
    size_t other;
    const struct call_series *series;
    bool is_incoming;
    double scatter_ns;
    int64_t evidence;
};

struct attendance {
    int64_t key;
    size_t clock, meeting;
    const struct kept_call *call;
};

/* On the common clock, among the members that have been placed. */
struct meeting {
    size_t first, end;  /* of the attendances */
    double shortest_ns; /* of all members' calls */
    bool is_open;
    int64_t last_entry_ns, first_exit_ns;
    double last_entrants_call_ns;
    size_t last_entrant;
};

struct node {
    struct table links, attendances; /* the second has rows of the placing's */
    int64_t evidence;
    bool is_placed;
};

struct placing {
    const struct bounded_clock *bounded;
    struct placed_clock *placed;
    struct node *nodes;
    size_t count;
    struct table attendances, meetings;
    struct table queues[LEVELS]; /* of clocks, which may have moved on to a higher one */
    size_t taken[LEVELS];
    int64_t root; /* the first clock, if it has MPI_Init; or NOT_KNOWN */
};

/* The limits of one clock. The origins keep them exact as doubles. */
struct gathering {
    struct curve_problem problem;
    bool has_origins;
    int64_t time_origin, correction_origin;
    int64_t parent, parents_evidence;
};

const struct schema placed_clock_schema = {.row_size = sizeof(struct placed_clock)};
static const struct schema link_schema = {.row_size = sizeof(struct link)},
                           attendance_schema = {.row_size = sizeof(struct attendance)},
                           meeting_schema = {.row_size = sizeof(struct meeting)},
                           index_schema = {.row_size = sizeof(size_t)};

static int compare_id(const void *id, const void *clock)
{
    return COMPARE(*(const uint64_t *)id, ((const struct bounded_clock *)clock)->id);
}

static int compare_attendances(const void *first, const void *second)
{
    const struct attendance *a = first, *b = second;
    return a->key != b->key       ? COMPARE(a->key, b->key)
           : a->clock != b->clock ? COMPARE(a->clock, b->clock)
                                  : COMPARE(a->call->left_ns, b->call->left_ns);
}

static double length_of(const struct kept_call *call)
{
    return (double)(call->left_ns - call->entered_ns);
}

static enum hint_grade grade_of(const struct kept_call *receive)
{
    if (length_of(receive) < MOST_RECEIVING_NS + MOST_NS_A_BYTE * receive->bytes)
        return NO_HINT;
    return receive->is_alone && receive->bytes <= MOST_PROMPT_BYTES ? SURE_HINT : WEAK_HINT;
}

/* Messages that were waited for all took about as long, whatever the clocks say. Others vary as the
 * ranks' work does. Returns the median distance of one's time from the line through its
 * neighbours'. */
static double scatter_of(const struct call_series *series)
{
    int64_t *distances = xcalloc(series->calls.count + 1, sizeof *distances);
    size_t count = 0;
    const struct kept_call *before = NULL, *middle = NULL;
    FOR_EACH_ROW (const struct kept_call, after, &series->calls) {
        if (grade_of(after) == NO_HINT)
            continue;
        if (before) {
            double share = (double)(middle->left_ns - before->left_ns) /
                           (double)(after->left_ns - before->left_ns);
            distances[count++] = whole_span_ns(fabs((double)(middle->key - before->key) -
                                                    share * (double)(after->key - before->key)));
        }
        before = middle;
        middle = after;
    }
    qsort(distances, count, sizeof *distances, compare_integers);
    size_t median = count / 2;
    double scatter_ns = count ? (double)distances[median] : INFINITY;
    free(distances);
    return scatter_ns;
}

static struct link link_of(const struct call_series *series)
{
    struct link link = {.series = series, .scatter_ns = scatter_of(series), .evidence = 1};
    double weak = 0;
    FOR_EACH_ROW (const struct kept_call, call, &series->calls) {
        link.evidence += grade_of(call) == SURE_HINT ? SURE_EVIDENCE : 0;
        weak += grade_of(call) == WEAK_HINT ? WEAK_EVIDENCE : 0;
    }
    link.evidence += (int64_t)(weak * STEADY_NS / (STEADY_NS + link.scatter_ns));
    return link;
}

static void find_links(struct placing *p, size_t to)
{
    FOR_EACH_ROW (const struct call_series, series, &p->bounded[to].series[SERIES_OF_MESSAGES]) {
        const struct bounded_clock *sender =
            bsearch(&series->source, p->bounded, p->count, sizeof *sender, compare_id);
        size_t from = (size_t)(sender - p->bounded);
        struct link link = link_of(series);
        link.other = to;
        table_append(&p->nodes[from].links, &link);
        link.other = from;
        link.is_incoming = true;
        table_append(&p->nodes[to].links, &link);
    }
    FOR_EACH_ROW (const struct call_series, series, &p->bounded[to].series[SERIES_OF_MEETINGS])
        FOR_EACH_ROW (const struct kept_call, call, &series->calls)
            if (call->entered_ns <= call->left_ns) /* or it did not synchronise */
                table_append(&p->attendances, &(struct attendance){call->key, to, .call = call});
}

static void find_meetings(struct placing *p)
{
    table_sort(&p->attendances, compare_attendances);
    struct attendance *all = p->attendances.rows;
    for (size_t first = 0, end = 0; first < p->attendances.count; first = end) {
        double shortest_ns = INFINITY;
        for (; end < p->attendances.count && all[end].key == all[first].key; end++) {
            shortest_ns = fmin(shortest_ns, length_of(all[end].call));
            all[end].meeting = p->meetings.count;
            table_append(&p->nodes[all[end].clock].attendances, &end);
        }
        table_append(&p->meetings, &(struct meeting){first, end, shortest_ns});
    }
}

/* Returns the limit that the own clock's `own_ns` and the common clock's `common_ns` make. */
static struct clock_limit limit_at(struct gathering *g, int64_t own_ns, int64_t common_ns)
{
    if (!g->has_origins) {
        g->has_origins = true;
        g->time_origin = own_ns;
        g->correction_origin = common_ns - own_ns;
    }
    return (struct clock_limit){(double)(own_ns - g->time_origin),
                                (double)(common_ns - own_ns - g->correction_origin)};
}

static void note_neighbour(struct gathering *g, const struct placing *p, size_t other,
                           int64_t evidence)
{
    g->problem.tolerance =
        fmax(g->problem.tolerance, LEAST_TOLERANCE_NS + p->placed[other].doubt_to_root_ns);
    if (evidence > g->parents_evidence) {
        g->parents_evidence = evidence;
        g->parent = (int64_t)other;
    }
}

/* Of links whose calls may have waited for something else, only the steadiest give hints. */
static void gather_messages(struct gathering *g, const struct placing *p, const struct link *link,
                            double least_scatter_ns)
{
    const struct clock_map *other = &p->placed[link->other].map;
    bool is_steady = link->scatter_ns <= STEADY_NS + 4 * least_scatter_ns;
    note_neighbour(g, p, link->other, link->evidence);
    FOR_EACH_ROW (const struct kept_call, call, &link->series->calls) {
        int64_t sent_ns = call->left_ns - call->key;
        struct clock_limit limit = link->is_incoming
                                       ? limit_at(g, call->left_ns, clock_map_ns(other, sent_ns))
                                       : limit_at(g, sent_ns, clock_map_ns(other, call->left_ns));
        limit.side = link->is_incoming ? 1 : -1;
        limit.grade = grade_of(call) == WEAK_HINT && !is_steady ? NO_HINT : grade_of(call);
        limit.slack = limit.transfer = LEAST_LATENCY_NS + LEAST_NS_A_BYTE * call->bytes;
        limit.waited = length_of(call);
        table_append(&g->problem.limits, &limit);
    }
}

/* Members leave together, so each limit is loose by the length of the call whose entry gives it. */
static void gather_meeting(struct gathering *g, const struct placing *p,
                           const struct attendance *own)
{
    const struct meeting *meeting = table_row(&p->meetings, own->meeting);
    const struct kept_call *call = own->call;
    if (!meeting->is_open)
        return;
    note_neighbour(g, p, meeting->last_entrant, SURE_EVIDENCE);
    struct clock_limit lower = limit_at(g, call->left_ns, meeting->last_entry_ns);
    struct clock_limit upper = limit_at(g, call->entered_ns, meeting->first_exit_ns);
    table_append(&g->problem.limits,
                 &(struct clock_limit){lower.time, lower.correction, meeting->last_entrants_call_ns,
                                       INFINITY, meeting->shortest_ns, 1, SURE_HINT});
    table_append(&g->problem.limits,
                 &(struct clock_limit){upper.time, upper.correction, length_of(call), INFINITY,
                                       meeting->shortest_ns, -1, SURE_HINT});
}

static void gather_init(struct gathering *g, const struct placing *p, size_t clock)
{
    const struct bounded_clock *own = &p->bounded[clock];
    if (p->root == NOT_KNOWN || own->init_left_ns == NOT_KNOWN || p->root == (int64_t)clock)
        return;
    const struct bounded_clock *root = &p->bounded[p->root];
    struct curve_problem *problem = &g->problem;
    struct clock_limit exits = limit_at(g, own->init_left_ns, root->init_left_ns);
    problem->has_init = true;
    problem->init_time = exits.time;
    problem->init_correction = exits.correction;
    problem->init_least =
        exits.correction - fmax((double)(root->init_left_ns - root->init_entered_ns), 0);
    problem->init_most =
        exits.correction + fmax((double)(own->init_left_ns - own->init_entered_ns), 0);
    note_neighbour(g, p, (size_t)p->root, 0);
    if (g->parent == NOT_KNOWN)
        g->parent = p->root;
}

static void add_knot(struct table *knots, struct clock_knot knot)
{
    struct clock_knot *last = knots->count ? table_row(knots, knots->count - 1) : NULL;
    if (last && knot.own_ns <= last->own_ns)
        return;
    if (last) {
        knot.common_ns = knot.common_ns > last->common_ns ? knot.common_ns : last->common_ns;
        last->rate =
            (double)(knot.common_ns - last->common_ns) / (double)(knot.own_ns - last->own_ns);
    }
    table_append(knots, &knot);
}

/* Where the curve falls, as after a step, the map stands still until the curve has caught up. */
static void make_map(const struct gathering *g, const struct curve *curve, struct clock_map *map)
{
    map->rate_before = 1 + curve->slope_before;
    struct clock_knot previous = {0};
    int64_t highest_ns = 0;
    FOR_EACH_ROW (const struct curve_point, point, &curve->points) {
        int64_t own_ns = sound_clock_ns(g->time_origin + whole_span_ns(point->time));
        int64_t common_ns = sound_clock_ns(sound_clock_ns(own_ns + g->correction_origin) +
                                           whole_span_ns(round(point->correction)));
        if (previous.common_ns < highest_ns && common_ns > highest_ns) {
            double share = (double)(highest_ns - previous.common_ns) /
                           (double)(common_ns - previous.common_ns);
            int64_t lasted_ns = whole_span_ns(share * (double)(own_ns - previous.own_ns));
            add_knot(&map->knots, (struct clock_knot){previous.own_ns + lasted_ns, highest_ns, 1});
        }
        previous = (struct clock_knot){own_ns, common_ns, 1 + curve->slope_after};
        add_knot(&map->knots, previous);
        highest_ns = common_ns > highest_ns ? common_ns : highest_ns;
    }
}

static void fit_clock(struct placing *p, size_t clock)
{
    struct gathering g = {.problem.limits.schema = &clock_limit_schema, .parent = NOT_KNOWN};
    double least_scatter_ns = INFINITY;
    FOR_EACH_ROW (const struct link, link, &p->nodes[clock].links)
        if (p->nodes[link->other].is_placed)
            least_scatter_ns = fmin(least_scatter_ns, link->scatter_ns);
    FOR_EACH_ROW (const struct link, link, &p->nodes[clock].links)
        if (p->nodes[link->other].is_placed)
            gather_messages(&g, p, link, least_scatter_ns);
    FOR_EACH_ROW (const size_t, row, &p->nodes[clock].attendances)
        gather_meeting(&g, p, table_row(&p->attendances, *row));
    gather_init(&g, p, clock);
    if (g.parent == NOT_KNOWN)
        return;
    g.problem.identity = -(double)g.correction_origin;
    struct curve curve = curve_fit(&g.problem);
    struct placed_clock *own = &p->placed[clock], *parent = &p->placed[g.parent];
    own->group = parent->group;
    own->parent = g.parent;
    own->doubt_ns = curve.doubt;
    own->doubt_to_root_ns = hypot(parent->doubt_to_root_ns, curve.doubt);
    make_map(&g, &curve, &own->map);
    table_clear(&curve.points);
    table_clear(&g.problem.limits);
}

static int level_of(int64_t evidence)
{
    int level = -1;
    for (; evidence && level < LEVELS - 1; evidence /= 2)
        level++;
    return level;
}

static void add_evidence(struct placing *p, size_t clock, int64_t evidence)
{
    struct node *node = &p->nodes[clock];
    int before = level_of(node->evidence), after = level_of(node->evidence += evidence);
    if (after > before && !node->is_placed)
        table_append(&p->queues[after], &clock);
}

static void join_meeting(struct placing *p, const struct attendance *own)
{
    struct meeting *meeting = table_row(&p->meetings, own->meeting);
    const struct clock_map *map = &p->placed[own->clock].map;
    int64_t entered_ns = clock_map_ns(map, own->call->entered_ns);
    int64_t left_ns = clock_map_ns(map, own->call->left_ns);
    if (!meeting->is_open || entered_ns > meeting->last_entry_ns) {
        meeting->last_entry_ns = entered_ns;
        meeting->last_entrants_call_ns = (double)(left_ns - entered_ns);
        meeting->last_entrant = own->clock;
    }
    if (!meeting->is_open || left_ns < meeting->first_exit_ns)
        meeting->first_exit_ns = left_ns;
    const struct attendance *all = p->attendances.rows;
    for (size_t i = meeting->first; !meeting->is_open && i < meeting->end; i++)
        add_evidence(p, all[i].clock, SURE_EVIDENCE);
    meeting->is_open = true;
}

static void place(struct placing *p, size_t clock)
{
    fit_clock(p, clock);
    p->nodes[clock].is_placed = true;
    FOR_EACH_ROW (const struct link, link, &p->nodes[clock].links)
        add_evidence(p, link->other, link->evidence);
    FOR_EACH_ROW (const size_t, row, &p->nodes[clock].attendances)
        join_meeting(p, table_row(&p->attendances, *row));
}

/* Of equals, the one that has waited longest, which keeps the chains short. */
static bool take_best_linked(struct placing *p, size_t *clock)
{
    for (int level = LEVELS - 1; level >= 0; level--) {
        while (p->taken[level] < p->queues[level].count) {
            *clock = *(size_t *)table_row(&p->queues[level], p->taken[level]++);
            if (!p->nodes[*clock].is_placed)
                return true;
        }
    }
    return false;
}

static void place_all_from(struct placing *p, size_t clock)
{
    if (p->nodes[clock].is_placed)
        return;
    do
        place(p, clock);
    while (take_best_linked(p, &clock));
}

/* The one that left MPI_Init at the median time, so that clocks which agree stay as they are. */
static int64_t typical_clock(const struct placing *p)
{
    int64_t *exits = xcalloc(p->count + 1, sizeof *exits), typical = NOT_KNOWN;
    size_t count = 0;
    for (size_t i = 0; i < p->count; i++)
        if (p->bounded[i].init_left_ns != NOT_KNOWN)
            exits[count++] = p->bounded[i].init_left_ns;
    qsort(exits, count, sizeof *exits, compare_integers);
    for (size_t i = 0; count && typical == NOT_KNOWN; i++)
        if (p->bounded[i].init_left_ns == exits[(count - 1) / 2])
            typical = (int64_t)i;
    free(exits);
    return typical;
}

void clocks_place(const struct table *bounded, struct table *placed)
{
    struct placing p = {.bounded = bounded->rows,
                        .nodes = xcalloc(bounded->count + 1, sizeof *p.nodes),
                        .count = bounded->count,
                        .attendances.schema = &attendance_schema,
                        .meetings.schema = &meeting_schema};
    for (int level = 0; level < LEVELS; level++)
        p.queues[level].schema = &index_schema;
    for (size_t i = 0; i < p.count; i++) {
        p.nodes[i] = (struct node){{&link_schema}, {&index_schema}};
        table_append(placed, &(struct placed_clock){p.bounded[i].id, (int64_t)i, NOT_KNOWN,
                                                    .map.knots.schema = &clock_knot_schema});
    }
    p.placed = placed->rows;
    for (size_t i = 0; i < p.count; i++)
        find_links(&p, i);
    find_meetings(&p);

    if ((p.root = typical_clock(&p)) != NOT_KNOWN)
        place_all_from(&p, (size_t)p.root);
    for (size_t i = 0; i < p.count; i++)
        if (p.bounded[i].init_left_ns != NOT_KNOWN)
            place_all_from(&p, i);
    for (size_t i = 0; i < p.count; i++)
        place_all_from(&p, i);

    for (size_t i = 0; i < p.count; i++) {
        table_clear(&p.nodes[i].links);
        table_clear(&p.nodes[i].attendances);
    }
    for (int level = 0; level < LEVELS; level++)
        table_clear(&p.queues[level]);
    table_clear(&p.attendances);
    table_clear(&p.meetings);
    free(p.nodes);
}
