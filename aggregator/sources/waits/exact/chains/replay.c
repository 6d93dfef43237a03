/* Calls are taken in the order of their ends, so a partner has always been replayed up to the
 * moment at which it entered its side. */
#include "sources/waits/exact/chains/replay.h"

#include "sources/waits/causes/delay.h"
#include "sources/waits/exact/chains/meetings.h"
#include "util/alloc.h"

#include <stdlib.h>

#define NEVER INT64_MAX

enum {
    CALLS_BETWEEN_CHECKS = 1 << 16
};

/* What the replay notes for each call. */
struct outcome {
    int64_t held_ns; /* its ideal end, less the rank's work until then */
    int64_t link;    /* the rank's latest */
};

/* A rank, as it left the call before `next`. */
struct runner {
    int64_t next;
    int64_t due_ns; /* the end of that call, which needs a partner; or NEVER */
    struct outcome outcome;
    int64_t first_outcome;
    int64_t held_up; /* the runner that is to go on after this one, or NOT_KNOWN */
    bool is_under_way;
};

struct turn {
    int64_t due_ns, runner;
};

struct replay {
    struct histories *histories;
    struct pages *links, *outcomes;
    int64_t file, link_count;
    struct meetings *meetings;
    struct runner *runners;
    struct turn *heap;
};

/* A moment of a rank that has been replayed so far. */
struct point {
    struct moment moment;
    int64_t ideal_ns, link;
};

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t outcome_at(const struct replay *r, int64_t index, int64_t call)
{
    return r->runners[index].first_outcome + call - r->histories->all[index].first_call;
}

static struct point point_of(struct replay *r, int64_t index, int64_t time_ns)
{
    const struct runner *runner = &r->runners[index];
    struct moment moment = history_moment(r->histories, index, time_ns);
    const struct outcome *outcome =
        moment.call >= runner->next - 1
            ? &runner->outcome
            : pages_get(r->outcomes, r->file, outcome_at(r, index, moment.call));
    return (struct point){moment, moment.work_ns + outcome->held_ns, outcome->link};
}

static const struct link *link_at(struct replay *r, int64_t link)
{
    return pages_get(r->links, r->file, link);
}

/* The jumps are those of a skew-binary list. */
static void add_link(struct replay *r, struct link *link)
{
    const struct link *parent = link_at(r, link->parent);
    int64_t depth = parent->depth, jump_depth = parent->jump_depth;
    const struct link *above = link_at(r, parent->jump);
    bool jumps_on = depth - jump_depth == jump_depth - above->jump_depth;
    link->depth = depth + 1;
    link->jump = jumps_on ? above->jump : link->parent;
    link->jump_depth = jumps_on ? above->jump_depth : depth;
    *(struct link *)pages_change(r->links, r->file, r->link_count++) = *link;
}

/* If the chain that ends in the link `late` goes back to what a rank did after its link `own`,
 * returns when it left that rank. In a ring, two ranks meet only in this way. Otherwise returns 0.
 */
static int64_t met_through_others(struct replay *r, int64_t own, int64_t late)
{
    int64_t depth = link_at(r, own)->depth + 1;
    const struct link *link = link_at(r, late);
    while (link->depth > depth)
        link = link_at(r, link->jump_depth >= depth ? link->jump : link->parent);
    return link->depth == depth && link->parent == own ? link->end_ns : 0;
}

static int64_t time_in_turn(struct replay *r, const struct link *link, int64_t met_ns)
{
    const struct link *last = link_at(r, link->parent);
    if (!link->own_ns || last->wait.from == last->wait.to || last->end_ns < met_ns)
        return 0;
    int64_t late_ns = link->late_work.to - last->waiter_work.to;
    int64_t waiter_ns =
        link->waiter_work.to - history_moment(r->histories, link->waiter, last->end_ns).work_ns;
    return delay_is_turn(last->wait.to - last->wait.from, late_ns, later(waiter_ns, 0))
               ? later(earlier(link->own_ns, late_ns), 0)
               : 0;
}

