/* The rules on ranks that work for longer than others: a slow node, and load imbalance. Only the
 * workers of one program are compared. */
#include "findings/rules.h"

#include "findings/waiting.h"
#include "sources/io/tables.h"
#include "sources/samples/tables.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_NODES_NAMED = 8,
    NODES_FOR_EACH_SLOW = 4,
    MOST_TEXT_BUFFER_BYTES = 64 << 10,
};

#define SLOW_NODE_FACTOR 1.15
/* Shares of a slow node's excess: how much its own ranks, and the other nodes, may differ. */
#define MOST_SPREAD_WITHIN 0.2
#define MOST_SPREAD_OF_REST (1.0 / 3)
/* Of the longest compute time to the mean. Taking turns on CPUs is uneven in itself, and only a
 * split leaves that out. */
#define CROWDED_IMBALANCE_FACTOR 1.5
/* Of the imbalance, for a region or a function to be named. */
#define LEAST_REGION_SHARE 0.2
#define MOST_OF_EXCESS 0.7
/* Of the recorded time, for the busy rank's time in files to be worth a word. */
#define WRITER_SHARE 0.02
/* Formatting numbers takes 10 to 30 ns for a byte, in C and in Fortran. */
#define MOST_FORMATTING_S_PER_BYTE 100e-9

struct compute_times {
    double count, sum_s, squares, max_s;
};

static void add_time(struct compute_times *times, double seconds)
{
    if (isnan(seconds))
        return;
    times->count++;
    times->sum_s += seconds;
    times->squares += seconds * seconds;
    times->max_s = fmax(times->max_s, seconds);
}

static double mean_of(const struct compute_times *times)
{
    return times->sum_s / times->count;
}

static double work_in_program_s(const struct survey *s, const struct rank_row *rank, size_t program)
{
    return role_of(&s->roles, rank)->program == program ? survey_compute_s(s, rank) : NAN;
}

/* The program whose busiest rank sets the pace, and the one that has least to do. */
struct program_times {
    struct compute_times all, of[MOST_PROGRAMS];
    size_t busiest, lightest;
};

static struct program_times time_programs(const struct survey *s)
{
    struct program_times times = {0};
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks) {
        add_time(&times.all, survey_compute_s(s, rank));
        add_time(&times.of[role_of(&s->roles, rank)->program], survey_compute_s(s, rank));
    }
    for (size_t i = 1; i < s->roles.programs.count; i++) {
        if (times.of[i].max_s > times.of[times.busiest].max_s)
            times.busiest = i;
        if (mean_of(&times.of[i]) < mean_of(&times.of[times.lightest]))
            times.lightest = i;
    }
    return times;
}

/* Only a split shows that the time outside MPI is work. */
static const char *say_works(const struct survey *s, bool is_plural)
{
    if (s->has_split)
        return is_plural ? "compute" : "computes";
    return is_plural ? "are outside MPI" : "is outside MPI";
}

struct timed_node {
    const struct node_usage *node;
    struct compute_times times;
};

static int compare_slowest_first(const void *first, const void *second)
{
    const struct timed_node *a = first, *b = second;
    int order = COMPARE(mean_of(&b->times), mean_of(&a->times));
    return order ? order : COMPARE(a->node, b->node);
}

/* Returns the nodes that have ranks which count, slowest first. */
static struct timed_node *time_nodes(const struct survey *s, size_t *count)
{
    size_t program = time_programs(s).busiest;
    struct timed_node *nodes = xcalloc(s->nodes->count, sizeof *nodes);
    for (size_t i = 0; i < s->nodes->count; i++) {
        struct timed_node timed = {&s->nodes->all[i]};
        for (size_t at = 0; at < timed.node->count; at++)
            add_time(&timed.times, work_in_program_s(s, timed.node->ranks[at], program));
        if (isfinite(mean_of(&timed.times)))
            nodes[(*count)++] = timed;
    }
    qsort(nodes, *count, sizeof *nodes, compare_slowest_first);
    return nodes;
}

/* A fault of the node slows all its ranks alike. With one rank, that cannot be told from work. */
static bool is_slow_throughout(const struct compute_times *times, double usual_s)
{
    double mean_s = mean_of(times);
    double deviation_s = sqrt(fmax(times->squares / times->count - mean_s * mean_s, 0));
    return times->count > 1 && mean_s > SLOW_NODE_FACTOR * usual_s &&
           deviation_s <= MOST_SPREAD_WITHIN * (mean_s - usual_s);
}

