/* The rules on time in MPI: start-up, files, tiny messages, collectives and other messages. */
#include "findings/files.h"
#include "findings/loss.h"
#include "findings/rules.h"

#include "journal/call_classes.h"
#include "util/text.h"

#include <math.h>
#include <string.h>

enum {
    FLOOD_MESSAGES_PER_S = 10000, /* of one rank, sent and received */
    LARGE_BYTES = 16 << 10,
    SMALL_ACCESS_BYTES = 1 << 20,
};

#define LEAST_STARTUP_S 1.0
#define FLOOD_TINY_SHARE 0.5
/* What a tiny message can cost on a slow network. Any more is waiting for its sender. */
#define MOST_MESSAGE_COST_S 20e-6
/* A small collective that takes longer is waiting for somebody. */
#define QUICK_COLLECTIVE_S 200e-6
#define DIVIDED_SHARE 0.5
#define SLOWEST_BYTES_PER_S 20e6
/* Of the window, where ranks outnumber CPUs and so wait in any case. */
#define CROWDED_COLLECTIVE_SHARE (1.0 / 3)

static const char *see_timeline(const struct survey *s)
{
    return survey_had(s, FEATURE_TRACE)
               ? "The timeline that jobprof export writes shows who waits for whom."
               : "To see who waits for whom, run with --profile=trace and use jobprof export.";
}

static const struct merged_row *longest_pmix_call(const struct survey *s)
{
    const struct merged_row *top = NULL;
    FOR_EACH_ROW (const struct merged_row, call, &s->step->calls)
        if (call->key.kind == KIND_PMIX && (!top || call->time.mean > top->time.mean))
            top = call;
    return top;
}

/* MPI_Init also opens the network, and some MPIs connect their ranks without PMIx. */
static void find_slow_init(struct survey *s, struct finding_row *finding)
{
    const struct digest_row *digest = s->digest;
    if (!(digest->init_s >= LEAST_STARTUP_S))
        return;
    finding->stake_s = digest->init_s;
    finding->title = "MPI is slow to start";
    finding->evidence =
        say(s, "MPI_Init takes %s, %s.", TIME(digest->init_s),
            isnan(digest->init_pmix_s)
                ? "and makes no PMIx call"
                : say(s, "of which %s is connecting the ranks (PMIx)", TIME(digest->init_pmix_s)));
    finding->next_step = "Do more work in each step, so that start-up is paid less often. If a "
                         "trivial MPI program starts as slowly, tell your site.";
}

static void find_slow_startup(struct survey *s, struct finding_row *finding)
{
    const struct digest_row *digest = s->digest;
    const struct rank_row *last = NULL;
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks)
        if (rank->init_pmix_s >= 0 && (!last || rank->init_pmix_s < last->init_pmix_s))
            last = rank;
    if (!last || !(digest->init_pmix_s >= fmax(LEAST_STARTUP_S, digest->init_rest_s))) {
        find_slow_init(s, finding);
        return;
    }
    const struct merged_row *top = longest_pmix_call(s);
    finding->stake_s = digest->init_pmix_s;
    finding->title = "MPI is slow to start: the ranks wait to be connected";
    finding->evidence = say(s, "MPI_Init takes %s, of which %s is connecting the ranks (PMIx)%s.",
                            TIME(digest->init_s), TIME(digest->init_pmix_s),
                            top ? say(s, ", most of all in %s", say_name(s, top->key.name)) : "");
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

static int64_t larger_way(const struct merged_row *call)
{
    const struct tree_totals *totals = &call->totals;
    return totals->bytes_sent > totals->bytes_received ? totals->bytes_sent
                                                       : totals->bytes_received;
}

/* A sentence without its full stop, to follow one that gives a rank's mean time in the family. */
static const char *say_top_call(struct survey *s, const struct merged_row *call)
{
    const struct merged_row *place = NULL;
    FOR_EACH_ROW (const struct merged_row, row, &s->step->tree)
        if (row->key.kind == KIND_MPI && strcmp(row->key.name, call->key.name) == 0 &&
            (!place || row->time.sum > place->time.sum))
            place = row;
    int64_t calls = call->totals.calls, bytes = larger_way(call);
    const char *text =
        say(s, "%s takes %s of that; the ranks make %s call%s in all, of %s%s each",
            say_name(s, call->key.name), TIME(call->time.mean), COUNT(calls), plural(calls),
            bytes > 0 && calls > 0 ? say(s, "%s and ", SIZE(bytes / calls)) : "",
            TIME(call->time.sum / (double)calls));
    if (place && place->key.parent != NOT_KNOWN)
        text = say(s, "%s, chiefly in %s", text, say_region(s, place->key.parent));
    struct where where;
    if (!find_site(s, SITE_OF_MPI, call->key.name, call->time.sum, &where))
        return text;
    return say(s, "%s. The costliest is made in %s", text, say_site(s, &where));
}

/* One rank's time in files holds up all, but collective access also takes in the wait for a rank
 * that computes longer. */