static void explain_wait(struct replay *r, int64_t waiter, const struct past_call *call,
                         int64_t late, const struct point *posted)
{
    struct runner *runner = &r->runners[waiter];
    int64_t met_ns = later(meetings_last(r->meetings, waiter, late),
                           met_through_others(r, runner->outcome.link, posted->link));
    met_ns = earlier(met_ns, earlier(call->begin_ns, call->partner_posted_ns));
    struct moment late_then = history_moment(r->histories, late, met_ns);
    struct link link = {
        .parent = posted->link,
        .waiter = (int32_t)waiter,
        .late = (int32_t)late,
        .end_ns = call->partner_posted_ns,
        .site = call->site,
        .wait = {call->waited_ns - call->wait_ns, call->waited_ns},
        .waiter_work = {history_moment(r->histories, waiter, met_ns).work_ns, call->work_ns},
        .late_work = {late_then.work_ns, posted->moment.work_ns},
        .late_waits = {late_then.waited_ns, posted->moment.waited_ns}};
    /* Past the end of its history, it is not known what the late rank did. */
    if (call->partner_posted_ns <= r->histories->all[late].end_ns) {
        struct delay delay = delay_explain(
            call->wait_ns,
            &(struct conduct){.work_ns = link.late_work.to - link.late_work.from,
                              .waited_ns = link.late_waits.to - link.late_waits.from},
            &(struct conduct){.work_ns = link.waiter_work.to - link.waiter_work.from});
        link.own_ns = delay.own_ns;
        link.passed_ns = delay.passed_ns;
        link.turn_ns = time_in_turn(r, &link, met_ns);
    }
    runner->outcome.link = r->link_count;
    add_link(r, &link);
    if (!(call->flags & CALL_MEETS_ALL))
        meetings_note_wait(r->meetings, waiter, late, link.end_ns);
}

static int64_t partner_of(const struct replay *r, int64_t index, const struct past_call *call)
{
    int64_t partner = histories_find(r->histories, call->partner);
    return partner == index ? NOT_KNOWN : partner;
}

/* Moves a rank on to its next call. */
static void keep_outcome(struct replay *r, int64_t index)
{
    struct runner *runner = &r->runners[index];
    *(struct outcome *)pages_change(r->outcomes, r->file, outcome_at(r, index, runner->next++)) =
        runner->outcome;
}

static void leave_call(struct replay *r, int64_t index, const struct past_call *call)
{
    struct runner *runner = &r->runners[index];
    int64_t partner = call->partner == NOT_KNOWN ? NOT_KNOWN : partner_of(r, index, call);
    int64_t ideal_ns = call->work_ns + runner->outcome.held_ns;
    if (partner != NOT_KNOWN) {
        struct point posted = point_of(r, partner, call->partner_posted_ns);
        ideal_ns = later(ideal_ns, posted.ideal_ns);
        if (call->wait_ns)
            explain_wait(r, index, call, partner, &posted);
    } else if (call->wait_ns) {
        /* A chain that comes to this wait ends here, with no cause. */
        add_link(r, &(struct link){runner->outcome.link, .waiter = (int32_t)index,
                                   .late = (int32_t)index, .end_ns = call->partner_posted_ns,
                                   .wait = {call->waited_ns - call->wait_ns, call->waited_ns}});
    }
    /* With no transfers, another member may be the last. */
    if (call->flags & CALL_NEEDS_ALL)
        ideal_ns =
            later(ideal_ns, meetings_enter(r->meetings, call->communicator, call->number, 0));
    if (call->flags & CALL_MEETS_ALL)
        meetings_note_collective(r->meetings, index, call->communicator, met_at_ns(call));
    /* It can only be later than the real time if the clocks or the traces are wrong. */
    runner->outcome.held_ns = earlier(ideal_ns, call->end_ns) - call->work_ns;
    keep_outcome(r, index);
}

/* Takes a rank into its next call that depends on others. */
static void run_ahead(struct replay *r, int64_t index)
{
    struct runner *runner = &r->runners[index];
    for (runner->due_ns = NEVER; runner->next < r->histories->all[index].end_call;) {
        struct past_call call = *history_call(r->histories, index, runner->next);
        if (call.flags & CALL_JOINS)
            meetings_enter(r->meetings, call.communicator, call.number,
                           point_of(r, index, call.posted_ns).ideal_ns);
        if (call.partner != NOT_KNOWN || call.flags & CALL_NEEDS_ALL) {
            runner->due_ns = call.end_ns;
            return;
        }
        leave_call(r, index, &call);
    }
}