/* Slow nodes are few, and stand apart from the rest. */
static size_t count_slow(const struct timed_node *nodes, size_t count, double usual_s)
{
    size_t slow = 0;
    while (slow + 1 < count && is_slow_throughout(&nodes[slow].times, usual_s))
        slow++;
    if (!slow || (slow > 1 && slow * NODES_FOR_EACH_SLOW > count))
        return 0;
    double excess_s = mean_of(&nodes[slow - 1].times) - usual_s;
    return mean_of(&nodes[slow].times) - usual_s <= MOST_SPREAD_OF_REST * excess_s ? slow : 0;
}

/* The median over the nodes that are not slow. The last node of a step often has fewer. */
static int64_t usual_rank_count(const struct timed_node *nodes, size_t slow, size_t count)
{
    int64_t *ranks = xcalloc(count - slow, sizeof *ranks);
    for (size_t i = slow; i < count; i++)
        ranks[i - slow] = (int64_t)nodes[i].node->count;
    qsort(ranks, count - slow, sizeof *ranks, compare_integers);
    int64_t median = ranks[(count - slow) / 2];
    free(ranks);
    return median;
}

static void describe_slow_nodes(struct survey *s, const struct timed_node *nodes, size_t slow,
                                size_t count, struct finding_row *finding)
{
    const struct timed_node *usual = &nodes[count / 2];
    int64_t usual_ranks = usual_rank_count(nodes, slow, count);
    const char *names = "";
    for (size_t i = 0; i < slow && i < MOST_NODES_NAMED; i++)
        names = say(s, "%s%s%s", names, i ? "," : "", say_name(s, nodes[i].node->name));
    const char *more = slow > MOST_NODES_NAMED ? ", the slowest of them" : "";
    finding->title = slow == 1 ? say(s, "Node %s is slow, and holds up the rest", names)
                               : say(s, "%s nodes are slow, and hold up the rest", COUNT(slow));
    finding->evidence =
        say(s, "All %s ranks on %s %s for about %s, against %s on a typical node.",
            COUNT(nodes->times.count), say_name(s, nodes->node->name), say_works(s, true),
            TIME(mean_of(&nodes->times)), TIME(mean_of(&usual->times)));
    if ((int64_t)nodes->node->count > usual_ranks)
        finding->next_step =
            say(s,
                "That node runs %s ranks and a typical one %s, so they may contend for it. Spread "
                "them evenly with --ntasks-per-node.",
                COUNT(nodes->node->count), COUNT(usual_ranks));
    else
        finding->next_step =
            say(s,
                "Run again with --exclude=%s%s. If that cures it, tell your site; if the same "
                "ranks are slow elsewhere, they have more work.",
                names, more);
}

/* The longest that any worker waits in MPI, but for what the losses have caused. */
static double longest_skew_s(const struct survey *s)
{
    double longest_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks)
        if (is_worker(&s->roles, rank))
            longest_s = fmax(longest_s, rank->mpi_s + fmax(rank->finalize_s, 0));
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++)
        longest_s -= s->losses.of[kind].caused_s;
    return longest_s;
}

static void find_slow_node(struct survey *s, struct finding_row *finding)
{
    if (!survey_knows_compute(s))
        return;
    size_t count = 0;
    struct timed_node *nodes = time_nodes(s, &count);
    size_t slow = count > 1 ? count_slow(nodes, count, mean_of(&nodes[count / 2].times)) : 0;
    if (slow) {
        double max_s[2] = {0};
        for (size_t i = 0; i < count; i++)
            max_s[i < slow] = fmax(max_s[i < slow], nodes[i].times.max_s);
        finding->stake_s = fmin(max_s[true] - max_s[false], longest_skew_s(s));
        describe_slow_nodes(s, nodes, slow, count, finding);
    }
    free(nodes);
}

/* Ranks may do different things for equally long, so only a busy rank's excess counts. */
static double excess_on(const struct rank_set *busy, const struct spread *time)
{
    return bsearch(&time->max_rank, busy->ranks, busy->count, sizeof *busy->ranks, compare_integers)
               ? time->max - time->mean
               : 0;
}

static int64_t most_uneven_region(const struct survey *s, const struct rank_set *busy,
                                  double least_excess_s)
{
    int64_t found = NOT_KNOWN;
    for (size_t i = 0; i < s->step->tree.count; i++) {
        const struct merged_row *row = table_row(&s->step->tree, i);
        double excess_s = excess_on(busy, &row->compute);
        if (row->key.kind == KIND_REGION && excess_s > least_excess_s) {
            least_excess_s = excess_s;
            found = (int64_t)i;
        }
    }
    return found;
}

/* Where the excess is spread over many functions, their nearest common caller has it all. The time
 * of a function that waits in MPI is the same on all ranks, so that is never the one. */
