/* A loop is a strongly connected part of the graph. Without the edges into its head, what is still
 * so connected are the loops inside it. */
#include "sources/roofline/seal/loop_nest.h"

#include "util/alloc.h"

#include <stdlib.h>

enum {
    MOST_DEPTH = 12 /* an interpreter's tangle has no bottom */
};

struct vertex {
    int32_t order, lowest; /* as Tarjan's algorithm has them; `order` is 0 until it is visited */
    int32_t caller, next_edge;
    int32_t part; /* the vertex that stands for its strongly connected part */
    int32_t head; /* of that vertex: the best head for its part so far */
    bool is_stacked, is_head, is_orphan;
    bool is_cyclic, is_entered, is_gone_back_to;
};

/* One more vertex than stretches: all switches lead to the last, and it to the orphans. */
struct graph {
    struct stretch *stretches;
    int32_t count;
    struct vertex *vertices;
    int32_t *loops, *stack;
    int32_t stack_size, visited;
};

static int32_t edge_count(const struct graph *g, int32_t from)
{
    return from == g->count ? g->count : 2;
}

static int32_t edge_end(const struct graph *g, int32_t from, int32_t edge)
{
    if (from == g->count)
        return g->vertices[edge].is_orphan ? edge : NO_STRETCH;
    return g->stretches[from].is_switch && edge == 0 ? g->count : g->stretches[from].next[edge];
}

static bool is_followed(const struct graph *g, int32_t from, int32_t to)
{
    return to != NO_STRETCH && g->loops[to] == g->loops[from] && !g->vertices[to].is_head;
}

static void visit(struct graph *g, int32_t at, int32_t caller)
{
    struct vertex *v = &g->vertices[at];
    v->order = v->lowest = ++g->visited;
    v->caller = caller;
    v->is_stacked = true;
    g->stack[g->stack_size++] = at;
}

static void take_part(struct graph *g, int32_t root)
{
    for (int32_t at = NO_STRETCH; at != root;) {
        at = g->stack[--g->stack_size];
        g->vertices[at].is_stacked = false;
        g->vertices[at].part = root;
    }
}

static void find_parts_from(struct graph *g, int32_t at)
{
    visit(g, at, NO_STRETCH);
    while (at != NO_STRETCH) {
        struct vertex *v = &g->vertices[at];
        if (v->next_edge == edge_count(g, at)) {
            if (v->lowest == v->order)
                take_part(g, at);
            at = v->caller;
            if (at != NO_STRETCH && v->lowest < g->vertices[at].lowest)
                g->vertices[at].lowest = v->lowest;
            continue;
        }
        int32_t to = edge_end(g, at, v->next_edge++);
        if (!is_followed(g, at, to))
            continue;
        if (!g->vertices[to].order) {
            visit(g, to, at);
            at = to;
        } else if (g->vertices[to].is_stacked && g->vertices[to].order < v->lowest) {
            v->lowest = g->vertices[to].order;
        }
    }
}

static void examine_edges(struct graph *g)
{
    for (int32_t from = 0; from <= g->count; from++) {
        for (int32_t edge = 0; edge < edge_count(g, from); edge++) {
            int32_t to = edge_end(g, from, edge);
            if (to == NO_STRETCH)
                continue;
            struct vertex *end = &g->vertices[to];
            bool is_within = end->part == g->vertices[from].part;
            end->is_entered |= !is_within;
            end->is_gone_back_to |= is_within && to <= from;
            g->vertices[end->part].is_cyclic |= is_within && is_followed(g, from, to);
        }
    }
}

/* Windows may never have seen a loop entered. An outer loop's head runs less than an inner one's.
 */
static bool is_better_head(const struct graph *g, int32_t at, int32_t than)
{
    if (than == NO_STRETCH)
        return true;
    const struct vertex *a = &g->vertices[at], *b = &g->vertices[than];
    if (a->is_entered != b->is_entered)
        return a->is_entered;
    if (a->is_gone_back_to != b->is_gone_back_to)
        return a->is_gone_back_to;
    return g->stretches[at].runs < g->stretches[than].runs;
}

/* Returns whether there were any. */
static bool find_next_level(struct graph *g)
{
    for (struct vertex *v = g->vertices; v <= g->vertices + g->count; v++)
        *v = (struct vertex){.head = NO_STRETCH, .is_head = v->is_head, .is_orphan = v->is_orphan};
    for (int32_t at = 0; at <= g->count; at++)
        if (!g->vertices[at].order)
            find_parts_from(g, at);
    examine_edges(g);
    for (int32_t at = 0; at < g->count; at++) {
        struct vertex *part = &g->vertices[g->vertices[at].part];
        if (part->is_cyclic && is_better_head(g, at, part->head))
            part->head = at;
    }
    bool has_found = false;
    for (int32_t at = 0; at <= g->count; at++) {
        int32_t head = g->vertices[g->vertices[at].part].head;
        if (head != NO_STRETCH) {
            g->loops[at] = head;
            has_found = g->vertices[head].is_head = true;
        }
    }
    return has_found;
}

void loop_nest_find(struct stretch *stretches, size_t count)
{
    struct graph g = {stretches, (int32_t)count, xcalloc(count + 1, sizeof *g.vertices),
                      xcalloc(count + 1, sizeof *g.loops), xcalloc(count + 1, sizeof *g.stack)};
    for (size_t i = 0; i <= count; i++) {
        g.loops[i] = NO_STRETCH;
        g.vertices[i].is_orphan = i > 0; /* the first is where the function begins */
    }
    for (size_t i = 0; i < count; i++)
        for (int edge = 0; edge < 2; edge++)
            if (stretches[i].next[edge] != NO_STRETCH)
                g.vertices[stretches[i].next[edge]].is_orphan = false;
    for (int depth = 0; depth < MOST_DEPTH && find_next_level(&g); depth++)
        continue;
    for (size_t i = 0; i < count; i++)
        stretches[i].loop = g.loops[i];
    free(g.stack);
    free(g.loops);
    free(g.vertices);
}