/* Ends a rank's call. A partner whose own call ends at the same time goes first. */
static void take_turn(struct replay *r, int64_t index)
{
    r->runners[index].held_up = NOT_KNOWN;
    while (index != NOT_KNOWN) {
        struct runner *runner = &r->runners[index];
        struct past_call call = *history_call(r->histories, index, runner->next);
        int64_t partner =
            call.partner_posted_ns == call.end_ns ? partner_of(r, index, &call) : NOT_KNOWN;
        runner->is_under_way = true;
        if (partner != NOT_KNOWN && r->runners[partner].due_ns <= call.end_ns &&
            !r->runners[partner].is_under_way) {
            r->runners[partner].held_up = index;
            index = partner;
            continue;
        }
        leave_call(r, index, &call);
        run_ahead(r, index);
        runner->is_under_way = false;
        index = runner->held_up;
    }
}

static bool comes_before(struct turn a, struct turn b)
{
    return a.due_ns < b.due_ns || (a.due_ns == b.due_ns && a.runner < b.runner);
}

static void sift_down(struct replay *r, size_t at)
{
    struct turn turn = r->heap[at];
    for (size_t child; (child = 2 * at + 1) < r->histories->count; at = child) {
        child +=
            child + 1 < r->histories->count && comes_before(r->heap[child + 1], r->heap[child]);
        if (!comes_before(r->heap[child], turn))
            break;
        r->heap[at] = r->heap[child];
    }
    r->heap[at] = turn;
}

static void start(struct replay *r)
{
    int64_t count = (int64_t)r->histories->count, outcomes = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t first = r->histories->all[i].first_call;
        const struct past_call call = *history_call(r->histories, i, first);
        *(struct link *)pages_change(r->links, r->file, r->link_count++) =
            (struct link){i, .jump = i, .end_ns = call.partner_posted_ns,
                          .wait = {call.waited_ns - call.wait_ns, call.waited_ns},
                          .waiter_work.to = call.work_ns};
        if (call.flags & CALL_MEETS_ALL)
            meetings_note_collective(r->meetings, i, call.communicator, met_at_ns(&call));
        r->runners[i] = (struct runner){first, .outcome = {-call.work_ns, i}, outcomes};
        outcomes += r->histories->all[i].end_call - first;
        keep_outcome(r, i);
        run_ahead(r, i);
        r->heap[i] = (struct turn){r->runners[i].due_ns, i};
    }
    for (size_t i = r->histories->count / 2; i-- > 0;)
        sift_down(r, i);
}

static bool has_failed(const struct replay *r)
{
    return pages_have_failed(r->links) || pages_have_failed(r->outcomes) ||
           pages_have_failed(r->histories->calls);
}

bool replay(struct conference *conference, const char *folder, struct histories *histories,
            struct pages *links, struct replayed *replayed)
{
    struct replay r = {histories,
                       links,
                       pages_open(folder, "outcomes", sizeof(struct outcome), histories->count),
                       conference->crew->member,
                       0,
                       meetings_create(histories->count),
                       xcalloc(histories->count, sizeof *r.runners),
                       xcalloc(histories->count, sizeof *r.heap)};
    bool goes_on = true;
    start(&r);
    for (int64_t calls = 1; goes_on && r.heap[0].due_ns != NEVER; calls++) {
        const struct runner *runner = &r.runners[r.heap[0].runner];
        if (runner->due_ns == r.heap[0].due_ns) /* it may have gone before another rank */
            take_turn(&r, r.heap[0].runner);
        r.heap[0].due_ns = runner->due_ns;
        sift_down(&r, 0);
        goes_on =
            !has_failed(&r) && (calls % CALLS_BETWEEN_CHECKS || conference->goes_on(conference));
    }
    *replayed = (struct replayed){r.link_count};
    for (int64_t i = 0; goes_on && i < (int64_t)histories->count; i++) {
        int64_t work_ns = history_call(histories, i, histories->all[i].end_call - 1)->work_ns;
        replayed->ideal_ns = later(replayed->ideal_ns, work_ns + r.runners[i].outcome.held_ns);
    }
    goes_on = goes_on && !has_failed(&r);
    pages_abandon(r.outcomes);
    meetings_destroy(r.meetings);
    free(r.runners);
    free(r.heap);
    return goes_on;
}