static const struct symbol_row *most_uneven_function(const struct survey *s,
                                                     const struct rank_set *busy, double stake_s,
                                                     const struct spread **time)
{
    /* Without samples, functions have only the time of their costly calls. */
    if (!survey_had(s, FEATURE_SAMPLE))
        return NULL;
    const struct symbol_row *by_self = NULL, *by_total = NULL;
    double most_s = 0;
    for (int pass = 0; pass < 2; pass++) {
        FOR_EACH_ROW (const struct symbol_row, row, &call_paths_in(s->step)->symbols) {
            if (row->key.kind != SYMBOL_NATIVE && row->key.kind != SYMBOL_PYTHON &&
                row->key.kind != SYMBOL_COMPILER)
                continue;
            double excess_s = excess_on(busy, &row->totals.total);
            most_s = fmax(most_s, excess_s);
            if (!by_self ||
                excess_on(busy, &row->totals.self) > excess_on(busy, &by_self->totals.self))
                by_self = row;
            if (pass && excess_s >= MOST_OF_EXCESS * most_s &&
                (!by_total || row->totals.total.sum < by_total->totals.total.sum))
                by_total = row;
        }
    }
    if (!by_total || most_s < LEAST_REGION_SHARE * stake_s)
        return NULL;
    bool is_own = excess_on(busy, &by_self->totals.self) >= MOST_OF_EXCESS * most_s;
    *time = is_own ? &by_self->totals.self : &by_total->totals.total;
    return is_own ? by_self : by_total;
}

static const char *how_to_find_the_place(const struct survey *s)
{
    bool has_regions = false;
    FOR_EACH_ROW (const struct merged_row, row, &s->step->tree)
        has_regions |= row->key.kind == KIND_REGION;
    if (survey_had(s, FEATURE_SAMPLE))
        return " jobprof report --table functions shows what each rank computes.";
    return has_regions ? " To see where it arises, run with --profile=sample."
                       : " To see where it arises, run with --profile=sample, or mark phases with "
                         "jobprof_begin and jobprof_end.";
}

static const char *imbalance_advice(struct survey *s, const struct rank_set *busy, bool has_place)
{
    const char *own = program_advice(s, TROUBLE_IMBALANCE), *on_output = "";
    /* Formatting text is work, so even a split does not show all that output costs. */
    const struct rank_row *writer = s->losses.of[LOSS_FILES].worst;
    bool knows_files = s->has_split && survey_had(s, FEATURE_IO);
    if (busy->count == 1 && busy->ranks[0] == 0 && !knows_files)
        on_output = " If rank 0 does all the output, write less often.";
    else if (busy->count == 1 && writer && writer->rank == busy->ranks[0] &&
             s->losses.of[LOSS_FILES].worst_s > WRITER_SHARE * s->recorded_s)
        on_output = " That rank also spends most time in files: if its work is to format the "
                    "output, write less often.";
    return say(s, "%s%s%s",
               own ? own
                   : "Turn on the program's load balancing, or divide the problem differently.",
               on_output, own || has_place ? "" : how_to_find_the_place(s));
}

/* One rank does the writing, through a small buffer, and enough of it to explain its extra work. */
static bool may_format_output(const struct survey *s, const struct rank_set *busy, double extra_s)
{
    const struct rank_set *writers = &s->losses.of[LOSS_FILES].ranks;
    const struct file_row *total = io_total(s->step);
    if (!total || busy->count != 1 || writers->count != 1 || writers->ranks[0] != busy->ranks[0])
        return false;
    double bytes = (double)total->io.write.bytes;
    return bytes <= MOST_TEXT_BUFFER_BYTES * (double)total->io.write.calls &&
           bytes * MOST_FORMATTING_S_PER_BYTE >= extra_s;
}

static void blame_output(struct survey *s, const struct rank_set *busy, struct finding_row *finding)
{
    const char *own = program_advice(s, TROUBLE_OUTPUT);
    finding->title = say(s, "The others wait for %s, which computes longer and writes the output",
                         say_ranks(s, busy));
    finding->evidence = say(
        s,
        "%s The step writes %s in small blocks, and formatting that much text can take this long.",
        finding->evidence, SIZE(io_total(s->step)->io.write.bytes));
    finding->next_step = say(
        s, "%s If the imbalance stays, divide the problem differently.",
        own ? own : "Write less often, write binary data, or let each rank write its own part.");
}