static double file_stake_s(const struct survey *s)
{
    double least_outside_s = INFINITY;
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks)
        if (is_worker(&s->roles, rank))
            least_outside_s = fmin(least_outside_s, rank->window_s - rank->mpi_s);
    double longest_wait_s = s->digest->efficiency.max_compute_s - least_outside_s;
    double measured_s =
        s->waiting.for_mpi_io_s > 0 ? s->file_io.min_s + s->waiting.for_mpi_io_s : 0;
    return fmax(fmax(s->file_io.min_s, s->file_io.max_s - longest_wait_s), measured_s);
}

static const char *file_advice(const struct call_totals *io)
{
    enum call_class class = call_meaning(io->top->key.name).class;
    if (class == CALL_FILE_UPKEEP)
        return "Open, flush and close files less often: keep one open, and write to it in turn.";
    if (io->messages > 0 && io->bytes >= 0 && io->bytes / io->messages < SMALL_ACCESS_BYTES)
        return class == CALL_FILE_JOINT_ACCESS
                   ? "Gather the data into fewer accesses, of 1 MiB or more each."
                   : "Gather the data into accesses of 1 MiB or more, or use the "
                     "collective calls, such as MPI_File_write_at_all.";
    return "Read and write less often, or stripe the file over more servers (on Lustre, with "
           "lfs setstripe).";
}

static void find_file_io(struct survey *s, struct finding_row *finding)
{
    const struct call_totals *io = &s->file_io;
    if (!io->top || s->is_stuck || s->is_pinned)
        return;
    finding->stake_s = file_stake_s(s);
    finding->title = "Much time goes into MPI-IO";
    finding->evidence = say(s, "A rank spends %s in MPI-IO, on average. %s.%s", TIME(io->mean_s),
                            say_top_call(s, io->top), say_mpi_file(s));
    finding->next_step = file_advice(io);
}

/* Whether most of the family's time is known to be either waiting or transfer. */
static bool is_divided(const struct call_totals *family)
{
    return family->wait_s + family->transfer_s > DIVIDED_SHARE * family->mean_s;
}

/* A family's time that is its own, and no wait for a rank that is busy computing or with files. A
 * wait for a rank that is itself in a transfer counts, as the wait for a reply does. */
static double own_time_s(const struct survey *s, const struct call_totals *family)
{
    if (is_divided(family)) {
        double all_waits_s = s->collectives.wait_s + s->point_to_point.wait_s;
        double share = all_waits_s > 0 ? family->wait_s / all_waits_s : 0;
        return family->transfer_s + fmin(share * s->waiting.for_transfers_s, family->wait_s);
    }
    double for_files_s = fmax(file_stake_s(s) - s->file_io.mean_s, 0);
    return fmax(family->min_s, family->mean_s - s->waiting_s - for_files_s);
}

/* The call with most transfer, if that is known. */
static const struct merged_row *main_call(const struct call_totals *family)
{
    return is_divided(family) && family->top_transfer ? family->top_transfer : family->top;
}

/* A sentence, after a space. */
static const char *say_division(struct survey *s, const struct call_totals *family)
{
    return is_divided(family)
               ? say(s, " Of the whole, %s is transfer, and %s is waiting for other ranks.",
                     TIME(family->transfer_s), TIME(family->wait_s))
               : "";
}

/* The rank that the others wait for may be among those that were not seen. */
static bool can_judge_waits(const struct survey *s, const struct call_totals *family)
{
    return family->top && survey_knows_compute(s) && !s->lacks_ranks;
}

static void find_tiny_messages(struct survey *s, struct finding_row *finding)
{
    const struct call_totals *family = &s->point_to_point;
    double of_rank = (double)family->tiny_messages / (double)s->digest->ranks;
    double share = (double)family->tiny_messages / (double)family->messages;
    double per_s = of_rank / s->digest->efficiency.window_s;
    if (!family->top || s->is_stuck || s->is_pinned || !(per_s >= FLOOD_MESSAGES_PER_S) ||
        share < FLOOD_TINY_SHARE)
        return;
    finding->stake_s = fmin(share * own_time_s(s, family), of_rank * MOST_MESSAGE_COST_S);
    finding->title = "The ranks exchange a flood of tiny messages";
    finding->evidence =
        say(s,
            "Each second, a rank sends or receives %s messages of under %d bytes, %s of its "
            "messages. It spends %s on messages, on average. %s.",
            COUNT(fmin(per_s, 1e18)), TINY_BYTES, PERCENT(share), TIME(family->mean_s),
            say_top_call(s, family->top));
    finding->next_step = "Each message has a fixed cost. Run on fewer ranks or, in the source, "
                         "pack what goes to one rank into one message.";
}

/* Whether the call's time can be that of moving its data. */
static bool moves_much_data(const struct merged_row *call)
{
    double bytes = (double)larger_way(call);
    return bytes >= LARGE_BYTES * (double)call->totals.calls &&
           bytes >= SLOWEST_BYTES_PER_S * call->time.sum;
}

