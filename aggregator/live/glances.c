#include "live/glances.h"

#include "journal/room.h"
#include "util/files.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>

#define MS INT64_C(1000000)
#define LEAST_INTERVAL_NS (50 * MS)
#define MOST_INTERVAL_NS (5000 * MS)
#define INTERVAL_FOR_EACH_NS MS
#define LEAST_CHILD_NS (200 * MS)

enum {
    ROUNDS_IN_AGE = 60,
    READS_IN_ROUND = 2, /* of /proc */
    MOST_TURNS = 8,
    MOST_VIEWS = 2048,
};

void glances_init(struct glances *g, const char *spool)
{
    *g = (struct glances){spool, {&outside_schema}, .now_ns = clock_ns(CLOCK_MONOTONIC)};
    g->youngest_ns = g->due_ns = g->now_ns;
}

void glances_destroy(struct glances *g)
{
    table_clear(&g->views);
}

/* Slurm may stop the watcher with the job. It then oversleeps, and finds a SIGCONT pending. */
void glances_begin(struct glances *g)
{
    g->earlier_ns = g->before_ns ? g->before_ns : g->now_ns;
    g->before_ns = g->now_ns;
    g->count_before = g->count;
    g->now_ns = clock_ns(CLOCK_MONOTONIC);
    g->count = g->own_stop_ns = 0;
    g->has_lost_one = false;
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

/* The journals come first. */
static bool has_room_for_another(const struct glances *g)
{
    return g->views.count < MOST_VIEWS &&
           spool_has_room_to_spare(g->spool, (g->views.count + 1) * sizeof(struct outside_view));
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
    if (!adds || (!spare && !has_room_for_another(g)) || !outside_can_see(header))
        return NULL;
    spare = spare ? spare : table_grow(&g->views, 1);
    *spare = (struct outside_view){header->pid, header->start_monotonic_ns};
    return spare;
}

/* The letter of /proc, or 0. A first thread that has left others running is a zombie there too. */
static char state_of(int pid)
{
    char text[512], state = 0, threads[3] = "";
    const char *end =
        read_small_file(text, sizeof text, "/proc/%d/stat", pid) ? strrchr(text, ')') : NULL;
    if (end)
        sscanf(end, ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %2s",
               &state, threads);
    return state == 'Z' && strcmp(threads, "1") != 0 ? 'S' : state;
}

static void note_gone(struct glances *g, struct outside_view *view, int64_t at_ns)
{
    view->gone_ns = at_ns;
    g->has_lost_one = true;
}

/* A process runs for a moment as it stops, goes on or dies. So its state is read only when it has
 * just come to rest. A change that lies between two glances is put half way. */
static void note_stops(struct glances *g, struct outside_view *view, bool has_run)
{
    int64_t middle_ns = (g->before_ns + g->now_ns) / 2;
    bool was_stopped = view->stop_count && view->stops[view->stop_count - 1].to_ns == g->before_ns;
    char state = was_stopped || has_run || view->is_at_rest ? 0 : state_of((int)view->pid);
    if (was_stopped)
        outside_add_stop(view, g->before_ns, has_run ? middle_ns : g->now_ns);
    else if (state == 'T')
        outside_add_stop(view, (g->earlier_ns + g->before_ns) / 2, g->now_ns);
    else if (state == 'Z')
        note_gone(g, view, (g->earlier_ns + g->before_ns) / 2);
    view->is_at_rest = !has_run;
}

static int64_t share_of(int64_t value, int64_t part, int64_t whole)
{
    return part > 0 && whole > 0 ? (int64_t)((double)value * fmin((double)part / (double)whole, 1))
                                 : 0;
}

/* /proc costs ten times as much as the process's clocks. So between two reads of it, the first
 * thread is taken to get the same share of the CPU time, and to be ready for as much of the rest.
 */
static void read_clocks_alone(const struct glances *g, struct outside_view *view, int64_t cpu_ns)
{
    struct process_reading *reading = &view->reading;
    const struct process_reading *from = &view->full[0], *to = &view->full[1];
    int64_t own_before_ns = to->first.cpu_ns - from->first.cpu_ns;
    if (cpu_ns != reading->cpu_ns) {
        int64_t own_ns =
            share_of(cpu_ns - reading->cpu_ns, own_before_ns, to->cpu_ns - from->cpu_ns);
        reading->first.cpu_ns += own_ns;
        reading->first.delay_ns += share_of(g->now_ns - reading->monotonic_ns - own_ns,
                                            to->first.delay_ns - from->first.delay_ns,
                                            to->monotonic_ns - from->monotonic_ns - own_before_ns);
        reading->ticked_ns = cpu_clock_ns((int)view->pid, CPU_TICKED);
        reading->user_ns = cpu_clock_ns((int)view->pid, CPU_TICKED_IN_USER);
    }
    reading->cpu_ns = cpu_ns;
    reading->monotonic_ns = g->now_ns;
}

static void read_process(const struct glances *g, struct outside_view *view, int64_t cpu_ns)
{
    size_t turn = g->rounds + g->count, turns = g->count_before / READS_IN_ROUND;
    turns = turns < MOST_TURNS ? turns : MOST_TURNS;
    bool is_turn = turns <= 1 || turn % turns == 0;
    bool is_as_before = view->full[0].monotonic_ns && (cpu_ns == view->full[1].cpu_ns || !is_turn);
    if (is_as_before || !process_read((int)view->pid, &view->reading)) {
        read_clocks_alone(g, view, cpu_ns);
        return;
    }
    view->full[0] = view->full[1];
    view->full[1] = view->reading;
    int64_t age_ns = g->now_ns - view->start_ns;
    if (age_ns > 2 * view->threads_read_at_ns &&
        cpu_ns - view->reading.first.cpu_ns > age_ns / 10) {
        view->threads_read_at_ns = age_ns;
        process_read_others((int)view->pid, age_ns, &view->reading);
    }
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
    int64_t cpu_ns = view && ending == ENDING_UNKNOWN ? cpu_clock_ns(header->pid, CPU_EXACT) : -1;
    if (view && ending == ENDING_UNKNOWN && cpu_ns < 0 && view->reading.monotonic_ns &&
        !view->gone_ns && kill(header->pid, 0) < 0 && errno == ESRCH)
        note_gone(g, view, (view->reading.monotonic_ns + g->now_ns) / 2);
    if (cpu_ns < 0 || view->gone_ns || cpu_ns < view->reading.cpu_ns)
        return;
    g->count++;
    if (header->identity.is_first && start_ns > g->youngest_ns)
        g->youngest_ns = start_ns;
    int64_t own_ns = view->reading.first.cpu_ns;
    bool has_run = cpu_ns > view->reading.cpu_ns;
    if (g->own_stop_ns)
        view->full[0].monotonic_ns = 0; /* nothing has gone on as before */
    read_process(g, view, cpu_ns);
    /* Unless the watcher was stopped alone. */
    if (g->own_stop_ns &&
        view->reading.first.cpu_ns - own_ns < (g->now_ns - g->before_ns) / 2 + LEAST_INTERVAL_NS)
        outside_add_stop(view, view->is_at_rest && view->stop_count ? g->before_ns : g->own_stop_ns,
                         g->now_ns - 1);
    else
        note_stops(g, view, has_run);
}

double glances_end(struct glances *g)
{
    if (g->count || g->has_lost_one)
        outside_write(g->spool, &g->views);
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
