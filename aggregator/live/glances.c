#include "live/glances.h"

#include "util/files.h"

#include <signal.h>

#define MS INT64_C(1000000)
#define LEAST_INTERVAL_NS (50 * MS)
#define MOST_INTERVAL_NS (5000 * MS)
#define INTERVAL_FOR_EACH_NS (2 * MS) /* a glance at one process takes some 20 us */
#define LEAST_CHILD_NS (200 * MS)

enum {
    ROUNDS_IN_AGE = 100,
    ROUNDS_BETWEEN_THREADS = 16,
    MOST_VIEWS = 2048,
};

void glances_init(struct glances *g)
{
    *g = (struct glances){{&outside_schema}, .now_ns = clock_ns(CLOCK_MONOTONIC)};
    g->youngest_ns = g->due_ns = g->now_ns;
}

void glances_destroy(struct glances *g)
{
    table_clear(&g->views);
}

/* Slurm may stop the watcher with the job. It then oversleeps, and finds a SIGCONT pending. */
void glances_begin(struct glances *g)
{
    g->before_ns = g->now_ns;
    g->now_ns = clock_ns(CLOCK_MONOTONIC);
    g->count = g->own_stop_ns = 0;
    sigset_t resumed;
    sigemptyset(&resumed);
    sigaddset(&resumed, SIGCONT);
    if (sigtimedwait(&resumed, NULL, &(struct timespec){0}) == SIGCONT &&
        g->now_ns > g->due_ns + LEAST_INTERVAL_NS)
        g->own_stop_ns = (g->before_ns + g->due_ns) / 2;
}

static bool is_of(const struct outside_view *view, const struct journal_header *header)
{
    return view->pid == header->pid && view->start_ns == header->start_monotonic_ns;
}

static struct outside_view *find_view(struct glances *g, const struct journal_header *header,
                                      bool adds)
{
    struct outside_view *spare = NULL;
    FOR_EACH_ROW (struct outside_view, view, &g->views) {
        if (is_of(view, header))
            return view;
        spare = view->pid ? spare : view;
    }
    if (!adds || (!spare && g->views.count == MOST_VIEWS) || !outside_can_see(header))
        return NULL;
    spare = spare ? spare : table_grow(&g->views, 1);
    *spare = (struct outside_view){header->pid, header->start_monotonic_ns};
    return spare;
}

static bool is_stopped(int pid)
{
    char text[128];
    const char *end =
        read_small_file(text, sizeof text, "/proc/%d/stat", pid) ? strrchr(text, ')') : NULL;
    return end && strncmp(end, ") T", 3) == 0;
}

/* A change that lies between two glances is put half way. */
static void note_stops(const struct glances *g, struct outside_view *view, int64_t used_ns)
{
    int64_t middle_ns = (g->before_ns + g->now_ns) / 2;
    bool was_stopped = view->stop_count && view->stops[view->stop_count - 1].to_ns == g->before_ns;
    if (g->own_stop_ns && used_ns < (g->now_ns - g->before_ns) / 2 + LEAST_INTERVAL_NS) {
        outside_add_stop(view, was_stopped ? g->before_ns : g->own_stop_ns, g->now_ns - 1);
        return;
    }
    /* One that has had a CPU all along is not stopped, and its state is the dearer to read. */
    bool is_now = used_ns < (g->now_ns - g->before_ns) * 9 / 10 && is_stopped((int)view->pid);
    if (was_stopped || is_now)
        outside_add_stop(view, was_stopped ? g->before_ns : middle_ns,
                         is_now ? g->now_ns : middle_ns);
}

void glance_at(struct glances *g, const struct journal_header *header)
{
    int64_t start_ns = header->start_monotonic_ns;
    if (header->processes || header->pid <= 0 || start_ns < 0 || start_ns > g->now_ns)
        return;
    uint32_t ending = header->end.how;
    bool is_worth_it = header->identity.is_first || g->now_ns - start_ns > LEAST_CHILD_NS;
    struct outside_view *view = find_view(g, header, ending == ENDING_UNKNOWN && is_worth_it);
    if (view && (ending == ENDING_EXIT || ending == ENDING_QUICK_EXIT) && !view->stop_count &&
        !header->identity.is_first)
        *view = (struct outside_view){0}; /* it has told all itself */
    int64_t cpu_ns = view ? view->reading.first.cpu_ns : 0;
    if (!view || ending != ENDING_UNKNOWN || !process_read(header->pid, &view->reading))
        return;
    g->count++;
    if (header->identity.is_first && start_ns > g->youngest_ns)
        g->youngest_ns = start_ns;
    note_stops(g, view, cpu_ns ? view->reading.first.cpu_ns - cpu_ns : 0);
    int64_t age_ns = g->now_ns - start_ns;
    if (g->rounds % ROUNDS_BETWEEN_THREADS == ROUNDS_BETWEEN_THREADS / 2 &&
        view->reading.cpu_ns - view->reading.first.cpu_ns > age_ns / 10)
        process_read_others(header->pid, age_ns, &view->reading);
}

double glances_end(struct glances *g, const char *spool)
{
    if (g->count)
        outside_write(spool, &g->views);
    g->rounds++;
    int64_t interval_ns = (g->now_ns - g->youngest_ns) / ROUNDS_IN_AGE;
    int64_t least_ns = LEAST_INTERVAL_NS + (int64_t)g->count * INTERVAL_FOR_EACH_NS;
    interval_ns = interval_ns > least_ns ? interval_ns : least_ns;
    g->due_ns = g->now_ns + (interval_ns < MOST_INTERVAL_NS ? interval_ns : MOST_INTERVAL_NS);
    return (double)g->due_ns / 1e9;
}

void glances_note_tree(struct glances *g, int64_t pid, double cpu_s)
{
    FOR_EACH_ROW (struct outside_view, view, &g->views)
        if (view->pid == pid && cpu_s * 1e9 > (double)view->tree_cpu_ns)
            view->tree_cpu_ns = (int64_t)(cpu_s * 1e9);
}
