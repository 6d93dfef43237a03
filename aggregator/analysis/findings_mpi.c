/* The rules on time in MPI: start-up, files, tiny messages, collectives and other messages. */
#include "analysis/findings_survey.h"

#include "util/text.h"

#include <math.h>
#include <string.h>

enum {
    FLOOD_MESSAGES_PER_S = 10000, /* of one rank, sent and received */
    LARGE_BYTES = 64 << 10,
    SMALL_ACCESS_BYTES = 1 << 20,
};

#define LEAST_PMIX_S 1.0
#define FLOOD_TINY_SHARE 0.5
/* What a tiny message can cost on a slow network. Any more is waiting for its sender. */
#define MOST_MESSAGE_COST_S 20e-6
/* A small collective that takes longer is waiting for somebody. */
#define QUICK_COLLECTIVE_S 200e-6
#define SLOWEST_BYTES_PER_S 20e6
/* Of the window, where ranks outnumber CPUs and so wait in any case. */
#define CROWDED_COLLECTIVE_SHARE (1.0 / 3)

static const struct merged_row *longest_pmix_call(const struct survey *s)
{
    const struct merged_row *top = NULL;
    FOR_EACH_ROW (const struct merged_row, call, &s->step->calls)
        if (call->key.kind == KIND_PMIX && (!top || call->time.mean > top->time.mean))
            top = call;
    return top;
}

void find_slow_startup(struct survey *s, struct finding_row *finding)
{
    const struct digest_row *digest = s->digest;
    const struct rank_row *last = NULL;
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks)
        if (rank->init_pmix_s >= 0 && (!last || rank->init_pmix_s < last->init_pmix_s))
            last = rank;
    if (!last || !(digest->init_pmix_s >= LEAST_PMIX_S))
        return;
    const struct merged_row *top = longest_pmix_call(s);
    finding->stake_s = digest->init_pmix_s;
    finding->title = "MPI is slow to start: the ranks wait in PMIx";
    finding->evidence = say(s, "MPI_Init takes %s, of which %s is PMIx wire-up%s.",
                            TIME(digest->init_s), TIME(digest->init_pmix_s),
                            top ? say(s, ", most of all %s", say_name(s, top->key.name)) : "");
    finding->next_step = "Do more work in each step, so that start-up is paid less often, and ask "
                         "your site about PMIx's direct connections (SLURM_PMIX_DIRECT_CONN).";
    if (last->init_pmix_s > digest->init_pmix_s / 2)
        return;
    finding->evidence =
        say(s, "%s Rank %lld on %s waits only %s, so it came late.", finding->evidence,
            (long long)last->rank, say_name(s, last->node), TIME(last->init_pmix_s));
    finding->next_step = "See what that rank does before MPI_Init. If it is loading the program "
                         "from a shared file system, copy that to the nodes with srun --bcast.";
}

/* A sentence without its full stop. */
static const char *say_top_call(struct survey *s, const struct merged_row *call)
{
    const struct merged_row *place = NULL;
    FOR_EACH_ROW (const struct merged_row, row, &s->step->tree)
        if (row->key.kind == KIND_MPI && strcmp(row->key.name, call->key.name) == 0 &&
            (!place || row->time.sum > place->time.sum))
            place = row;
    const char *text =
        say(s, "%s takes the most: %s call%s in all, of %s each", say_name(s, call->key.name),
            COUNT(call->totals.calls), plural(call->totals.calls),
            TIME(call->time.sum / (double)call->totals.calls));
    if (!place || place->key.parent == NOT_KNOWN)
        return text;
    return say(s, "%s, chiefly in %s", text, say_region(s, place->key.parent));
}

/* One rank's time in files holds up all, but collective access also takes in the wait for a rank
 * that computes longer. */
static double file_stake_s(const struct survey *s)
{
    double least_compute_s = INFINITY;
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks)
        least_compute_s = fmin(least_compute_s, survey_compute_s(s, rank));
    double longest_wait_s = s->digest->efficiency.max_compute_s - least_compute_s;
    return fmax(s->file_io.min_s, s->file_io.max_s - longest_wait_s);
}

static const char *file_advice(const struct call_class *io)
{
    const char *name = io->top->key.name;
    if (!strstr(name, "read") && !strstr(name, "write"))
        return "Open, flush and close files less often: keep one open, and write to it in turn.";
    if (io->messages > 0 && io->bytes >= 0 && io->bytes / io->messages < SMALL_ACCESS_BYTES)
        return strstr(name, "_all") ? "Gather the data into fewer accesses, of 1 MiB or more each."
                                    : "Gather the data into accesses of 1 MiB or more, or use the "
                                      "collective calls, such as MPI_File_write_at_all.";
    return "Read and write less often, or stripe the file over more servers (on Lustre, with "
           "lfs setstripe).";
}