static const char *collective_advice(struct survey *s, const struct merged_row *call)
{
    enum call_class class = call_meaning(call->key.name).class;
    if (s->crowding > 1)
        return "Run with no more ranks than CPUs, since a collective waits until each has had its "
               "turn. If this finding stays, synchronise less often.";
    if (class == CALL_HANDLE || class == CALL_CONNECT)
        return "Run on fewer ranks or, in the source, make communicators and windows once and "
               "keep them.";
    const char *own = class == CALL_ALL_TO_ALL ? program_advice(s, TROUBLE_ALL_TO_ALL) : NULL;
    const char *fewer = s->digest->nodes > 1 ? "nodes" : "ranks";
    if (own)
        return say(s, "%s Or run on fewer %s.", own, fewer);
    if (moves_much_data(call))
        return say(s, "These calls move %s in all. Run on fewer %s, or send less or less often.",
                   SIZE(larger_way(call)), fewer);
    bool is_slow = call->time.sum > QUICK_COLLECTIVE_S * (double)call->totals.calls;
    if (is_slow && is_divided(&s->collectives))
        return say(s,
                   "The calls move little data, yet take long once all ranks have entered. Run on "
                   "fewer %s, and ask your site whether MPI uses the fast network.",
                   fewer);
    if (is_slow)
        return say(
            s,
            "The calls move little data, so the ranks probably reach them at different times. "
            "Run on fewer ranks, or even out the work between calls. %s",
            see_timeline(s));
    if (class == CALL_BARRIER)
        return "Run on fewer ranks or, in the source, take out barriers that the result does not "
               "depend on.";
    return "Run on fewer ranks, or have the program make these calls less often. Combine small "
           "ones if you can change its source.";
}

static void find_collective_waits(struct survey *s, struct finding_row *finding)
{
    const struct call_totals *family = &s->collectives;
    double least_s =
        s->crowding > 1 ? CROWDED_COLLECTIVE_SHARE * s->digest->efficiency.window_s : 0;
    if (!can_judge_waits(s, family) || own_time_s(s, family) < least_s)
        return;
    finding->stake_s = own_time_s(s, family);
    const struct merged_row *call = main_call(family);
    finding->title = say(s,
                         is_divided(family) ? "Collectives take long to complete, most of all %s"
                                            : "The ranks wait in collectives, most of all in %s",
                         say_name(s, call->key.name));
    finding->evidence =
        say(s, "A rank spends %s, on average, in calls that all ranks make together. %s.%s%s",
            TIME(family->mean_s), say_top_call(s, call), say_division(s, family), say_crowding(s));
    finding->next_step = collective_advice(s, call);
}

static const char *message_advice(struct survey *s, const struct merged_row *call)
{
    double calls_per_s =
        (double)call->totals.calls / (double)s->digest->ranks / s->digest->efficiency.window_s;
    if (call_meaning(call->key.name).class == CALL_POLL && calls_per_s >= FLOOD_MESSAGES_PER_S)
        return "The ranks keep asking whether a message has come, and each question takes time. "
               "Run on fewer ranks or, in the source, do more work between these calls.";
    if (is_divided(&s->point_to_point))
        return say(s,
                   "Send less or less often, or run on fewer %s or a larger problem, so that each "
                   "rank computes more between messages.",
                   s->digest->nodes > 1 ? "nodes" : "ranks");
    return say(s,
               "Run on fewer ranks or a larger problem, so that each rank computes more between "
               "messages. %s",
               see_timeline(s));
}

static void find_point_to_point_waits(struct survey *s, struct finding_row *finding)
{
    const struct call_totals *family = &s->point_to_point;
    if (!can_judge_waits(s, family) || s->booked_s[OF_FLOOD] > 0 || s->crowding > 1)
        return;
    finding->stake_s = own_time_s(s, family);
    const struct merged_row *call = main_call(family);
    finding->title = say(s,
                         is_divided(family) ? "Messages take long to transfer, most of all in %s"
                                            : "The ranks wait for messages, most of all in %s",
                         say_name(s, call->key.name));
    finding->evidence =
        say(s, "A rank spends %s on messages, on average. %s.%s%s", TIME(family->mean_s),
            say_top_call(s, call), say_division(s, family), say_crowding(s));
    finding->next_step = message_advice(s, call);
}

const struct rule mpi_rules[] = {
    {"slow_startup", find_slow_startup, STAGE_LAUNCH, OF_RUN, 0.1},
    {"mpi_io", find_file_io, STAGE_COMMUNICATION, OF_MPI, 0.1},
    {"tiny_messages", find_tiny_messages, STAGE_COMMUNICATION, OF_FLOOD, 0.1},
    {"collectives", find_collective_waits, STAGE_COMMUNICATION, OF_MPI, 0.15},
    {"point_to_point", find_point_to_point_waits, STAGE_COMMUNICATION, OF_MPI, 0.15},
    {0},
};