static void describe_imbalance(struct survey *s, const struct compute_times *times,
                               const struct rank_row *busiest, const struct rank_set *busy,
                               struct finding_row *finding)
{
    int64_t region = most_uneven_region(s, busy, LEAST_REGION_SHARE * finding->stake_s);
    const char *place = "", *detail = "";
    if (region != NOT_KNOWN) {
        const struct merged_row *row = table_row(&s->step->tree, (size_t)region);
        place = say(s, " in \"%s\"", say_name(s, row->key.name));
        detail = say(s, " The region %s differs most: %s on rank %lld, against a mean of %s.",
                     say_region(s, region), TIME(row->compute.max),
                     (long long)row->compute.max_rank, TIME(row->compute.mean));
    }
    const struct spread *time;
    const struct symbol_row *function = most_uneven_function(s, busy, finding->stake_s, &time);
    if (function) {
        const char *name = say_name(s, function->key.name);
        place = *place ? say(s, "%s, in %s", place, name) : say(s, " in %s", name);
        detail = say(s, "%s The function %s differs most: %s on rank %lld, against a mean of %s.",
                     detail, name, TIME(time->max), (long long)time->max_rank, TIME(time->mean));
    }
    finding->title = say(s, "Load imbalance%s: the others wait for %s", place, say_ranks(s, busy));
    const char *program = s->roles.programs.items[role_of(&s->roles, busiest)->program];
    finding->evidence = say(
        s, "Rank %lld on %s %s for %s, against a mean of %s%s%s.%s%s", (long long)busiest->rank,
        say_name(s, busiest->node), say_works(s, false), TIME(times->max_s), TIME(mean_of(times)),
        s->roles.programs.count > 1 ? say(s, " in %s", say_name(s, program)) : "", say_servers(s),
        detail, say_crowding(s));
    const char *waited = say_waiting_place(s, top_cause_of_rank(s, busiest->rank));
    if (*waited)
        finding->evidence =
            say(s, "%s The others wait for it chiefly%s.", finding->evidence, waited);
    finding->next_step = imbalance_advice(s, busy, *place);
    if (!*place && may_format_output(s, busy, times->max_s - mean_of(times)))
        blame_output(s, busy, finding);
}

static void find_uneven_ranks(struct survey *s, const struct program_times *programs,
                              struct finding_row *finding)
{
    const struct compute_times *times = &programs->of[programs->busiest];
    const struct rank_row *busiest = NULL;
    struct rank_set busy = {0};
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks) {
        double work_s = work_in_program_s(s, rank, programs->busiest);
        if (work_s > (mean_of(times) + times->max_s) / 2)
            rank_set_add(&busy, rank->rank);
        if (!busiest && work_s >= times->max_s)
            busiest = rank;
    }
    if (busy.count && busiest) {
        finding->stake_s = fmin(times->max_s - mean_of(times), s->losses.skew_s);
        describe_imbalance(s, times, busiest, &busy, finding);
    }
    free(busy.ranks);
}

/* Each program may be even in itself, and have the wrong share of the ranks. */
static void find_uneven_programs(struct survey *s, const struct program_times *programs,
                                 struct finding_row *finding)
{
    const struct compute_times *busy = &programs->of[programs->busiest];
    const struct compute_times *light = &programs->of[programs->lightest];
    const char *busy_name = say_name(s, s->roles.programs.items[programs->busiest]);
    const char *light_name = say_name(s, s->roles.programs.items[programs->lightest]);
    finding->stake_s = fmin(mean_of(busy) - mean_of(&programs->all), s->losses.skew_s);
    finding->title = say(s, "The program %s waits for the program %s", light_name, busy_name);
    finding->evidence =
        say(s, "A rank of %s %s for %s, and one of %s for %s. They have %s and %s rank%s.",
            busy_name, say_works(s, false), TIME(mean_of(busy)), light_name, TIME(mean_of(light)),
            COUNT(busy->count), COUNT(light->count), plural((int64_t)light->count));
    double both = busy->count + light->count;
    double fair = fmin(round(both * busy->sum_s / (busy->sum_s + light->sum_s)), both - 1);
    finding->next_step =
        fair > busy->count ? say(s, "Share the ranks out by the work: try %s for %s and %s for %s.",
                                 COUNT(fair), busy_name, COUNT(both - fair), light_name)
                           : say(s, "Give %s more ranks, or more cores for each.", busy_name);
}

static void find_imbalance(struct survey *s, struct finding_row *finding)
{
    if (!survey_knows_compute(s) || s->booked_s[OF_SKEW] > 0)
        return;
    struct program_times programs = time_programs(s);
    const struct compute_times *times = &programs.of[programs.busiest];
    if (!s->has_split && s->crowding > 1 &&
        times->max_s < CROWDED_IMBALANCE_FACTOR * mean_of(&programs.all))
        return;
    if (mean_of(times) - mean_of(&programs.all) > times->max_s - mean_of(times))
        find_uneven_programs(s, &programs, finding);
    else
        find_uneven_ranks(s, &programs, finding);
}

const struct rule balance_rules[] = {
    {"slow_node", find_slow_node, STAGE_BALANCE, OF_SKEW, 0.1},
    {"load_imbalance", find_imbalance, STAGE_BALANCE, OF_SKEW, 0.1},
    {0},
};