void find_file_io(struct survey *s, struct finding_row *finding)
{
    const struct call_class *io = &s->file_io;
    if (!io->top || s->is_stuck || s->is_pinned)
        return;
    finding->stake_s = file_stake_s(s);
    finding->title = "Much time goes into MPI-IO";
    finding->evidence = say(s, "A rank spends a mean of %s in MPI-IO, and all move %s. %s.",
                            TIME(io->mean_s), SIZE(io->bytes), say_top_call(s, io->top));
    finding->next_step = file_advice(io);
}

/* A class's time that is its own, and no wait for a rank that is busy computing or with files. */
static double own_time_s(const struct survey *s, const struct call_class *class)
{
    double for_files_s = fmax(file_stake_s(s) - s->file_io.mean_s, 0);
    return fmax(class->min_s, class->mean_s - s->waiting_s - for_files_s);
}

/* The rank that the others wait for may be among those that were not seen. */
static bool can_judge_waits(const struct survey *s, const struct call_class *class)
{
    return class->top && survey_knows_compute(s) && !s->lacks_ranks;
}

void find_tiny_messages(struct survey *s, struct finding_row *finding)
{
    const struct call_class *class = &s->point_to_point;
    double of_rank = (double)class->tiny_messages / (double)s->digest->ranks;
    double share = (double)class->tiny_messages / (double)class->messages;
    double per_s = of_rank / s->digest->efficiency.window_s;
    if (!class->top || s->is_stuck || s->is_pinned || !(per_s >= FLOOD_MESSAGES_PER_S) ||
        share < FLOOD_TINY_SHARE)
        return;
    finding->stake_s = fmin(share * own_time_s(s, class), of_rank * MOST_MESSAGE_COST_S);
    finding->title = "The ranks exchange a flood of tiny messages";
    finding->evidence =
        say(s, "A rank sends or receives %s messages of under %d bytes a second, %s of all. %s.",
            COUNT(fmin(per_s, 1e18)), TINY_BYTES, PERCENT(share), say_top_call(s, class->top));
    finding->next_step = "Each message has a fixed cost, so pack what goes to one rank into one "
                         "buffer, and send that once.";
}

/* Whether the call's time can be that of moving its data. */
static bool moves_much_data(const struct merged_row *call)
{
    double bytes = fmax((double)call->totals.bytes_sent, (double)call->totals.bytes_received);
    return bytes >= LARGE_BYTES * (double)call->totals.calls &&
           bytes >= SLOWEST_BYTES_PER_S * call->time.sum;
}

static const char *collective_advice(struct survey *s, const struct merged_row *call)
{
    if (s->crowding > 1)
        return "Run with no more ranks than CPUs, since a collective waits until each has had its "
               "turn. If this finding stays, synchronise less often.";
    if (moves_much_data(call))
        return say(s, "These calls send %s in all. Send less or less often, or run on fewer nodes.",
                   SIZE(call->totals.bytes_sent));
    if (call->time.sum > QUICK_COLLECTIVE_S * (double)call->totals.calls)
        return "The calls are slow for their size, so ranks probably arrive at different times, "
               "with no one rank always last. See which in a timeline (--profile=trace), and even "
               "out each phase or synchronise less often.";
    if (strcasestr(call->key.name, "barrier"))
        return "Take out the barriers that the result does not depend on.";
    return "Combine small collectives into one, make them less often, or run on fewer ranks.";
}

void find_collective_waits(struct survey *s, struct finding_row *finding)
{
    const struct call_class *class = &s->collectives;
    double least_s =
        s->crowding > 1 ? CROWDED_COLLECTIVE_SHARE * s->digest->efficiency.window_s : 0;
    if (!can_judge_waits(s, class) || own_time_s(s, class) < least_s)
        return;
    finding->stake_s = own_time_s(s, class);
    finding->title = say(s, "The ranks wait in collectives, most of all in %s",
                         say_name(s, class->top->key.name));
    finding->evidence = say(s, "A rank spends a mean of %s in collectives. %s.%s",
                            TIME(class->mean_s), say_top_call(s, class->top), say_crowding(s));
    finding->next_step = collective_advice(s, class->top);
}

void find_point_to_point_waits(struct survey *s, struct finding_row *finding)
{
    const struct call_class *class = &s->point_to_point;
    if (!can_judge_waits(s, class) || s->booked_s[OF_FLOOD] > 0 || s->crowding > 1)
        return;
    finding->stake_s = own_time_s(s, class);
    finding->title =
        say(s, "The ranks wait for messages, most of all in %s", say_name(s, class->top->key.name));
    finding->evidence = say(s, "A rank spends a mean of %s in sending, receiving and waiting. %s.",
                            TIME(class->mean_s), say_top_call(s, class->top));
    finding->next_step = "Run on fewer ranks, so that each computes more between messages, or "
                         "compute while MPI_Isend and MPI_Irecv are under way. A timeline "
                         "(--profile=trace) shows who waits for whom.";
}
