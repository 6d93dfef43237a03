#include "sources/waits/exact/chains/phases.h"

#include "util/alloc.h"

enum {
    LEAST_CALLS = 512, /* of a rank in a phase, since each cut costs a search in every history */
    MOST_TRIES = 16,   /* for one cut */
};

static int64_t call_entered_by(struct histories *histories, int64_t index, int64_t time_ns)
{
    return history_moment(histories, index, time_ns + 1).call;
}

static bool is_blocking_meeting(const struct past_call *call)
{
    return call->flags & CALL_MEETS_ALL && call->posted_ns == call->begin_ns;
}

static bool all_are_in(struct histories *histories, const struct past_call *meeting,
                       int64_t time_ns)
{
    for (int64_t i = 0; i < (int64_t)histories->count; i++) {
        const struct past_call *call =
            history_call(histories, i, call_entered_by(histories, i, time_ns));
        if (!is_blocking_meeting(call) || call->communicator != meeting->communicator ||
            call->number != meeting->number || call->end_ns < time_ns)
            return false;
    }
    return true;
}

/* Looks among those calls of the first history. Returns 0 if it finds none. */
static int64_t find_cut(struct histories *histories, int64_t first, int64_t end, int64_t after_ns)
{
    uint64_t failed = 0;
    for (int64_t at = first, tries = 0; at < end && tries < MOST_TRIES; at++) {
        struct past_call call = *history_call(histories, 0, at);
        int64_t time_ns = met_at_ns(&call);
        if (!is_blocking_meeting(&call) || time_ns <= after_ns ||
            (tries && call.communicator == failed))
            continue;
        if (all_are_in(histories, &call, time_ns))
            return time_ns;
        failed = call.communicator;
        tries++;
    }
    return 0;
}

void phases_find(struct histories *histories, struct phases *phases)
{
    int64_t first = histories->all->first_call, calls = histories->all->end_call - first;
    int64_t wanted = calls / LEAST_CALLS < MOST_PHASES ? calls / LEAST_CALLS : MOST_PHASES;
    *phases = (struct phases){1};
    for (int64_t i = 1; i < wanted; i++) {
        int64_t time_ns =
            find_cut(histories, first + calls * i / wanted, first + calls * (i + 1) / wanted,
                     phases->begin_ns[phases->count - 1]);
        if (time_ns)
            phases->begin_ns[phases->count++] = time_ns;
    }
}

struct history *phase_histories(struct histories *histories, const struct phases *phases,
                                int64_t phase)
{
    struct history *all = xreallocarray(NULL, histories->count, sizeof *all);
    for (int64_t i = 0; i < (int64_t)histories->count; i++) {
        all[i] = histories->all[i];
        if (phase > 0)
            all[i].first_call = call_entered_by(histories, i, phases->begin_ns[phase]);
        if (phase + 1 < phases->count)
            all[i].end_call = call_entered_by(histories, i, phases->begin_ns[phase + 1]) + 1;
        if (all[i].end_call <= all[i].first_call) /* a file has failed */
            all[i].end_call = all[i].first_call + 1;
    }
    return all;
}
